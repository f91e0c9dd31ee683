package mcp

import (
	"cmp"
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/access"
	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/wire"
)

type searchArgs struct {
	Q      string        `json:"q"`
	Folder string        `json:"folder"`
	Kind   string        `json:"kind"`
	Status change.Status `json:"status"`
	After  string        `json:"after"`
	Limit  int           `json:"limit"`
}

func (d *Door) search(ctx context.Context, credential access.Credential, args *searchArgs) (*sdk.CallToolResult, error) {
	view, err := d.Reader.Read(ctx, credential, nil)
	if err != nil {
		return nil, err
	}
	if args.Limit < 0 || args.Limit > wire.MaxLimit {
		return nil, fault.Invalid("limit", "limit must be from 1 to %d.", wire.MaxLimit)
	}
	page, err := d.Browser.List(ctx, view, browse.Query{
		Text: args.Q, Folder: args.Folder, Kind: args.Kind, Status: args.Status, After: args.After, Limit: cmp.Or(args.Limit, wire.DefaultLimit),
	})
	return result(wire.PageOf(page)), err
}

type readArgs struct {
	Path string `json:"path"`
}

func (d *Door) read(ctx context.Context, credential access.Credential, args *readArgs) (*sdk.CallToolResult, error) {
	found, err := d.Browser.Read(ctx, credential, args.Path)
	if err != nil {
		return nil, err
	}
	return result(wire.RecordOf(found)), nil
}
