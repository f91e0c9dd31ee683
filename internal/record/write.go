package record

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// Reference names a version on the trail. Its digest is salted, so that after a purge nobody can test a guess against it.
type Reference struct {
	Record  id.Record `json:"record_id"`
	Version int       `json:"version"`
	Digest  string    `json:"digest"`
}

func referTo(record *Meta, version int, sha string) Reference {
	return Reference{Record: record.ID, Version: version, Digest: change.Digest(string(record.Salt), sha)}
}

// Written is the detail of an applied change to records.
type Written struct {
	Versions []Reference `json:"versions"`
	Undoes   id.Event    `json:"undoes,omitzero"`
}

type postedDetail struct {
	Reference
	Mode       policy.Posting `json:"mode"`
	Setting    policy.Posting `json:"setting"`
	Session    string         `json:"session"`
	Connection id.Connection  `json:"connection_id"`
	Approval   id.Approval    `json:"approval_id,omitzero"`
	ApprovedBy id.Account     `json:"approved_by,omitzero"`
	ApprovedAt time.Time      `json:"approved_at,omitzero"`
}

func (p *planner) write(b *pgx.Batch, stamp *change.Stamp) []change.Event {
	var written Written
	for _, s := range p.steps {
		s.queue(b, p.change.Op, stamp)
		written.Versions = append(written.Versions, referTo(&s.meta, s.meta.Version+1, s.sha))
	}
	if p.change.Op == change.OpPurge {
		p.queueErase(b)
	}
	events := change.Detail(written)
	if p.steps[0].after.Status == change.Posted && stamp.IsAgent() {
		setting := stamp.Org.AgentPosting
		posted := postedDetail{
			Reference: written.Versions[0], Mode: setting.Mode(stamp.Choice), Setting: setting, Session: stamp.Session, Connection: stamp.Connection.ID,
		}
		if a := stamp.Approval; a != nil {
			posted.Approval, posted.ApprovedBy, posted.ApprovedAt = a.ID, a.By.ID, a.At
		}
		events = append(events, change.Event{Action: ActionPostedByAgent, Detail: change.Encode(posted)})
	}
	return events
}

// mark gives the record's first Unverified version after the step, or 0.
// A change that shows a person none of the text, such as a move, verifies nothing.
func (s *step) mark(stamp *change.Stamp) int {
	switch {
	case !stamp.Direct() && (s.whole || stamp.Approval != nil && !sameText(&s.before.Document, &s.after)):
		return 0
	case stamp.Direct() && stamp.Org.Verification == policy.On && s.meta.UnverifiedSince == 0:
		return s.meta.Version + 1
	}
	return s.meta.UnverifiedSince
}

const insertVersion = `INSERT INTO versions (record_id, org_id, version, lineage, path, kind, status, visibility, deleted, unverified_since,
		created_at, body, fields, sha, parent, change_id, op, account_id, agent_id, connection_id, approval_id)
	VALUES ($1, $2, $3, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`

func (s *step) queue(b *pgx.Batch, op change.Op, stamp *change.Stamp) {
	var approval id.Approval
	if stamp.Approval != nil {
		approval = stamp.Approval.ID
	}
	connection := stamp.Connection.ID
	if stamp.Edited {
		connection = id.Connection{} // the text is the reviewer's, so undoing the connection leaves it
	}
	after, meta := &s.after, &s.meta
	args := []any{
		meta.ID, stamp.Org.ID, meta.Version + 1, after.Path, after.Kind, string(after.Status), string(after.Visibility), s.deleted, s.mark(stamp),
		stamp.Now, after.Body, string(after.Fields), s.sha, meta.Lineage, stamp.Change, string(op), stamp.Person.ID, stamp.Agent.ID, connection, approval,
		string(change.KeyOf(after.Path)),
	}
	if s.before == nil {
		b.Queue(postgres.Fusable+`WITH record AS (
			INSERT INTO records (id, org_id, version, lineage, path, kind, status, visibility, deleted, unverified_since, updated_at,
				path_key, author_id, salt, cancels)
			VALUES ($1, $2, $3, $3, $4, $5, $6, $7, $8, $9, $10, $21, $22, $23, $24)) `+insertVersion,
			append(args, meta.Author, meta.Salt, meta.Cancels)...)
		return
	}
	b.Queue(postgres.Fusable+`WITH record AS (
		UPDATE records SET version = $3, lineage = $3, path = $4, kind = $5, status = $6, visibility = $7, deleted = $8,
			unverified_since = $9, updated_at = $10, path_key = $21, indexed = false WHERE id = $1) `+insertVersion, args...)
}
