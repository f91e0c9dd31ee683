package review

import (
	"context"
	"slices"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/record"
)

// pageText ends a page of Unverified records early, so that each can be shown whole.
const pageText = 256 << 10

// Unverified is a record with all that has happened to it since it was last verified.
type Unverified struct {
	record.Head
	Preview change.Preview
	Agents  []string // who wrote to it directly
	New     bool     // it has never been verified
}

// ToVerify returns a page of Unverified records that starts with from, and where the next starts if there is one.
func (q *Queue) ToVerify(ctx context.Context, view *access.View, from id.Record, limit int) (page []Unverified, next id.Record, err error) {
	if view.Org.Verification == policy.Off {
		return nil, next, nil
	}
	var heads []record.Unverified
	if err := q.reader.Send(ctx, view, func(b *change.Batch) { record.QueueToVerify(b, &view.Caller, from, limit+1, &heads) }); err != nil {
		return nil, next, err
	}
	bases := make([]*record.Version, len(heads))
	err = q.reader.Send(ctx, view, func(b *change.Batch) {
		for i, head := range heads[:min(len(heads), limit)] {
			if head.UnverifiedSince > 1 {
				record.QueueVersion(b, view.Org.ID, head.ID, head.UnverifiedSince-1, &bases[i])
			}
		}
	})
	if err != nil {
		return nil, next, err
	}
	text := 0
	for i := range heads {
		head := &heads[i]
		if i == limit || text > pageText {
			return page, head.ID, nil
		}
		if view.MayRead(head.Key, head.RestrictedTo()) {
			page = append(page, unverified(view, head, bases[i]))
			if text += len(head.Body) + len(head.Fields); bases[i] != nil {
				text += len(bases[i].Body) + len(bases[i].Fields)
			}
		}
	}
	return page, next, nil
}

func unverified(view *access.View, found *record.Unverified, base *record.Version) Unverified {
	head := &found.Head
	item := Unverified{Head: *head, New: base == nil || base.Deleted}
	var before *change.Document
	if !item.New && view.MayRead(change.KeyOf(base.Path), base.RestrictedTo(head)) {
		before = &base.Document
	}
	section, warnings := record.Compare(before, &head.Document, true)
	if section.Title = head.Path; section.Text == nil && section.Invoice == nil && len(section.Rows) == 0 {
		section.Says = "It is the same as when it was last verified."
		if before == nil {
			section.Says = "It is empty."
		}
	}
	item.Preview = change.Preview{Warnings: warnings, Sections: []change.Section{section}}
	for _, name := range found.Agents {
		if !slices.Contains(item.Agents, name) {
			item.Agents = append(item.Agents, name)
		}
	}
	return item
}

// Seen is one version of a record that a person has looked at.
type Seen struct {
	Record id.Record
	SHA    string
}

// Settled is how verifying or undoing one record ended.
type Settled struct {
	Path    string // empty for a record that the person may not read
	Problem string // empty if it was done
}

// SettleEach calls settle, with the record's path, for each seen version that the caller may read.
// One that fails does not stop the rest.
func (q *Queue) SettleEach(ctx context.Context, credential access.Credential, seen []Seen, settle func(Seen, string) error) ([]Settled, error) {
	if err := checkBatch(len(seen)); err != nil {
		return nil, err
	}
	ids := make([]id.Record, len(seen))
	for i := range seen {
		ids[i] = seen[i].Record
	}
	var heads []record.Head
	view, err := q.reader.Read(ctx, credential, func(b *change.Batch) { record.QueueListedByID(b, credential.Org, ids, &heads) })
	if err != nil {
		return nil, err
	}
	results := make([]Settled, len(seen))
	for i, one := range seen {
		at := slices.IndexFunc(heads, func(h record.Head) bool { return h.ID == one.Record && view.MayRead(h.Key, h.RestrictedTo()) })
		if at < 0 {
			results[i].Problem = fault.NotFound("record").Message
			continue
		}
		results[i].Path = heads[at].Path
		switch err := settle(one, heads[at].Path); {
		case fault.Has(err, record.CodeStale):
			results[i].Problem = "It has changed since you saw it, so it was left as it is. Read it again."
		case fault.OfRequest(err) != nil:
			results[i].Problem = fault.OfRequest(err).Message
		case err != nil:
			return nil, err
		}
	}
	return results, nil
}
