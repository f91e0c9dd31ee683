package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/upstream"
)

// Tools lists the upstreams' tools that an agent sees.
func (d *Dispatcher) Tools(ctx context.Context, view *access.View) (tools []upstream.Tool, err error) {
	if len(view.Agent.Upstreams) > 0 {
		err = d.Reader.Send(ctx, view, func(b *pgx.Batch) { upstream.QueueShown(b, view.Org.ID, view.Agent.Upstreams, &tools) })
	}
	return tools, err
}

// Details is one upstream and its tools.
type Details struct {
	upstream.Listed
	Catalogue []upstream.Tool
}

// List reads the org's upstreams for a member. An agent may not: they hold text that nobody has confirmed.
func (d *Dispatcher) List(ctx context.Context, credential access.Credential) (view *access.View, listed []upstream.Listed, err error) {
	view, err = d.Reader.Read(ctx, credential, func(b *pgx.Batch) { upstream.QueueList(b, credential.Org, &listed) })
	if err == nil && view.IsAgent() {
		return nil, nil, fault.Forbidden(fault.CodePermission, "Only a person reads upstreams. An agent finds the tools that it was given on /mcp.")
	}
	return view, listed, err
}

// Read is List for one upstream, with its tools.
func (d *Dispatcher) Read(ctx context.Context, credential access.Credential, upstreamID id.Upstream) (*access.View, *Details, error) {
	view, listed, err := d.List(ctx, credential)
	i := slices.IndexFunc(listed, func(l upstream.Listed) bool { return l.ID == upstreamID })
	if err != nil || i < 0 {
		return nil, nil, cmp.Or[error](err, fault.NotFound("upstream"))
	}
	details := &Details{Listed: listed[i]}
	return view, details, d.Reader.Send(ctx, view, func(b *pgx.Batch) { upstream.QueueTools(b, view.Org.ID, upstreamID, &details.Catalogue) })
}
