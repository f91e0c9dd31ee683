package api

import (
	"cmp"
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/access"
	"countersign/internal/quickconnect"
	"countersign/internal/status"
)

// MountBriefing adds the calls that tell an agent how to work here. Each is made afresh, so it follows a flip at once.
func (a *API) MountBriefing(baseURL string, catalogue func(context.Context, *access.View) ([]quickconnect.Tool, error)) {
	manifest := func(ctx context.Context, in *Call) (quickconnect.Manifest, error) {
		view, err := a.reader.Read(ctx, in.credential, nil)
		if err != nil {
			return quickconnect.Manifest{}, err
		}
		tools, err := catalogue(ctx, view)
		return quickconnect.ManifestFor(view, baseURL, tools), err
	}
	markdown := func(path, id, summary string, write func(*quickconnect.Manifest) (string, error)) {
		route(a, op{pattern: "GET " + path, id: id, summary: summary}, func(ctx context.Context, in *Call) (func(huma.Context), error) {
			current, err := manifest(ctx, in)
			if err != nil {
				return nil, err
			}
			text, err := write(&current)
			return func(response huma.Context) {
				response.SetHeader("Content-Type", "text/markdown; charset=utf-8")
				_, _ = io.WriteString(response.BodyWriter(), text) // the caller has gone
			}, err
		})
		a.huma.OpenAPI().Paths[path].Get.Responses["200"] = &huma.Response{
			Description: "Markdown.", Content: map[string]*huma.MediaType{"text/markdown": {Schema: &huma.Schema{Type: huma.TypeString}}},
		}
	}
	markdown("/api/briefing", "briefing", "Say how to work here, in prose for a model", (*quickconnect.Manifest).Briefing)
	markdown("/api/SKILLS.md", "skill", "Give the briefing as a skill file", (*quickconnect.Manifest).Skill)
	route(a, op{pattern: "GET /api/tools.json", id: "tools", summary: "List the tools, with this caller's status"}, manifest)
	route(a, op{pattern: "GET /api/orgs/{org}/defaults", id: "defaults", summary: "Say how far agents go by default, and why"}, a.defaults)
}

func (a *API) defaults(ctx context.Context, in *InOrg) (status.Defaults, error) {
	view, err := a.reader.Read(ctx, in.credential, nil)
	if err := cmp.Or(err, in.check()); err != nil {
		return status.Defaults{}, err
	}
	return status.DefaultsOf(view), nil
}
