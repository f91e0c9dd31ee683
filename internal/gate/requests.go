package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

// These bound how many proposals are inspected at once, with their targets in memory.
const smallChunk, largeChunk = 25, 10

// Inspect returns one whole Request. An agent can inspect only its own.
func (g *Gate) Inspect(ctx context.Context, view *access.View, proposalID id.Proposal) (*Request, error) {
	requests, err := g.inspectSome(ctx, view, []id.Proposal{proposalID}, true)
	if err != nil {
		return nil, err
	}
	if len(requests) == 0 {
		return nil, errNoProposal
	}
	return requests[0], nil
}

// InspectEach returns, in order and without their content, those of some Requests that the reader may see.
func (g *Gate) InspectEach(ctx context.Context, view *access.View, ids []id.Proposal) (requests []*Request, err error) {
	for chunk := range slices.Chunk(ids, largeChunk) {
		some, err := g.inspectSome(ctx, view, chunk, false)
		if err != nil {
			return nil, err
		}
		requests = append(requests, some...)
	}
	return requests, nil
}

// InspectListed brings listed proposals up to date, without their content, and drops those that the reader may not see.
// They must come from a listing for this reader.
func (g *Gate) InspectListed(ctx context.Context, view *access.View, listed []proposal.Proposal) ([]*Request, error) {
	found := make(map[id.Proposal]*Request, len(listed))
	var small []proposal.Proposal
	var unread []id.Proposal
	for _, p := range listed {
		switch {
		case p.Stored != nil:
			small = append(small, p)
		case p.State != proposal.Approved && p.State != proposal.Rejected:
			unread = append(unread, p.ID)
		case mayReadPaths(view, &p):
			p.Content = proposal.Content{}
			found[p.ID] = &Request{Proposal: p}
		}
	}
	keep := func(some []*Request, err error) error {
		for _, r := range some {
			found[r.ID] = r
		}
		return err
	}
	for chunk := range slices.Chunk(small, smallChunk) {
		if err := keep(g.inspectRead(ctx, view, chunk, false)); err != nil {
			return nil, err
		}
	}
	if err := keep(g.InspectEach(ctx, view, unread)); err != nil {
		return nil, err
	}
	requests := make([]*Request, 0, len(found))
	for i := range listed {
		if r := found[listed[i].ID]; r != nil {
			requests = append(requests, r)
		}
	}
	return requests, nil
}

func (g *Gate) inspectSome(ctx context.Context, view *access.View, ids []id.Proposal, whole bool) ([]*Request, error) {
	var proposals []proposal.Proposal
	if err := g.reader.Send(ctx, view, func(b *pgx.Batch) { proposal.QueueGetVisible(b, &view.Caller, ids, &proposals) }); err != nil {
		return nil, err
	}
	return g.inspectRead(ctx, view, proposals, whole)
}

func (g *Gate) inspectRead(ctx context.Context, view *access.View, proposals []proposal.Proposal, whole bool) ([]*Request, error) {
	inspections := make([]*inspection, len(proposals))
	for i := range proposals {
		inspections[i] = g.inspect(view.Org.ID, &proposals[i])
	}
	for attempt := 1; ; attempt++ {
		requests, err := g.readRequests(ctx, view, inspections, whole)
		if !errors.Is(err, change.ErrAgain) || attempt == maxAttempts {
			return requests, err
		}
	}
}

func (g *Gate) readRequests(ctx context.Context, view *access.View, inspections []*inspection, whole bool) ([]*Request, error) {
	failure := g.reader.Send(ctx, view, func(b *pgx.Batch) { queueInspections(b, &view.Caller, inspections) })
	if failure != nil {
		return nil, failure
	}
	var requests []*Request
	for _, in := range inspections {
		switch r, err := in.request(view, whole); {
		case err == nil:
			requests = append(requests, r)
		case !errors.Is(err, errNoProposal):
			failure = errors.Join(failure, err)
		}
	}
	return requests, failure
}
