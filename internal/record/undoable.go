package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// CodeCannotUndo is the conflict of an Undo that must leave things as they are.
const CodeCannotUndo fault.Code = "cannot-undo"

// Undoable is what one change did to one record, with the record as it stands now. It holds no text.
type Undoable struct {
	Change  id.Event
	Op      change.Op
	At      time.Time
	Version int
	Undone  bool
	Record  Head
	Parent  int
	// Restores is the version that Undo brings back. Where the change made the record, it is the change's own, deleted.
	Restores Version
}

const undoableQuery = `SELECT v.change_id, v.op, v.created_at, v.version, v.undone, v.parent, ` + ListColumns + `,
		p.version, p.sha, p.path, p.kind, p.status, p.visibility, p.deleted OR v.parent = 0, p.unverified_since
	FROM versions v JOIN records r ON r.id = v.record_id
		JOIN versions p ON p.record_id = v.record_id AND p.version = CASE v.parent WHEN 0 THEN v.version ELSE v.parent END
	WHERE v.org_id = $1 AND `

func undoablePlaces(u *Undoable) []any {
	p := &u.Restores
	return slices.Concat([]any{&u.Change, &u.Op, &u.At, &u.Version, &u.Undone, &u.Parent}, ListPlaces(&u.Record),
		[]any{&p.Number, &p.Digest, &p.Path, &p.Kind, &p.Status, &p.Visibility, &p.Deleted, &p.UnverifiedSince})
}

// QueueUndoableBy reads what some connections have done since a change id and is not undone, newest first.
func QueueUndoableBy(b *pgx.Batch, org id.Org, connections []id.Connection, since id.Event, into *[]Undoable) {
	change.QueueAll(b, into, undoablePlaces,
		undoableQuery+`v.connection_id = ANY ($2) AND v.change_id >= $3 AND NOT v.undone ORDER BY v.change_id DESC`, org, connections, since)
}

// QueueUnverified reads the changes that agents made directly to a record since it was last verified, newest first.
func QueueUnverified(b *pgx.Batch, org id.Org, record id.Record, into *[]Undoable) {
	change.QueueAll(b, into, undoablePlaces, undoableQuery+`v.record_id = $2 AND r.unverified_since BETWEEN 1 AND v.version
		AND v.agent_id IS NOT NULL AND v.approval_id IS NULL AND NOT v.undone ORDER BY v.version DESC`, org, record)
}

// Obstacle says why the change cannot be undone on its record, or is nil.
func (u *Undoable) Obstacle() error {
	var reason string
	switch {
	case u.Record.Purged:
		reason = "it has been purged"
	case u.Record.Status == change.Posted:
		reason = "it is posted"
	case u.Undone:
		reason = "this change has been undone already"
	case u.Op == change.OpUndo:
		reason = "this change is an Undo itself; edit the record instead"
	case u.Record.Lineage != u.Version:
		reason = "it has been changed since"
	default:
		return nil
	}
	return fault.Conflict(CodeCannotUndo, "%s stays as it is: %s.", u.Record.Path, reason)
}

// Touch is what undoing the change is decided on.
func (u *Undoable) Touch() change.Touch {
	return change.Touch{
		Subject: change.Subject{Effects: policy.EffectEdit, Place: placeOf(&u.Record.Document)},
		Record:  u.Record.ID, Shape: policy.ShapeNone, Needs: change.Editor, PersonOnly: true,
		RestrictedTo: cmp.Or(u.Record.RestrictedTo(), u.Restores.RestrictedTo(&u.Record)),
	}
}

// Returns reports whether Undo puts a live record at a path that it does not hold now, and which must be free.
func (u *Undoable) Returns() (change.PathKey, bool) {
	key := change.KeyOf(u.Restores.Path)
	return key, !u.Restores.Deleted && u.Restores.Status != change.Archived && (!u.Record.Live() || key != u.Record.Key)
}

// PathTaken is the obstacle of an Undo whose record's old path holds another now.
func (u *Undoable) PathTaken() error {
	return fault.Conflict(CodeCannotUndo, "%s stays as it is: another record is at %s now.", u.Record.Path, u.Restores.Path)
}

// QueueHolders reads the live record, without its text, at each of some paths.
func QueueHolders(b *pgx.Batch, org id.Org, keys []change.PathKey, into *[]Head) {
	change.QueueAll(b, into, ListPlaces, `SELECT `+ListColumns+` FROM records r
		WHERE r.org_id = $1 AND r.path_key = ANY ($2) AND NOT r.deleted AND r.status <> 'archived'`, org, keys)
}
