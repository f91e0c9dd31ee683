// Package activity reads the trail for people and agents, through the one read check.
package activity

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
)

// Trail reads events.
type Trail struct{ reader *access.Reader }

// New returns a Trail.
func New(reader *access.Reader) *Trail { return &Trail{reader: reader} }

// listing is the read of one page of events.
type listing struct {
	size    int
	entries []audit.Entry
}

// queue adds the read for a filter that has been checked. An agent reads only its own events.
func (l *listing) queue(b *pgx.Batch, reader *change.Caller, filter audit.Filter) {
	if reader.IsAgent() {
		filter.Agent = reader.Agent.ID
	}
	l.size = filter.Limit
	filter.Limit++
	audit.QueueList(b, reader.Org.ID, reader.Person, filter, &l.entries)
}

// page returns the events that the reader may see, newest first, and where the next page starts if there is one.
func (l *listing) page(view *access.View) (entries []audit.Entry, next id.Event) {
	if entries = l.entries; len(entries) > l.size {
		entries, next = entries[:l.size], entries[l.size-1].ID
	}
	return slices.DeleteFunc(entries, func(e audit.Entry) bool {
		return slices.ContainsFunc(e.Touched, func(t audit.Touched) bool { return !view.MayRead(t.Path, e.RestrictedTo) })
	}), next
}

// List reads a listing and returns its page.
func (t *Trail) List(ctx context.Context, view *access.View, filter audit.Filter) (entries []audit.Entry, next id.Event, err error) {
	if err := Check(&filter); err != nil {
		return nil, next, err
	}
	var l listing
	if err := t.reader.Send(ctx, view, func(b *pgx.Batch) { l.queue(b, &view.Caller, filter) }); err != nil {
		return nil, next, err
	}
	entries, next = l.page(view)
	return entries, next, nil
}
