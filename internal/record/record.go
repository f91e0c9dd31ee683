// Package record is the built-in store: records, their versions, and the ops that change them.
package record

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Meta is what a record's own row holds: all but the text.
type Meta struct {
	ID        id.Record
	Key       change.PathKey
	Version   int
	Lineage   int // the version that the present content came from; see the versions table
	Deleted   bool
	Purged    bool
	Author    id.Account
	Salt      []byte
	Cancels   id.Record // on a credit note
	UpdatedAt time.Time

	UnverifiedSince int // the first Unverified version, or 0
	VerifiedThrough int
}

// Head is a record as it stands.
type Head struct {
	Meta
	change.Document
	Digest string // the newest version's sha
}

// Live reports whether there is a record, and it is neither deleted nor archived.
func (h *Head) Live() bool { return h != nil && !h.Deleted && h.Status != change.Archived }

// RestrictedTo is the author if the record is restricted, and zero if it is open.
func (h *Head) RestrictedTo() id.Account { return restrictedTo(h.Visibility, h.Author) }

func restrictedTo(visibility policy.Visibility, author id.Account) id.Account {
	if visibility == policy.Open {
		return id.Account{}
	}
	return author
}

// Verified reports whether the record is free of the Unverified mark. With Verification off, all are.
func (m *Meta) Verified(org *change.Settings) bool {
	return m.UnverifiedSince == 0 || org.Verification == policy.Off
}

const metaColumns = `r.id, r.path_key, r.version, r.lineage, r.deleted, r.purged, r.author_id, r.salt, r.cancels, r.updated_at,
	r.unverified_since, r.verified_through, r.path, r.kind, r.status, r.visibility`

// ListColumns selects what ListPlaces scans from records r: a Head with no body or fields.
const ListColumns = metaColumns + `, (SELECT sha FROM versions WHERE record_id = r.id AND version = r.version)`

// ListPlaces lists where a row of ListColumns goes.
func ListPlaces(h *Head) []any {
	return []any{
		&h.ID, &h.Key, &h.Version, &h.Lineage, &h.Deleted, &h.Purged, &h.Author, &h.Salt, &h.Cancels, &h.UpdatedAt,
		&h.UnverifiedSince, &h.VerifiedThrough, &h.Path, &h.Kind, &h.Status, &h.Visibility, &h.Digest,
	}
}

func headPlaces(h *Head) []any { return append(ListPlaces(h), &h.Body, (*[]byte)(&h.Fields)) }

const (
	headColumns = metaColumns + `, v.sha, v.body, v.fields`
	headJoin    = ` r JOIN versions v ON v.record_id = r.id AND v.version = r.version`
)

var (
	headByPath = change.NewLookup[string]("text", `SELECT `+headColumns+` FROM (
		SELECT * FROM records WHERE org_id = $1 AND path_key = $2 AND NOT purged
		ORDER BY deleted OR status = 'archived', lineage = 0, updated_at DESC LIMIT 1)`+headJoin)
	headByID = change.NewLookup[id.Record]("uuid", `SELECT `+headColumns+` FROM records`+headJoin+` WHERE r.id = $2 AND r.org_id = $1`)
)

// QueueByPath reads the record that a path names: the live one, or else the last to leave it.
// One whose creation was undone comes last, so that Undo uncovers what was there before.
func QueueByPath(b *pgx.Batch, org id.Org, key change.PathKey, into **Head) {
	headByPath.Queue(b, org, string(key), change.ScanOne(into, headPlaces))
}

// QueueByID reads one record, whatever has become of it.
func QueueByID(b *pgx.Batch, org id.Org, record id.Record, into **Head) {
	headByID.Queue(b, org, record, change.ScanOne(into, headPlaces))
}

// QueueListedByID reads some records without their text.
func QueueListedByID(b *pgx.Batch, org id.Org, records []id.Record, into *[]Head) {
	change.QueueAll(b, into, ListPlaces, `SELECT `+ListColumns+` FROM records r WHERE r.org_id = $1 AND r.id = ANY ($2)`, org, records)
}

// QueueCreditNote reads the credit note that cancels a record, without its text.
func QueueCreditNote(b *pgx.Batch, org id.Org, record id.Record, into **Head) {
	change.QueueOne(b, into, ListPlaces, `SELECT `+ListColumns+` FROM records r WHERE r.cancels = $2 AND r.org_id = $1`, org, record)
}

var approvalsByPath = change.NewLookup[string]("text", `SELECT v.id, v.account_id, a.name, m.role, v.created_at FROM records r
		JOIN approvals v ON v.record_id = r.id AND v.record_version = r.version AND v.proposal_id IS NULL
		JOIN members m ON m.org_id = r.org_id AND m.account_id = v.account_id JOIN accounts a ON a.id = v.account_id
	WHERE r.org_id = $1 AND r.path_key = $2 AND NOT r.deleted AND r.status = 'draft' ORDER BY v.id`)

// QueueApprovals reads the approvals that hold for a draft as it stands, by people who are still members.
// Any later version voids them.
func QueueApprovals(b *pgx.Batch, org id.Org, key change.PathKey, into *[]change.Approval) {
	approvalsByPath.Queue(b, org, string(key),
		change.ScanAll(into, func(a *change.Approval) []any { return []any{&a.ID, &a.By.ID, &a.By.Name, &a.By.Role, &a.At} }))
}
