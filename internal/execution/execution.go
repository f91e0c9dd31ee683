// Package execution holds the carrying out of an applied change somewhere else: a call to an upstream,
// or an outside app's action. One is committed before it starts, starts at most once, and is never retried.
// The database puts each step on the trail, as execution_ and the new state.
package execution

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// State is how far an execution has come.
type State string

// The states.
const (
	Queued    State = "queued"
	Started   State = "started"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Unknown   State = "unknown" // it started, and nobody can say how it ended
	Expired   State = "expired" // nobody claimed it in time
)

// The codes of the conflicts that claiming and reporting can meet.
const (
	CodeAlreadyClaimed  fault.Code = "already-claimed"
	CodeExpired         fault.Code = "expired"
	CodeNotClaimed      fault.Code = "not-claimed"
	CodeAlreadyReported fault.Code = "already-reported"
)

// Outcome is how an execution ended.
type Outcome struct {
	State  State
	Detail string         // a sentence for people and agents
	Result jsontext.Value // what a tool answered
}

// Execution is one applied change being carried out. Its ID is the change's.
type Execution struct {
	ID         id.Event
	Org        id.Org
	Proposal   id.Proposal
	Account    id.Account
	Agent      id.Agent
	Connection id.Connection
	Op         change.Op
	Target     string
	Upstream   id.Upstream
	Input      jsontext.Value // nil once it has ended

	Outcome
	DueAt     time.Time
	StartedAt *time.Time
	EndedAt   *time.Time
}

// An execution reads as expired or unknown the moment that it is, before QueueLapse stores that.
const (
	stateNow = `CASE WHEN e.due_at > clock_timestamp() THEN e.state
		WHEN e.state = 'queued' THEN 'expired' WHEN e.state = 'started' THEN 'unknown' ELSE e.state END`
	columns = `e.id, e.org_id, e.proposal_id, e.account_id, e.agent_id, e.connection_id, e.op, e.target, e.upstream_id, e.input, ` +
		stateNow + `, e.detail, e.result, e.due_at, e.started_at, e.ended_at`
	query = `SELECT ` + columns + ` FROM executions e WHERE `
)

func places(e *Execution) []any {
	return []any{
		&e.ID, &e.Org, &e.Proposal, &e.Account, &e.Agent, &e.Connection, &e.Op, &e.Target, &e.Upstream, (*[]byte)(&e.Input),
		&e.State, &e.Detail, (*[]byte)(&e.Result), &e.DueAt, &e.StartedAt, &e.EndedAt,
	}
}

// QueueGet reads the execution of an applied change.
func QueueGet(b *pgx.Batch, org id.Org, applied id.Event, into **Execution) {
	change.QueueOne(b, into, places, query+`e.id = $2 AND e.org_id = $1`, org, applied)
}

// QueueOfProposal reads the execution of an approved proposal.
func QueueOfProposal(b *pgx.Batch, org id.Org, proposal id.Proposal, into **Execution) {
	change.QueueOne(b, into, places, query+`e.proposal_id = $2 AND e.org_id = $1`, org, proposal)
}

// Open reports whether the execution has yet to end.
func (e *Execution) Open() bool { return e.State == Queued || e.State == Started }

// For returns what the reader may see, or nil. An agent sees only its own, and a viewer only their own agents' results.
func (e *Execution) For(reader *change.Caller) *Execution {
	if e == nil || reader.IsAgent() && e.Agent != reader.Agent.ID {
		return nil
	}
	shown := *e
	if e.Account != reader.Person.ID && !reader.Person.Role.AtLeast(change.Editor) {
		shown.Result = nil
	}
	return &shown
}

// CheckClaim says why the execution cannot be claimed, if it cannot.
func (e *Execution) CheckClaim() error {
	switch e.State {
	case Queued:
		return nil
	case Expired:
		return fault.Conflict(CodeExpired, "This approval expired before it was claimed. Ask again.")
	default:
		return fault.Conflict(CodeAlreadyClaimed, "This approval has been claimed already, and it can be claimed only once.")
	}
}

// CheckEnd says why no outcome can be reported, if none can. A late one replaces unknown.
func (e *Execution) CheckEnd() error {
	switch e.State {
	case Started, Unknown:
		return nil
	case Succeeded, Failed:
		return fault.Conflict(CodeAlreadyReported, "The outcome has been reported already: it %s.", e.State)
	default:
		return fault.Conflict(CodeNotClaimed, "This approval has not been claimed, so it has no outcome.")
	}
}
