package record

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
)

// Version is one step in a record's history.
type Version struct {
	change.Document // with no body or fields in a listing
	Record          id.Record
	Number          int
	Digest          string
	Deleted         bool
	Change          id.Event
	Op              change.Op
	Parent          int // the lineage that it replaced; 0 for none
	Undone          bool
	UnverifiedSince int
	Account         id.Account
	PersonName      string
	Agent           id.Agent
	AgentName       string
	Approval        id.Approval
	CreatedAt       time.Time
}

const versionColumns = `v.record_id, v.version, v.sha, v.deleted, v.change_id, v.op, v.parent, v.undone, v.unverified_since,
	v.path, v.kind, v.status, v.visibility, v.account_id, (SELECT name FROM accounts WHERE id = v.account_id),
	v.agent_id, coalesce((SELECT name FROM agents WHERE id = v.agent_id), ''), v.approval_id, v.created_at`

func versionPlaces(v *Version) []any {
	return []any{
		&v.Record, &v.Number, &v.Digest, &v.Deleted, &v.Change, &v.Op, &v.Parent, &v.Undone, &v.UnverifiedSince,
		&v.Path, &v.Kind, &v.Status, &v.Visibility, &v.Account, &v.PersonName, &v.Agent, &v.AgentName, &v.Approval, &v.CreatedAt,
	}
}

func wholeVersionPlaces(v *Version) []any {
	return append(versionPlaces(v), &v.Body, (*[]byte)(&v.Fields))
}

const wholeVersionQuery = `SELECT ` + versionColumns + `, v.body, v.fields FROM versions v WHERE v.org_id = $1 AND v.record_id = $2 AND `

// RestrictedTo is the record's author if this version was restricted.
func (v *Version) RestrictedTo(record *Head) id.Account {
	return restrictedTo(v.Visibility, record.Author)
}

// QueueVersion reads one whole version.
func QueueVersion(b *pgx.Batch, org id.Org, record id.Record, number int, into **Version) {
	change.QueueOne(b, into, wholeVersionPlaces, wholeVersionQuery+`v.version = $3::bigint`, org, record, number)
}

func queueVersionBySHA(b *pgx.Batch, org id.Org, record id.Record, sha string, into **Version) {
	change.QueueOne(b, into, wholeVersionPlaces, wholeVersionQuery+`v.sha = $3 ORDER BY v.version DESC LIMIT 1`, org, record, sha)
}

// QueueVersions reads the versions below a number, newest first and without their text.
func QueueVersions(b *pgx.Batch, org id.Org, record id.Record, below, limit int, into *[]Version) {
	change.QueueAll(b, into, versionPlaces, `SELECT `+versionColumns+` FROM versions v
		WHERE v.org_id = $1 AND v.record_id = $2 AND v.version < $3::bigint ORDER BY v.version DESC LIMIT $4`, org, record, below, limit)
}
