package record

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// ActionUndone is the event of an Undo.
const ActionUndone change.Action = "change_undone"

// UndoPayload is the payload of undo.
type UndoPayload struct {
	Change id.Event `json:"change_id"`
}

func undoTarget(org id.Org, c *change.Change) (change.Job, error) {
	payload, err := change.PayloadOf[UndoPayload](c)
	return &undoJob{org: org, change: payload.Change}, err
}

// undoJob undoes one change on all its records, or on none. It learns what to lock from a first read.
type undoJob struct {
	org     id.Org
	change  id.Event
	keys    []change.PathKey
	returns bool
	items   []Undoable
	holders []Head
}

func (j *undoJob) Locks() (locks change.Locks) {
	for _, key := range j.keys {
		locks.Names = append(locks.Names, string(key))
	}
	return locks
}

func (j *undoJob) Read(b *pgx.Batch) {
	change.QueueAll(b, &j.items, undoablePlaces, undoableQuery+`v.change_id = $2`, j.org, j.change)
	if j.returns {
		QueueHolders(b, j.org, j.keys, &j.holders)
	}
}

func (j *undoJob) Plan(*change.Scene) (change.Plan, error) {
	if len(j.items) == 0 {
		return change.Plan{}, fault.NotFound("change to a record").On("change_id")
	}
	plan := change.Plan{Target: j.items[0].Record.Path, Action: ActionUndone, Write: j.write}
	known, checked := len(j.keys), j.returns
	for i := range j.items {
		u := &j.items[i]
		back, returns := u.Returns()
		for _, key := range []change.PathKey{u.Record.Key, back} {
			if !slices.Contains(j.keys, key) {
				j.keys = append(j.keys, key)
			}
		}
		j.returns = j.returns || returns
		plan.Touches = append(plan.Touches, u.Touch())
		plan.Invalid = cmp.Or(plan.Invalid, u.Obstacle())
		if returns && slices.ContainsFunc(j.holders, func(h Head) bool { return h.Key == back }) {
			plan.Invalid = cmp.Or(plan.Invalid, u.PathTaken())
		}
	}
	if len(j.keys) > known || j.returns != checked {
		return plan, change.ErrAgain
	}
	if first := &j.items[0].Restores; !first.Deleted {
		plan.SHA = first.Digest
	}
	return plan, nil
}

func (j *undoJob) write(b *pgx.Batch, stamp *change.Stamp) []change.Event {
	written := Written{Undoes: j.change}
	for i := range j.items {
		u := &j.items[i]
		mark := u.Restores.UnverifiedSince
		if mark <= u.Record.VerifiedThrough || u.Restores.Deleted {
			mark = 0
		}
		b.Queue(`WITH restored AS (SELECT * FROM versions WHERE record_id = $1 AND version = $2),
			undone AS (UPDATE versions SET undone = true WHERE record_id = $1 AND version = $3),
			record AS (UPDATE records r SET version = $4, lineage = $5, path_key = $6, deleted = $7, unverified_since = $8, updated_at = $9,
				path = p.path, kind = p.kind, status = p.status, visibility = p.visibility, indexed = false FROM restored p WHERE r.id = $1)
			INSERT INTO versions (record_id, org_id, version, lineage, parent, deleted, unverified_since, created_at, change_id, op, account_id,
				path, kind, body, fields, status, visibility, sha)
			SELECT record_id, org_id, $4, $5, $3, $7, $8, $9, $10, 'undo', $11, path, kind, body, fields, status, visibility, sha FROM restored`,
			u.Record.ID, u.Restores.Number, u.Version, u.Record.Version+1, u.Parent, change.KeyOf(u.Restores.Path), u.Restores.Deleted, mark,
			stamp.Now, stamp.Change, stamp.Person.ID)
		written.Versions = append(written.Versions, referTo(&u.Record.Meta, u.Record.Version+1, u.Restores.Digest))
	}
	return change.Detail(written)
}
