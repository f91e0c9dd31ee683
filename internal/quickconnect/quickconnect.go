// Package quickconnect tells an agent that has only HTTP how to work here, and which mode holds as it asks.
package quickconnect

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"text/template"

	"countersign/internal/access"
	"countersign/internal/status"
	"countersign/internal/wire"
)

//go:embed texts.tmpl
var source string

var texts = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(source))

// Manifest is the tool catalogue, with the caller's status.
type Manifest struct {
	status.Status
	BaseURL      string      `json:"base_url"`
	Instructions string      `json:"instructions"`
	Tools        []wire.Tool `json:"tools"`
	Kinds        []string    `json:"kinds"`
}

// ManifestFor gives the caller's manifest.
func ManifestFor(view *access.View, baseURL string) Manifest {
	current := status.Of(view)
	return Manifest{
		Status: current, BaseURL: baseURL, Instructions: wire.Instructions(&current), Tools: wire.Tools(&current),
		Kinds: slices.Sorted(maps.Keys(view.Kinds)),
	}
}

// Briefing is the manifest as Markdown for a model.
func (m *Manifest) Briefing() (string, error) { return render("briefing", m) }

// Skill is the briefing as a skill file, which an agent may keep.
func (m *Manifest) Skill() (string, error) { return render("skill", m) }

// Prompt is the text that a person pastes to an agent.
func Prompt(baseURL, key string) (string, error) {
	return render("prompt", struct{ BaseURL, Key string }{baseURL, key})
}

func render[T any](name string, data T) (string, error) {
	var text strings.Builder
	err := texts.ExecuteTemplate(&text, name, data)
	return text.String(), err
}
