// Package activity reads the trail for people and agents, through the one read check.
package activity

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/id"
)

// Trail reads events.
type Trail struct{ reader *access.Reader }

// New returns a Trail.
func New(reader *access.Reader) *Trail { return &Trail{reader: reader} }

// List returns one page of events, newest first, and where the next page starts if there is one.
// An agent reads only its own.
func (t *Trail) List(ctx context.Context, view *access.View, filter audit.Filter) (entries []audit.Entry, next id.Event, err error) {
	if err := Check(&filter); err != nil {
		return nil, next, err
	}
	if view.IsAgent() {
		filter.Agent = view.Agent.ID
	}
	size := filter.Limit
	filter.Limit++
	if err := t.reader.Send(ctx, view, func(b *pgx.Batch) { audit.QueueList(b, view.Org.ID, view.Person, filter, &entries) }); err != nil {
		return nil, next, err
	}
	if len(entries) > size {
		entries, next = entries[:size], entries[size-1].ID
	}
	return slices.DeleteFunc(entries, func(e audit.Entry) bool {
		return slices.ContainsFunc(e.Touched, func(t audit.Touched) bool { return !view.MayRead(t.Path, e.RestrictedTo) })
	}), next, nil
}
