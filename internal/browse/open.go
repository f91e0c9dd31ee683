package browse

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/record"
)

// Opened is one record, whatever has become of it, with what a page says about it.
type Opened struct {
	Record
	View *access.View
	// AtPath means that its path names this record and no later one, so ops reach it.
	AtPath bool
	// Latest is its newest version, without the text.
	Latest record.Version
	// Original is the record that a credit note cancels.
	Original *record.Head
}

// Editable reports whether the caller can change the record as it stands.
func (o *Opened) Editable() bool {
	return o.View.Person.Role.AtLeast(change.Editor) && o.AtPath && !o.Deleted && o.Status != change.Posted
}

// Open returns a record by its id. One that the caller may not read is not found.
func (r *Browser) Open(ctx context.Context, credential access.Credential, recordID id.Record) (*Opened, error) {
	var head *record.Head
	view, err := r.reader.Read(ctx, credential, func(b *pgx.Batch) { record.QueueByID(b, credential.Org, recordID, &head) })
	if err != nil {
		return nil, err
	}
	return r.open(ctx, view, readable(view, head))
}

// OpenPath is Open for the record that a path names.
func (r *Browser) OpenPath(ctx context.Context, credential access.Credential, path string) (*Opened, error) {
	view, _, head, err := r.byPath(ctx, credential, path)
	if err != nil {
		return nil, err
	}
	return r.open(ctx, view, head)
}

func (r *Browser) open(ctx context.Context, view *access.View, head *record.Head) (*Opened, error) {
	if head == nil {
		return nil, fault.NotFound("record")
	}
	o := &Opened{Record: Record{Head: *head, Verified: head.Verified(&view.Org.Settings)}, View: view}
	var named *record.Head
	var latest []record.Version
	err := r.reader.Send(ctx, view, func(b *pgx.Batch) {
		o.queuePosting(b, view.Org.ID)
		record.QueueVersions(b, view.Org.ID, head.ID, head.Version+1, 1, &latest)
		if !head.Live() {
			record.QueueByPath(b, view.Org.ID, head.Key, &named)
		}
		if !head.Cancels.IsZero() {
			record.QueueByID(b, view.Org.ID, head.Cancels, &o.Original)
		}
	})
	if err != nil {
		return nil, err
	}
	o.AtPath, o.Latest = head.Live() || named != nil && named.ID == head.ID, latest[0]
	o.CreditNote, o.Original = readable(view, o.CreditNote), readable(view, o.Original)
	return o, nil
}
