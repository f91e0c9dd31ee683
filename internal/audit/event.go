// Package audit is the trail: who did what, and on which facts it was decided. It holds no content.
package audit

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// The actions of events that no target names.
const (
	ChangeApplied  change.Action = "change_applied"
	ChangeProposed change.Action = "change_proposed"
	ChangeRefused  change.Action = "change_refused"
)

// Event is one entry on the trail.
type Event struct {
	ID         id.Event
	At         time.Time
	Action     change.Action
	Account    id.Account // the person, or the person that the agent acts for
	Agent      id.Agent
	Connection id.Connection
	Session    string

	Op           change.Op
	Target       string
	Proposal     id.Proposal
	RestrictedTo id.Account
	Records      []id.Record
	Detail       jsontext.Value

	// These are set on the event of a decision.
	Outcome policy.Outcome
	Because policy.Because
	Rules   []id.Rule // the rules that matched
	// Touched has an element for each thing that the change touched. Only a decision's carry Facts.
	Touched []Touched
}

// Touched is one touched thing and the facts that it was decided on.
type Touched struct {
	change.Subject
	Facts policy.Facts
}

// By starts an event with the caller as its actor.
func By(caller *change.Caller, action change.Action) Event {
	return Event{
		Action: action, Account: caller.Person.ID,
		Agent: caller.Agent.ID, Connection: caller.Connection.ID, Session: caller.Session,
	}
}

// Queue appends an event to an org's trail.
func Queue(b *pgx.Batch, org id.Org, e *Event) {
	stored := pack(e.Touched, e.Outcome != "")
	b.Queue(postgres.Fusable+`INSERT INTO events (org_id, id, at, action, account_id, agent_id, connection_id, session, op, target,
			proposal_id, outcome, because, restricted_to, records, paths, kinds, facts, tool, rules, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)`,
		org, e.ID, e.At, string(e.Action), e.Account, e.Agent, e.Connection, e.Session, string(e.Op), e.Target,
		e.Proposal, string(e.Outcome), string(e.Because), e.RestrictedTo, e.Records,
		stored.Paths, stored.Kinds, stored.Facts, stored.Tool, e.Rules, []byte(e.Detail))
}

// Refusal is the detail of an event that records a refused attempt.
func Refusal(err error) jsontext.Value {
	var detail struct {
		Code    fault.Code `json:"code"`
		Message string     `json:"message"`
	}
	if refusal, ok := fault.As(err); ok {
		detail.Code, detail.Message = refusal.Code, refusal.Message
	}
	return change.Encode(detail)
}
