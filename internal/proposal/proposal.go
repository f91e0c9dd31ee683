// Package proposal holds changes that wait for a person, and the approvals that they get.
package proposal

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// State is where a proposal is in its life.
type State string

// The states.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
)

// States lists every state.
var States = []State{Pending, Approved, Rejected, Withdrawn, Expired}

// The actions on the trail.
const (
	ActionApproved  change.Action = "proposal_approved"
	ActionEdited    change.Action = "proposal_edited"
	ActionRejected  change.Action = "proposal_rejected"
	ActionWithdrawn change.Action = "proposal_withdrawn"
)

// Channel is where Postgres announces the id of each proposal that stops being pending.
const Channel = "proposal_changed"

// Proposal is a change that waits, or waited.
type Proposal struct {
	ID         id.Proposal
	Agent      id.Agent
	AgentName  string
	Connection id.Connection
	Account    id.Account // the person that the agent acts for
	PersonName string
	Session    string
	Choice     policy.Choice

	Op        change.Op
	Target    string
	Summary   string
	Because   policy.Because
	Holds     []policy.Because
	AgentNote string
	CreatedAt time.Time
	ExpiresAt *time.Time

	Reach
	// Quorum is what the change needed before a reviewer edited it. It is read only with the content.
	Quorum Quorum

	Outcome
	DeciderName string
	DecidedAt   *time.Time

	// Content is left out of most lists, and is nil after a purge.
	Content
}

// Reach is what a proposal touches, its own path and record first. It decides who may read it and which purge erases it.
type Reach struct {
	Paths        []change.PathKey
	Records      []id.Record
	RestrictedTo id.Account
}

// Quorum is whose approvals Ask rules require.
type Quorum struct {
	Approvers   int
	OtherPerson bool
}

// Outcome is how a proposal was settled.
type Outcome struct {
	State     State
	Note      string // the reviewer's, or why it was withdrawn
	Digest    string // the digest that was decided on
	Edited    bool
	Change    id.Event
	SHA       string
	DecidedBy id.Account
}

// Content is the part of a proposal that purge erases.
type Content struct {
	Stored   []byte // the change, as JSON
	Original []byte // the agent's own change, if a reviewer edited it
	Salt     []byte
	Preview  []byte // as JSON, once approved or rejected
}

// DigestOn covers the stored change and its target's present version.
func (c *Content) DigestOn(base string) string {
	return change.Digest(string(c.Salt), string(c.Stored), base)
}

// Lock is the name under which a proposal is locked.
func Lock(proposal id.Proposal) string { return "\x00proposal" + string(proposal[:]) }

// unexpired is the condition under which a pending proposal may still be decided.
const unexpired = `coalesce(p.expires_at > clock_timestamp(), true)`

// Columns selects what Places scans, from proposals p. A proposal reads as expired the moment that it is.
const Columns = `p.id, p.agent_id, (SELECT name FROM agents WHERE id = p.agent_id), p.connection_id,
	p.account_id, (SELECT name FROM accounts WHERE id = p.account_id), p.session, p.choice,
	p.op, p.target, p.summary, p.paths, p.records, p.restricted_to, p.because, p.holds, p.agent_note, p.created_at, p.expires_at,
	CASE WHEN p.state <> 'pending' OR ` + unexpired + ` THEN p.state ELSE 'expired' END,
	p.note, p.digest, p.edited, p.change_id, p.sha, p.decided_by,
	coalesce((SELECT name FROM accounts WHERE id = p.decided_by), ''), p.decided_at`

// Places lists where a row of Columns goes.
func Places(p *Proposal) []any {
	return []any{
		&p.ID, &p.Agent, &p.AgentName, &p.Connection, &p.Account, &p.PersonName, &p.Session, &p.Choice,
		&p.Op, &p.Target, &p.Summary, &p.Paths, &p.Records, &p.RestrictedTo, &p.Because, &p.Holds, &p.AgentNote, &p.CreatedAt, &p.ExpiresAt,
		&p.State, &p.Note, &p.Digest, &p.Edited, &p.Change, &p.SHA, &p.DecidedBy, &p.DeciderName, &p.DecidedAt,
	}
}

const contentColumns = `, p.change, p.original, p.salt, p.preview, p.approvers, p.other_person`

func placesWithContent(p *Proposal) []any {
	return append(Places(p), &p.Stored, &p.Original, &p.Salt, &p.Preview, &p.Quorum.Approvers, &p.Quorum.OtherPerson)
}

var byID = change.NewLookup[id.Proposal]("uuid", `SELECT `+Columns+contentColumns+` FROM proposals p WHERE p.id = $2 AND p.org_id = $1`)

// QueueGet reads one proposal with its content.
func QueueGet(b *pgx.Batch, org id.Org, proposal id.Proposal, into **Proposal) {
	byID.Queue(b, org, proposal, change.ScanOne(into, placesWithContent))
}

// QueueGetVisible reads, with their content and in the order given, those of some proposals that the reader may see.
func QueueGetVisible(b *pgx.Batch, reader *change.Caller, proposals []id.Proposal, into *[]Proposal) {
	where := Filter{}.visibleTo(reader)
	sql := `SELECT ` + Columns + contentColumns + ` FROM unnest((SELECT ` + where.Arg(proposals) + `::uuid[])) WITH ORDINALITY named (id, place),
		LATERAL (SELECT * FROM proposals WHERE id = named.id OFFSET 0) p WHERE ` + where.SQL() + ` ORDER BY place`
	change.QueueAll(b, into, placesWithContent, sql, where.Args()...)
}
