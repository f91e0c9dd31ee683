// Package review is the work of a reviewer: the queue of Requests, deciding many at once, and what is to verify.
// Each single decision is the gate's.
package review

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/postgres"
	"countersign/internal/proposal"
)

// MaxWait is the longest that one call waits. Clients give up at about a minute.
const MaxWait = 55 * time.Second

// Queue reads the Review queue.
type Queue struct {
	reader   *access.Reader
	gate     *gate.Gate
	listener *postgres.Listener
	stopping <-chan struct{}
}

// New returns a Queue. Waits end early once stopping is closed.
func New(reader *access.Reader, g *gate.Gate, listener *postgres.Listener, stopping <-chan struct{}) *Queue {
	return &Queue{reader: reader, gate: g, listener: listener, stopping: stopping}
}

// List returns one page of Requests with their present digests, and where the next page starts if there is one.
func (q *Queue) List(ctx context.Context, view *access.View, filter proposal.Filter) (requests []*gate.Request, next id.Proposal, err error) {
	if err := filter.Check(); err != nil {
		return nil, next, err
	}
	var listed []proposal.Proposal
	size := filter.Limit
	filter.Limit++
	if err := q.reader.Send(ctx, view, func(b *pgx.Batch) { proposal.QueueListToInspect(b, &view.Caller, filter, &listed) }); err != nil {
		return nil, next, err
	}
	if len(listed) > size {
		listed, next = listed[:size], listed[size-1].ID
	}
	requests, err = q.gate.InspectListed(ctx, view, listed)
	return requests, next, err
}

// Wait returns a Request as soon as it is decided, or as it stands once the time is up.
// It holds no database connection meanwhile, and checks the credential again each time it wakes.
func (q *Queue) Wait(ctx context.Context, credential access.Credential, proposalID id.Proposal, wait time.Duration) (*gate.Request, error) {
	wake, cancel := q.listener.Subscribe(proposal.Channel, proposalID.String())
	defer cancel()
	timeUp := time.After(min(wait, MaxWait))
	for last := wait <= 0; ; {
		view, err := q.reader.Read(ctx, credential, nil)
		if err != nil {
			return nil, err
		}
		request, err := q.gate.Inspect(ctx, view, proposalID)
		if err != nil || last || request.State != proposal.Pending {
			return request, err
		}
		select {
		case <-wake:
		case <-timeUp:
			last = true
		case <-q.stopping:
			last = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
