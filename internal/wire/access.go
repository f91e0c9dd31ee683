package wire

import (
	"time"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Switch is the position of Agent writes, and whether the caller may move it either way.
type Switch struct {
	Mode      policy.Switch `json:"mode"`
	CanChange bool          `json:"can_change"`
}

// SwitchFor gives Agent writes as the caller finds it.
func SwitchFor(caller *change.Caller) Switch {
	return Switch{Mode: caller.Org.AgentWrites, CanChange: caller.Person.Administers() && !caller.IsAgent()}
}

// AgentWrites is the switch and what it governs.
type AgentWrites struct {
	Switch
	ActiveWriteConnections int `json:"active_write_connections"`
}

// Connection is one credential of an agent. It never holds the token.
type Connection struct {
	ID               id.Connection         `json:"id"`
	AgentID          id.Agent              `json:"agent_id"`
	Agent            string                `json:"agent"`
	Person           string                `json:"person"`
	Kind             change.ConnectionKind `json:"kind"`
	Scope            policy.Scope          `json:"scope"`
	EffectiveScope   policy.Scope          `json:"effective_scope"`
	WriteMode        policy.WriteMode      `json:"write_mode" doc:"The agent's own, or else the org's default."`
	PostingMode      policy.Posting        `json:"posting_mode"`
	Untrusted        bool                  `json:"untrusted"`
	SessionAutopilot bool                  `json:"session_autopilot"`
	Budget           change.Limit          `json:"session_budget"`
	BudgetUsed       int                   `json:"budget_used"`
	IssuedBy         id.Connection         `json:"issued_by,omitzero" doc:"The connection that an agent issued this key from."`
	CreatedAt        time.Time             `json:"created_at"`
	LastUsedAt       *time.Time            `json:"last_used_at"`
}

// ConnectionOf puts a connection on the wire.
func ConnectionOf(c *agent.Connection, org *change.Settings) Connection {
	out := Connection{
		ID: c.ID, AgentID: c.Agent.ID, Agent: c.Agent.Name, Person: c.Agent.Person.Name, Kind: c.Kind,
		Scope: c.Scope, EffectiveScope: c.Scope.Effective(org.AgentWrites), WriteMode: c.Agent.Mode(org), PostingMode: c.PostingMode,
		Untrusted: c.Untrusted, SessionAutopilot: c.SessionAutopilot, Budget: c.Agent.Budget(org), BudgetUsed: c.BudgetUsed,
		CreatedAt: c.CreatedAt, LastUsedAt: c.LastUsedAt,
	}
	if n := len(c.Ancestors); n > 0 {
		out.IssuedBy = c.Ancestors[n-1]
	}
	return out
}

// Connections is one page of active connections.
type Connections struct {
	AgentWrites Switch       `json:"agent_writes"`
	Connections []Connection `json:"connections"`
	Next        string       `json:"next"`
}

// Agent is an agent's own settings.
type Agent struct {
	ID             id.Agent          `json:"id"`
	Name           string            `json:"name"`
	Person         string            `json:"person"`
	WriteMode      *policy.WriteMode `json:"write_mode" doc:"null follows the org's default."`
	Posting        bool              `json:"posting"`
	Administration bool              `json:"administration"`
	Upstreams      []id.Upstream     `json:"upstreams"`
	Budget         change.Limit      `json:"session_budget" doc:"Its own, or else the org's."`
	OrgBudget      bool              `json:"org_budget"`
	Pending        int               `json:"pending"`
}

// AgentOf puts an agent on the wire.
func AgentOf(a *agent.Agent, org *change.Settings) Agent {
	out := Agent{
		ID: a.ID, Name: a.Name, Person: a.Person.Name, Posting: a.Posting, Administration: a.Administration, Upstreams: a.Upstreams,
		Budget: a.Budget(org), OrgBudget: !a.OwnBudget, Pending: a.Pending,
	}
	if a.WriteMode != "" {
		out.WriteMode = &a.WriteMode
	}
	return out
}
