package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Event is one entry on the trail.
type Event struct {
	ID         id.Event         `json:"id" doc:"For an applied change, this is its change_id."`
	At         time.Time        `json:"at"`
	Action     change.Action    `json:"action"`
	Actor      Actor            `json:"actor"`
	Op         change.Op        `json:"op,omitempty"`
	Target     string           `json:"target"`
	ProposalID id.Proposal      `json:"proposal_id,omitzero"`
	Outcome    policy.Outcome   `json:"outcome,omitempty"`
	Because    policy.Because   `json:"because,omitempty"`
	Also       []policy.Because `json:"also,omitempty" doc:"Every other code that held."`
	Detail     jsontext.Value   `json:"detail"`
}

// Actor is a person, or an agent and the person that it acts for.
type Actor struct {
	AccountID    id.Account    `json:"account_id,omitzero"`
	Person       string        `json:"person"`
	AgentID      id.Agent      `json:"agent_id,omitzero"`
	Agent        string        `json:"agent,omitempty"`
	ConnectionID id.Connection `json:"connection_id,omitzero"`
	Session      string        `json:"session,omitempty"`
}

// EventOf puts an event on the wire.
func EventOf(e *audit.Entry) Event {
	out := Event{
		ID: e.ID, At: e.At, Action: e.Action, Op: e.Op, Target: e.Target, ProposalID: e.Proposal, Outcome: e.Outcome, Because: e.Because, Detail: e.Detail,
		Actor: Actor{AccountID: e.Account, Person: e.PersonName, AgentID: e.Agent, Agent: e.AgentName, ConnectionID: e.Connection, Session: e.Session},
	}
	if holds := e.Holds(); len(holds) > 1 {
		out.Also = holds[1:]
	}
	if out.Detail == nil {
		out.Detail = jsontext.Value("{}")
	}
	return out
}
