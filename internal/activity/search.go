package activity

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

const (
	// firstStretch is in pages. So few events fill most pages, and cost little to measure out.
	firstStretch = 10
	// stride is the most events that one query looks through.
	stride = 50_000
	// patience is how long a search goes on before it answers with what it has.
	patience   = 300 * time.Millisecond
	exportPage = 1000
)

// Outcomes lists what a filter may ask for.
var Outcomes = []policy.Outcome{policy.Applied, policy.Proposed, policy.Refused}

// Check cleans a filter in place.
func Check(f *audit.Filter) error {
	f.Action, f.Target = change.Action(strings.ToLower(strings.TrimSpace(string(f.Action)))), strings.TrimSpace(f.Target)
	return cmp.Or(
		change.CheckText("action", string(f.Action), change.MaxName), change.CheckText("target", f.Target, change.MaxPath),
		change.Settle("outcome", &f.Outcome, Outcomes), change.Settle("because", &f.Because, policy.Codes()),
	)
}

// Search is List in a time that does not grow with the trail. Where matches are few and far between,
// it gives a short page, even an empty one, and next says where to go on.
func (t *Trail) Search(ctx context.Context, view *access.View, filter audit.Filter) (entries []audit.Entry, next id.Event, err error) {
	if view.IsAgent() {
		filter.Agent = view.Agent.ID
	}
	if !filter.Sifts() {
		return t.List(ctx, view, filter)
	}
	for started, reach := time.Now(), firstStretch*filter.Limit; ; reach = stride {
		var from id.Event
		if err := t.reader.Send(ctx, view, func(b *pgx.Batch) { audit.QueueReach(b, view.Org.ID, filter, reach, &from) }); err != nil {
			return nil, next, err
		}
		part := filter
		part.From, part.Limit = from, filter.Limit-len(entries)
		found, more, err := t.List(ctx, view, part)
		if err != nil {
			return nil, next, err
		}
		entries, filter.Before = append(entries, found...), cmp.Or(more, from)
		if filter.Before.IsZero() || len(entries) == filter.Limit || time.Since(started) > patience {
			return entries, filter.Before, nil
		}
	}
}

// Glance is the start of a Search, as a read that can go with others. Finish ends it.
type Glance struct {
	filter  audit.Filter
	listing listing
}

// Queue adds the read for a filter that has been checked.
func (g *Glance) Queue(b *pgx.Batch, reader *change.Caller, filter audit.Filter) {
	if g.filter = filter; filter.Sifts() {
		filter.Within = firstStretch * filter.Limit
	}
	g.listing.queue(b, reader, filter)
}

// Finish returns what Search would, and reads on only if the glance left the page short.
func (t *Trail) Finish(ctx context.Context, view *access.View, g *Glance) (entries []audit.Entry, next id.Event, err error) {
	if entries, next = g.listing.page(view); next.IsZero() && g.filter.Sifts() {
		return t.Search(ctx, view, g.filter)
	}
	return entries, next, nil
}

// Each hands over every event that passes the filter, newest first. It holds no connection while use runs.
func (t *Trail) Each(ctx context.Context, view *access.View, filter audit.Filter, use func(*audit.Entry) error) error {
	for filter.Limit = exportPage; ; {
		entries, next, err := t.Search(ctx, view, filter)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = use(&entries[i])
		}
		if filter.Before = next; err != nil || next.IsZero() {
			return err
		}
	}
}

// Get returns one event.
func (t *Trail) Get(ctx context.Context, view *access.View, event id.Event) (*audit.Entry, error) {
	entries, _, err := t.List(ctx, view, audit.Filter{ID: event, Limit: 1})
	if err != nil || len(entries) == 0 {
		return nil, cmp.Or[error](err, fault.NotFound("event"))
	}
	return &entries[0], nil
}
