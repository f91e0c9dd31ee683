package change

import (
	"time"

	"countersign/internal/id"
	"countersign/internal/policy"
)

// Role is what a member may do in an org.
type Role string

// The roles. Someone who is not a member has none of them.
const (
	Viewer Role = "viewer"
	Editor Role = "editor"
	Admin  Role = "admin"
	Owner  Role = "owner"
)

// Roles lists the roles, least first. An unknown stored role reads as viewer.
var Roles = policy.Scale[Role]{Viewer, Editor, Admin, Owner}

// AtLeast reports whether a member with this role has the other's rights. Needing no role at all reads as needing owner.
func (r Role) AtLeast(needed Role) bool {
	if needed == "" {
		needed = Owner
	}
	return r != "" && !Roles.Looser(needed, r)
}

// Person is a member of the org.
type Person struct {
	ID   id.Account
	Name string
	Role Role
}

// Administers reports whether the person is an owner or an admin.
func (p Person) Administers() bool { return p.Role.AtLeast(Admin) }

// MaySee reports whether the person may read what is restricted to the given author. With no author, it is open.
func (p Person) MaySee(restrictedTo id.Account) bool {
	return p.Role != "" && (restrictedTo.IsZero() || restrictedTo == p.ID || p.Administers())
}

// Settings are an org's choices.
type Settings struct {
	AgentWrites       policy.Switch     `json:"agent_writes"`
	Verification      policy.Switch     `json:"verification"`
	AgentPosting      policy.Posting    `json:"agent_posting"`
	DefaultWriteMode  policy.WriteMode  `json:"default_write_mode"`
	DefaultCapability policy.Capability `json:"default_capability"`
	SessionBudget     Limit             `json:"session_budget"`
	DailyLimit        Limit             `json:"daily_limit"`
	PendingLimit      Limit             `json:"pending_limit"`
}

// Org is the tenant that a caller acts in.
type Org struct {
	ID   id.Org
	Name string
	Settings
}

// Agent is a named program that acts for one person.
type Agent struct {
	ID             id.Agent
	Name           string
	WriteMode      policy.WriteMode // empty follows the org's default
	Posting        bool
	Administration bool
	Upstreams      []id.Upstream
	OwnBudget      bool // whether SessionBudget replaces the org's
	SessionBudget  Limit
	UsedToday      int
	Pending        int
}

// Budget is the session budget of the agent's connections.
func (a *Agent) Budget(org *Settings) Limit {
	if a.OwnBudget {
		return a.SessionBudget
	}
	return org.SessionBudget
}

// Mode is the write mode that holds for the agent.
func (a *Agent) Mode(org *Settings) policy.WriteMode {
	if a.WriteMode == "" {
		return org.DefaultWriteMode
	}
	return policy.WriteModes.Read(a.WriteMode)
}

// ConnectionKind says how a connection was made.
type ConnectionKind string

// The kinds of connection.
const (
	Key   ConnectionKind = "key"
	OAuth ConnectionKind = "oauth"
)

// Connection is one credential of an agent.
type Connection struct {
	ID               id.Connection
	Kind             ConnectionKind
	Scope            policy.Scope
	PostingMode      policy.Posting
	Untrusted        bool
	SessionAutopilot bool
	BudgetID         id.Connection // the connection whose budget it draws on
	BudgetUsed       int
}

// Choice is the posting mode that a call with this X-Agent-Posting header chooses.
func (c *Connection) Choice(header policy.Choice) policy.Choice {
	switch {
	case c.Kind != OAuth && c.PostingMode == policy.PostingAutopilot:
		return policy.ChoseAutopilot
	case c.Kind == OAuth && (header == policy.ChoseReview || header == policy.ChoseAutopilot && c.SessionAutopilot):
		return header
	}
	return policy.NoChoice
}

// Caller is who is acting and what holds for them, read in one statement for each request.
type Caller struct {
	Org    Org
	Person Person // the one acting, or the one that the agent acts for
	// These are zero when a person acts as themselves.
	Agent      Agent
	Connection Connection
	Choice     policy.Choice
	Session    string // a label for the trail

	Now time.Time // the database's clock
}

// IsAgent reports whether an agent is acting.
func (c *Caller) IsAgent() bool { return !c.Agent.ID.IsZero() }
