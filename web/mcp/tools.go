package mcp

import (
	"cmp"
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/policy"
	"countersign/internal/status"
	"countersign/internal/wire"
)

func (d *Door) handlerOf(tool *wire.Tool) sdk.ToolHandler {
	switch tool.Name {
	case wire.ToolStatus:
		return handle(d, d.status)
	case wire.ToolSearch:
		return handle(d, d.search)
	case wire.ToolRead:
		return handle(d, d.read)
	case wire.ToolProposal:
		return handle(d, d.proposal)
	default:
		return handle(d, d.changing(tool.Op))
	}
}

// handle decodes a tool's arguments as strictly as REST does, and reports an error as a result that the model can read.
func handle[Args any](d *Door, call func(context.Context, access.Credential, *Args) (*sdk.CallToolResult, error)) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var args Args
		if raw := request.Params.Arguments; len(raw) > 0 {
			if err := change.Decode(raw, &args); err != nil {
				return d.failure(ctx, d.unlessStranger(ctx, err)), nil
			}
		}
		out, err := call(ctx, exchangeOf(ctx).credential, &args)
		if err != nil {
			out = d.failure(ctx, err)
		}
		return out, nil
	}
}

func (d *Door) failure(ctx context.Context, err error) *sdk.CallToolResult {
	out := result(d.fail(ctx, err))
	out.IsError = true
	return out
}

func answerResult(answer change.Answer) *sdk.CallToolResult {
	out := result(wire.AnswerOf(answer))
	out.IsError = answer.Status == policy.Refused
	return out
}

// result carries a value as structured content and as text.
func result[T any](value T) *sdk.CallToolResult {
	data := change.Encode(value)
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(data)}}, StructuredContent: json.RawMessage(data)}
}

func (d *Door) status(ctx context.Context, credential access.Credential, _ *struct{}) (*sdk.CallToolResult, error) {
	view, err := d.Reader.Read(ctx, credential, nil)
	if err != nil {
		return nil, err
	}
	return result(status.Of(view)), nil
}

type changeArgs struct {
	change.Change
	IdempotencyKey string `json:"idempotency_key"`
	Rehearse       bool   `json:"rehearse"`
}

// changing is every tool that asks for a change. op is empty for the one whose arguments name it.
func (d *Door) changing(op change.Op) func(context.Context, access.Credential, *changeArgs) (*sdk.CallToolResult, error) {
	return func(ctx context.Context, credential access.Credential, args *changeArgs) (*sdk.CallToolResult, error) {
		own := op
		if op == change.OpUpdate && len(args.Splices) > 0 {
			own = change.OpSplice
		}
		// A client that asks its user before some tools must not find another op inside this one.
		if args.Op = cmp.Or(args.Op, own); own != "" && args.Op != own {
			return nil, d.unlessStranger(ctx, fault.Invalid("op", "op is %s with this tool. Use the change tool for others.", own))
		}
		answer, err := d.Gate.Apply(ctx, credential, args.Change, gate.Options{IdempotencyKey: args.IdempotencyKey, Rehearse: args.Rehearse})
		if err != nil {
			return nil, err
		}
		return answerResult(answer), nil
	}
}
