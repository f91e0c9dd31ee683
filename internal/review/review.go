// Package review is the work of a reviewer: the queue of Requests, deciding many at once, and what is to verify.
// Each single decision is the gate's.
package review

import (
	"context"
	"time"

	"countersign/internal/access"
	"countersign/internal/change"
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

// Listing is the read of one page of proposals.
type Listing struct {
	size   int
	listed []proposal.Proposal
}

// Queue adds the read for a filter that has been checked. It goes last in its batch.
func (l *Listing) Queue(b *change.Batch, reader *change.Caller, filter proposal.Filter) {
	l.size = filter.Limit
	filter.Limit++
	proposal.QueueListToInspect(b, reader, filter, &l.listed)
}

// Inspect returns a listing's Requests with their present digests, and where the next page starts if there is one.
func (q *Queue) Inspect(ctx context.Context, view *access.View, l *Listing) (requests []*gate.Request, next id.Proposal, err error) {
	listed := l.listed
	if len(listed) > l.size {
		listed, next = listed[:l.size], listed[l.size-1].ID
	}
	requests, err = q.gate.InspectListed(ctx, view, listed)
	return requests, next, err
}

// List reads a listing and inspects it.
func (q *Queue) List(ctx context.Context, view *access.View, filter proposal.Filter) (requests []*gate.Request, next id.Proposal, err error) {
	if err := filter.Check(); err != nil {
		return nil, next, err
	}
	var l Listing
	if err := q.reader.Send(ctx, view, func(b *change.Batch) { l.Queue(b, &view.Caller, filter) }); err != nil {
		return nil, next, err
	}
	return q.Inspect(ctx, view, &l)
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
