// Package browse reads records for people and agents. Everything here passes the one read check.
package browse

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// maxPending bounds the pending proposals that come with a record.
const maxPending = 20

// Browser reads records.
type Browser struct{ reader *access.Reader }

// New returns a Browser.
func New(reader *access.Reader) *Browser { return &Browser{reader: reader} }

// Record is a record as one caller sees it.
type Record struct {
	record.Head
	Verified bool
	// Approvals hold for a draft as it stands.
	Approvals []change.Approval
	// CreditNote is the record that cancels this one, without its text.
	CreditNote *record.Head
	// Pending are the calling agent's own proposals at the path.
	Pending []proposal.Proposal
}

// NotFoundError means that the caller can see no record at a path. An agent may have proposals waiting there.
type NotFoundError struct{ Pending []proposal.Proposal }

func (e *NotFoundError) Error() string { return e.Unwrap().Error() }

func (e *NotFoundError) Unwrap() error {
	err := fault.NotFound("record")
	if len(e.Pending) > 0 {
		err.Message += " Your proposal " + e.Pending[0].ID.String() + " for this path waits in Review; to revise it, send a change with replaces."
	}
	return err
}

// Read returns the record at a path. A deleted one, and one that the caller may not read, are not found.
func (r *Browser) Read(ctx context.Context, credential access.Credential, path string) (*Record, error) {
	view, key, head, err := r.byPath(ctx, credential, path)
	if err != nil {
		return nil, err
	}
	var found Record
	exists := head != nil && !head.Deleted
	err = r.reader.Send(ctx, view, func(b *pgx.Batch) {
		if view.IsAgent() && view.MayRead(key, id.Account{}) {
			proposal.QueueList(b, &view.Caller, proposal.Filter{State: proposal.Pending, Path: key, Limit: maxPending}, &found.Pending)
		}
		if exists {
			found.Head = *head
			found.queuePosting(b, view.Org.ID)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return nil, &NotFoundError{Pending: found.Pending}
	}
	found.Verified, found.CreditNote = head.Verified(&view.Org.Settings), readable(view, found.CreditNote)
	return &found, nil
}

// queuePosting reads a draft's approvals, or a posted record's credit note.
func (r *Record) queuePosting(b *pgx.Batch, org id.Org) {
	switch {
	case r.Status == change.Draft && !r.Deleted:
		record.QueueApprovals(b, org, r.Key, &r.Approvals)
	case r.Status == change.Posted:
		record.QueueCreditNote(b, org, r.ID, &r.CreditNote)
	}
}

// byPath authenticates the caller and reads the record at a path, deleted or not. It is nil if they may not read it.
func (r *Browser) byPath(ctx context.Context, credential access.Credential, path string) (*access.View, change.PathKey, *record.Head, error) {
	path, invalid := change.ParsePath("path", path)
	key := change.KeyOf(path)
	var head *record.Head
	view, err := r.reader.Read(ctx, credential, func(b *pgx.Batch) { record.QueueByPath(b, credential.Org, key, &head) })
	if err != nil {
		return nil, "", nil, err
	}
	return view, key, readable(view, head), invalid
}

func readable(view *access.View, head *record.Head) *record.Head {
	if head == nil || !view.MayRead(head.Key, head.RestrictedTo()) {
		return nil
	}
	return head
}
