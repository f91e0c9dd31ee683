package activity

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/record"
	"countersign/internal/rule"
)

// Explanation is one event with what it refers to.
type Explanation struct {
	*audit.Entry
	// Matched are those of the rules that matched which the org still has, as they read now.
	Matched []rule.Listed
	// Written shows the versions that the event made, each beside the one before.
	Written change.Preview
}

// Explain reads one event for a person.
func (t *Trail) Explain(ctx context.Context, view *access.View, event id.Event) (*Explanation, error) {
	entry, err := t.Get(ctx, view, event)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Entry: entry}
	var detail record.Written
	_ = json.Unmarshal(entry.Detail, &detail) // any other detail names no versions
	written := detail.Versions
	versions := make([][2]*record.Version, len(written))
	err = t.reader.Send(ctx, view, func(b *pgx.Batch) {
		rule.QueueByID(b, view.Org.ID, entry.Rules, &e.Matched)
		for i, v := range written {
			record.QueueVersion(b, view.Org.ID, v.Record, v.Version-1, &versions[i][0])
			record.QueueVersion(b, view.Org.ID, v.Record, v.Version, &versions[i][1])
		}
	})
	for _, pair := range versions {
		hidden := slices.ContainsFunc(pair[:], func(v *record.Version) bool {
			return v != nil && v.Visibility != policy.Open && !view.Person.Administers() && entry.RestrictedTo != view.Person.ID
		})
		if pair[1] != nil && !hidden && !view.IsAgent() {
			e.Written.Sections = append(e.Written.Sections, compare(pair[0], pair[1]))
		}
	}
	return e, err
}

func compare(before, after *record.Version) change.Section {
	section := change.Section{Title: after.Path}
	var rows change.Rows
	if before == nil {
		before = new(record.Version)
	} else {
		rows.Compare("Path", before.Path, after.Path)
		rows.Compare("Kind", before.Kind, after.Kind)
		rows.Compare("Status", string(before.Status), string(after.Status))
		rows.Compare("Visibility", string(before.Visibility), string(after.Visibility))
		rows.Compare("Deleted", change.YesNo(before.Deleted), change.YesNo(after.Deleted))
	}
	section.Rows = slices.Concat(rows, audit.Altered(before.Fields, after.Fields))
	if before.Body != after.Body {
		section.Text = &change.TextChange{Before: before.Body, After: after.Body}
	} else if len(section.Rows) == 0 {
		section.Says = "There is no difference to show. A purge erases the content of every version."
	}
	return section
}
