package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/quickconnect"
	"countersign/internal/status"
	"countersign/internal/wire"
)

// tools is what tools/list answers: Countersign's own, then those of the upstreams that the agent was given.
func (d *Door) tools(ctx context.Context, view *access.View) ([]*sdk.Tool, error) {
	forwarded, err := d.gateway.Tools(ctx, view)
	return append(wire.Each(wire.Tools(new(status.Of(view))), describe), wire.Each(forwarded, describeForwarded)...), err
}

func describe(tool *wire.Tool) *sdk.Tool {
	return &sdk.Tool{
		Name: string(tool.Name), Description: tool.Description, InputSchema: tool.InputSchema,
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: tool.ReadOnly, DestructiveHint: new(tool.Final() || tool.Name == wire.ToolChange), OpenWorldHint: new(false),
		},
	}
}

// Catalogue is the caller's tools/list, with the REST call that does the same as each tool.
func (d *Door) Catalogue(ctx context.Context, view *access.View) ([]quickconnect.Tool, error) {
	listed, err := d.tools(ctx, view)
	tools := make([]quickconnect.Tool, len(listed))
	for i, tool := range listed {
		tools[i] = quickconnect.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: change.Encode(tool.InputSchema), ReadOnly: tool.Annotations.ReadOnlyHint,
			HTTP: "POST /api/changes", Op: change.OpCall,
		}
		if i < len(wire.Catalogue) {
			tools[i].HTTP, tools[i].Op = wire.Catalogue[i].HTTP, wire.Catalogue[i].Op
		}
	}
	return tools, err
}
