package agent

import (
	"cmp"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// The actions on the trail.
const (
	ActionAccessChanged change.Action = "connection_access_changed"
	ActionBudgetReset   change.Action = "connection_budget_reset"
	ActionRevoked       change.Action = "connection_revoked"
)

// Access is what Change access can change. What it leaves out stays as it is.
type Access struct {
	Scope            policy.Scope `json:"scope,omitempty" enum:"read,propose,write"`
	Untrusted        *bool        `json:"untrusted,omitzero"`
	SessionAutopilot *bool        `json:"session_autopilot,omitzero" doc:"Whether an OAuth connection may choose autopilot for a call."`
}

// ConnectionPatch is the payload of set_connection. For reset_budget and revoke it only names the connection.
type ConnectionPatch struct {
	Connection id.Connection `json:"connection_id"`
	Access
}

// ConnectionTarget handles set_connection, reset_budget and revoke, which only a person does.
func ConnectionTarget(org id.Org, c *change.Change) (change.Job, error) {
	patch, err := change.PayloadOf[ConnectionPatch](c)
	switch err = cmp.Or(err, change.Settle("scope", &patch.Scope, policy.Scopes)); {
	case err != nil:
		return nil, err
	case c.Op != change.OpSetConnection && patch.Access != Access{}:
		return nil, fault.Invalid("payload", "payload takes only connection_id with op %s.", c.Op)
	}
	return &connectionJob{org: org, op: c.Op, patch: patch}, nil
}

type connectionJob struct {
	org        id.Org
	op         change.Op
	patch      ConnectionPatch
	connection *Connection
	parent     *Connection
}

func (*connectionJob) Locks() change.Locks { return change.Locks{Org: true} }

func (j *connectionJob) Read(b *pgx.Batch) {
	QueueConnection(b, j.org, j.patch.Connection, &j.connection)
	change.QueueOne(b, &j.parent, connectionPlaces,
		connectionQuery+`c.org_id = $1 AND c.id = (SELECT ancestors[cardinality(ancestors)] FROM connections WHERE id = $2)`, j.org, j.patch.Connection)
}

type accessDetail struct {
	Connection id.Connection `json:"connection_id"`
	Before     Access        `json:"before,omitzero"`
	After      Access        `json:"after,omitzero"`
}

func (j *connectionJob) Plan(scene *change.Scene) (change.Plan, error) {
	c := j.connection
	if c == nil || j.op != change.OpRevoke && !c.Active(scene.Now) {
		return change.Plan{}, fault.NotFound("active connection")
	}
	plan := change.Plan{Target: c.Agent.Name, Touches: change.ByPersonOnly(c.Agent.ManagedBy(scene.Person.ID))}
	detail := change.Detail(accessDetail{Connection: c.ID})
	switch j.op {
	case change.OpRevoke:
		plan.Action, plan.Unchanged = ActionRevoked, c.RevokedAt != nil
		plan.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			QueueRevoke(b, c.ID)
			return detail
		}
	case change.OpResetBudget:
		plan.Action = ActionBudgetReset
		plan.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event {
			b.Queue(`UPDATE budgets SET ends_at = '-infinity', used = 0 WHERE id = $1`, c.BudgetID)
			return detail
		}
	default:
		j.planAccess(&plan, scene)
	}
	return plan, nil
}

func (j *connectionJob) planAccess(plan *change.Plan, scene *change.Scene) {
	c := j.connection
	scope := cmp.Or(j.patch.Scope, policy.Scopes.Read(c.Scope))
	untrusted, autopilot := cmp.Or(j.patch.Untrusted, &c.Untrusted), cmp.Or(j.patch.SessionAutopilot, &c.SessionAutopilot)
	plan.Action, plan.RefusedAction = ActionAccessChanged, ActionMintRefused
	plan.Unchanged = scope == c.Scope && *untrusted == c.Untrusted && *autopilot == c.SessionAutopilot
	if *autopilot && !c.SessionAutopilot && !plan.Touches[0].Needs.AtLeast(change.Editor) {
		plan.Touches[0].Needs = change.Editor // nobody allows what they may not do themselves
	}
	switch {
	case *autopilot && c.Kind != change.OAuth:
		plan.Invalid = fault.Invalid("session_autopilot", "session_autopilot is for OAuth connections. A key's posting mode is fixed when it is issued.")
	case j.parent != nil && (policy.Scopes.Looser(scope, j.parent.Scope) || j.parent.Untrusted && !*untrusted):
		plan.Invalid = fault.Invalid("scope", "An agent issued this key, so its scope and trust cannot be wider than those of the connection it came from.")
	case scope != c.Scope:
		plan.Invalid = RefuseScope(&scene.Org, scope)
	}
	plan.Write = func(b *pgx.Batch, _ *change.Stamp) []change.Event {
		b.Queue(`UPDATE connections SET scope = $2, untrusted = $3, session_autopilot = $4 WHERE id = $1`, c.ID, scope, *untrusted, *autopilot)
		// The keys that came from it narrow with it, and never widen with it.
		b.Queue(`UPDATE connections SET
				scope = CASE WHEN $2 = 'read' OR $2 = 'propose' AND scope = 'write' THEN $2 ELSE scope END,
				untrusted = untrusted OR $3, posting_mode = CASE WHEN $4 THEN 'review' ELSE posting_mode END
			WHERE agent_id = $5 AND $1 = ANY (ancestors)`, c.ID, scope, *untrusted, c.SessionAutopilot && !*autopilot, c.Agent.ID)
		return change.Detail(accessDetail{c.ID, Access{c.Scope, &c.Untrusted, &c.SessionAutopilot}, Access{scope, untrusted, autopilot}})
	}
}
