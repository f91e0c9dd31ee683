// Package quickconnect tells an agent that has only HTTP how to work here, and which mode holds as it asks.
package quickconnect

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/status"
	"countersign/internal/wire"
)

//go:embed texts.tmpl
var source string

var texts = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(source))

// Tool is one of the caller's MCP tools, with the REST call that does the same.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"input_schema"`
	HTTP        string         `json:"http" doc:"The REST call that does the same."`
	ReadOnly    bool           `json:"read_only"`
	Op          change.Op      `json:"op,omitempty" doc:"The op to send. With call, send the tool's name as action and its arguments as payload."`
}

// Forwarded reports whether the tool is an upstream's.
func (t Tool) Forwarded() bool { return t.Op == change.OpCall }

// Manifest is the tool catalogue, with the caller's status.
type Manifest struct {
	status.Status
	BaseURL      string   `json:"base_url"`
	Instructions string   `json:"instructions"`
	Tools        []Tool   `json:"tools"`
	Kinds        []string `json:"kinds"`
}

// ManifestFor gives the caller's manifest.
func ManifestFor(view *access.View, baseURL string, tools []Tool) Manifest {
	current := status.Of(view)
	return Manifest{
		Status: current, BaseURL: baseURL, Instructions: wire.Instructions(&current), Tools: tools,
		Kinds: slices.Sorted(maps.Keys(view.Kinds)),
	}
}

// Forwarded names the upstreams' tools. A briefing holds no more of them, since their descriptions are another party's words.
func (m *Manifest) Forwarded() (names []string) {
	for _, tool := range m.Tools {
		if tool.Forwarded() {
			names = append(names, tool.Name)
		}
	}
	return names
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
