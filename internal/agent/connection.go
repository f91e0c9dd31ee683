package agent

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// The actions on the trail.
const (
	ActionMinted      change.Action = "connection_minted"
	ActionMintRefused change.Action = "connection_mint_refused"
)

// Connection is a connection with its agent.
type Connection struct {
	change.Connection
	Agent Agent
	// Ancestors are the connections that a key issued by an agent came from, oldest first.
	Ancestors  []id.Connection
	CreatedAt  time.Time
	LastUsedAt *time.Time // to the minute
	ExpiresAt  *time.Time
	RevokedAt  *time.Time
}

// Active reports whether the connection works at this time.
func (c *Connection) Active(now time.Time) bool {
	return c.RevokedAt == nil && (c.ExpiresAt == nil || c.ExpiresAt.After(now))
}

// RefuseScope is the one check, and the one sentence, for every way of granting a scope.
func RefuseScope(org *change.Org, scope policy.Scope) error {
	if scope.Effective(org.AgentWrites) == scope {
		return nil
	}
	return fault.Forbidden(fault.Code(policy.BecauseAgentWritesOff),
		"Agent writes is off for %s, so a connection cannot be given %s. An owner or admin can turn it on in Settings.",
		org.Name, policy.ScopeWrite.Label()).On("scope")
}

const connectionQuery = `SELECT c.id, c.kind, c.scope, c.posting_mode, c.untrusted, c.session_autopilot, c.budget_id,
		(SELECT CASE WHEN ends_at > now() THEN used ELSE 0 END FROM budgets WHERE id = c.budget_id),
		c.ancestors, c.created_at, c.last_used_at, c.expires_at, c.revoked_at, ` + agentColumns + `
	FROM connections c JOIN agents g ON g.id = c.agent_id WHERE `

func connectionPlaces(c *Connection) []any {
	return append([]any{
		&c.ID, &c.Kind, &c.Scope, &c.PostingMode, &c.Untrusted, &c.SessionAutopilot, &c.BudgetID, &c.BudgetUsed,
		&c.Ancestors, &c.CreatedAt, &c.LastUsedAt, &c.ExpiresAt, &c.RevokedAt,
	}, agentPlaces(&c.Agent)...)
}

// QueueConnection reads one connection, active or not.
func QueueConnection(b *pgx.Batch, org id.Org, connection id.Connection, into **Connection) {
	change.QueueOne(b, into, connectionPlaces, connectionQuery+`c.org_id = $1 AND c.id = $2`, org, connection)
}

// Filter narrows a listing of connections. Zero fields do not narrow.
type Filter struct {
	Agent   id.Agent
	Person  id.Account
	Scope   policy.Scope
	Revoked bool          // list those that were revoked or have expired, in place of the active ones
	Before  id.Connection // the last id of the page before
	Limit   int
}

// QueueConnections reads connections, newest first. An owner or admin sees all, another member their own, and an agent its own.
func QueueConnections(b *pgx.Batch, reader *change.Caller, f Filter, into *[]Connection) {
	where := postgres.OrgFirst("c.org_id", reader.Org.ID)
	where.AndIf(!f.Revoked, "c.revoked_at IS NULL AND coalesce(c.expires_at > now(), true)")
	where.AndIf(f.Revoked, "c.revoked_at IS NOT NULL OR c.expires_at <= now()")
	where.AndIf(!f.Agent.IsZero(), "c.agent_id = ?", f.Agent)
	where.AndIf(!f.Person.IsZero(), "g.account_id = ?", f.Person)
	where.AndIf(f.Scope != "", "c.scope = ?", f.Scope)
	where.AndIf(!f.Before.IsZero(), "c.id < ?", f.Before)
	where.AndIf(!reader.Person.Administers(), "g.account_id = ?", reader.Person.ID)
	where.AndIf(reader.IsAgent(), "c.agent_id = ?", reader.Agent.ID)
	sql := connectionQuery + where.SQL() + ` ORDER BY c.org_id DESC, c.id DESC` + postgres.Limit(f.Limit)
	change.QueueAll(b, into, connectionPlaces, sql, where.Args()...)
}

// QueueConnect stores a new connection. One that draws on its own budget gets a fresh one.
func QueueConnect(b *pgx.Batch, org id.Org, c *Connection) {
	b.Queue(`INSERT INTO connections (id, org_id, agent_id, kind, ancestors, budget_id, scope, posting_mode, untrusted, expires_at)
		VALUES ($1, $2, $3, $4, coalesce($5::uuid[], '{}'), $6, $7, $8, $9, $10)`,
		c.ID, org, c.Agent.ID, c.Kind, c.Ancestors, c.BudgetID, c.Scope, c.PostingMode, c.Untrusted, c.ExpiresAt)
	if c.BudgetID == c.ID {
		b.Queue(`INSERT INTO budgets (id, org_id) VALUES ($1, $2)`, c.ID, org)
	}
}

// family selects the ids of the connection $1 and of every key that came from it.
const family = `SELECT id FROM connections
	WHERE agent_id = (SELECT agent_id FROM connections WHERE id = $1) AND (id = $1 OR $1 = ANY (ancestors))`

// QueueFamily reads the ids of a connection and of every key that came from it.
func QueueFamily(b *pgx.Batch, connection id.Connection, into *[]id.Connection) {
	change.QueueValue(b, into, `SELECT ARRAY(`+family+`)`, connection)
}

// QueueRevoke ends a connection and every key that came from it. The caller holds the org's lock exclusively.
func QueueRevoke(b *pgx.Batch, connection id.Connection) {
	b.Queue(`SELECT revoke_connections(ARRAY(`+family+`))`, connection)
}

// QueueIssuedCount counts the keys that an agent issued for itself and that are not revoked.
func QueueIssuedCount(b *pgx.Batch, agent id.Agent, into *int) {
	change.QueueValue(b, into, `SELECT count(*) FROM connections WHERE agent_id = $1 AND ancestors <> '{}' AND revoked_at IS NULL`, agent)
}
