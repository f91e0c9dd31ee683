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

// inspectChunk bounds how many proposals' content is in memory at once.
const inspectChunk = 10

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

// InspectListed brings listed proposals up to date, without their content, and drops those that the reader may not see.
// Each needs only its id. One that says it is approved or rejected is final, and must come from a listing for this reader.
func (g *Gate) InspectListed(ctx context.Context, view *access.View, listed []proposal.Proposal) ([]*Request, error) {
	found := make(map[id.Proposal]*Request, len(listed))
	var open []id.Proposal
	for i := range listed {
		if p := &listed[i]; p.State != proposal.Approved && p.State != proposal.Rejected {
			open = append(open, p.ID)
		} else if mayReadPaths(view, p) {
			found[p.ID] = &Request{Proposal: *p}
		}
	}
	for chunk := range slices.Chunk(open, inspectChunk) {
		some, err := g.inspectSome(ctx, view, chunk, false)
		if err != nil {
			return nil, err
		}
		for _, r := range some {
			found[r.ID] = r
		}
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
	err := g.reader.Send(ctx, view, func(b *pgx.Batch) { proposal.QueueGetVisible(b, &view.Caller, ids, &proposals) })
	inspections := make([]*inspection, len(proposals))
	for i := 0; i < len(proposals) && err == nil; i++ {
		inspections[i], err = g.inspect(view.Org.ID, &proposals[i])
	}
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		requests, err := g.readRequests(ctx, view, inspections, whole)
		if !errors.Is(err, change.ErrAgain) || attempt == maxAttempts {
			return requests, err
		}
	}
}

func (g *Gate) readRequests(ctx context.Context, view *access.View, inspections []*inspection, whole bool) ([]*Request, error) {
	failure := g.reader.Send(ctx, view, func(b *pgx.Batch) { queueInspections(b, view.Org.ID, inspections) })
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
