// Package undo undoes many changes at once: all that a connection did, or all that is Unverified on a record.
package undo

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/record"
)

// Undoer plans and carries out bulk Undo.
type Undoer struct {
	reader *access.Reader
	gate   *gate.Gate
}

// New returns an Undoer.
func New(reader *access.Reader, g *gate.Gate) *Undoer { return &Undoer{reader: reader, gate: g} }

// Item is one change.
type Item struct {
	Change id.Event  `json:"change_id"`
	Op     change.Op `json:"op"`
	At     time.Time `json:"at"`
	Path   string    `json:"path" doc:"Empty for a record that the caller may not read."`
	Reason string    `json:"reason,omitempty" doc:"Why it was skipped."`
}

// Report lists changes, newest first.
type Report struct {
	Undone  []Item `json:"undone"`
	Skipped []Item `json:"skipped"`
	Digest  string `json:"digest,omitempty" doc:"Send a rehearsal's back to undo exactly its changes."`
	Later   int    `json:"later,omitzero" doc:"With a digest: how many changes have come since that rehearsal. They stay."`
}

// One is the change that undoes one change.
func One(changeID id.Event) change.Change {
	return change.With(change.OpUndo, record.UndoPayload{Change: changeID})
}

// Preview says what Connection would do now, and changes nothing.
func (u *Undoer) Preview(ctx context.Context, credential access.Credential, connectionID id.Connection, since time.Time) (Report, error) {
	var connection *agent.Connection
	var family []id.Connection
	view, err := u.reader.Read(ctx, credential, func(b *pgx.Batch) {
		agent.QueueConnection(b, credential.Org, connectionID, &connection)
		agent.QueueFamily(b, connectionID, &family)
	})
	switch {
	case err != nil:
		return Report{}, err
	case connection == nil:
		return Report{}, fault.NotFound("connection")
	}
	if err := u.permit(ctx, credential, view, connection.Agent.Name); err != nil {
		return Report{}, err
	}
	var items []record.Undoable
	err = u.reader.Send(ctx, view, func(b *pgx.Batch) {
		record.QueueUndoableBy(b, credential.Org, family, id.Floor[id.Event](since), &items)
	})
	if err != nil {
		return Report{}, err
	}
	var newest id.Event
	if len(items) > 0 {
		newest = items[0].Change
	}
	report, err := u.simulate(ctx, view, items)
	report.Digest = digestOf(newest, report.Undone)
	return report, err
}

// Connection undoes what a connection, and every key that came from it, has done since a time. The zero time is all.
func (u *Undoer) Connection(ctx context.Context, credential access.Credential, connectionID id.Connection, since time.Time) (Report, error) {
	planned, err := u.Preview(ctx, credential, connectionID, since)
	if err != nil {
		return Report{}, err
	}
	return u.carryOut(ctx, credential, planned)
}

// Unverified undoes what agents wrote directly to a record since it was last verified. sha is the version that the person saw.
func (u *Undoer) Unverified(ctx context.Context, credential access.Credential, recordID id.Record, sha string) (Report, error) {
	var items []record.Undoable
	view, err := u.reader.Read(ctx, credential, func(b *pgx.Batch) { record.QueueUnverified(b, credential.Org, recordID, &items) })
	if err != nil {
		return Report{}, err
	}
	if len(items) == 0 || !view.MayRead(items[0].Record.Key, items[0].Record.RestrictedTo()) {
		return Report{}, fault.NotFound("Unverified record")
	}
	head := &items[0].Record
	if err := u.permit(ctx, credential, view, head.Path); err != nil {
		return Report{}, err
	}
	if head.Digest != sha {
		return Report{}, fault.Conflict(record.CodeStale, "%s has changed since you saw it, so nothing was undone.", head.Path)
	}
	planned, err := u.simulate(ctx, view, items)
	if err != nil {
		return Report{}, err
	}
	return u.carryOut(ctx, credential, planned)
}

func (u *Undoer) permit(ctx context.Context, credential access.Credential, view *access.View, target string) error {
	if view.IsAgent() {
		answer, err := u.gate.RefuseAgent(ctx, credential, change.OpUndo, target)
		if err != nil {
			return err
		}
		return answer.Err()
	}
	if !view.Person.Role.AtLeast(change.Editor) {
		return fault.Forbidden(fault.CodePermission, "A viewer cannot undo changes. An editor, admin or owner can.")
	}
	return nil
}

// carryOut puts each planned change through the gate, which checks it again under its locks.
func (u *Undoer) carryOut(ctx context.Context, credential access.Credential, planned Report) (Report, error) {
	changes := make([]change.Change, len(planned.Undone))
	for i, item := range planned.Undone {
		changes[i] = One(item.Change)
	}
	results, err := u.gate.DoEach(ctx, credential, changes)
	report := Report{Skipped: planned.Skipped, Digest: planned.Digest, Later: planned.Later}
	for i, result := range results {
		item := planned.Undone[i]
		if result.Err == nil {
			report.Undone = append(report.Undone, item)
			continue
		}
		item.Reason = result.Err.Error()
		report.Skipped = append(report.Skipped, item)
	}
	return report, err
}
