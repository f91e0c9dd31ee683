package access

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

const (
	orgColumns = `clock_timestamp(), o.policy_version, o.name, coalesce(o.agent_writes, ''), o.verification, o.agent_posting,
		o.default_write_mode, o.default_capability, o.session_budget, o.daily_limit, o.pending_limit`

	personQuery = `SELECT ` + orgColumns + `, m.account_id, m.role, a.name
		FROM orgs o JOIN members m ON m.org_id = o.id JOIN accounts a ON a.id = m.account_id WHERE o.id = $1 AND m.account_id = `
	sessionQuery       = personQuery + `$2`
	personalTokenQuery = personQuery + `(SELECT account_id FROM tokens
		WHERE hash = $2 AND org_id = $1 AND connection_id IS NULL AND expires_at > clock_timestamp())`

	agentQuery = `SELECT ` + orgColumns + `, g.account_id, coalesce(m.role, ''),
			g.id, g.name, coalesce(g.write_mode, ''), g.posting, g.administration, g.upstreams, g.own_budget, g.session_budget,
			CASE WHEN g.day = (clock_timestamp() AT TIME ZONE 'UTC')::date THEN g.day_used ELSE 0 END, g.pending,
			c.id, c.kind, c.scope, c.posting_mode, c.untrusted, c.session_autopilot, c.budget_id,
			CASE WHEN b.started_at > clock_timestamp() - interval '1 hour' THEN b.used ELSE 0 END,
			coalesce(c.last_used_at < now() - interval '1 minute', true)
		FROM connections c JOIN agents g ON g.id = c.agent_id JOIN budgets b ON b.id = c.budget_id JOIN orgs o ON o.id = $1
			LEFT JOIN members m ON m.org_id = $1 AND m.account_id = g.account_id
		WHERE g.org_id = o.id AND c.id = `
	connectionQuery = agentQuery + `$2`
	agentTokenQuery = agentQuery + `(SELECT connection_id FROM tokens WHERE hash = $2 AND coalesce(expires_at > clock_timestamp(), true))
		AND c.revoked_at IS NULL AND coalesce(c.expires_at > clock_timestamp(), true)`
)

// Queue reads the caller into view, which Reader.Complete then checks.
func (c Credential) Queue(b *pgx.Batch, view *View) {
	*view = View{Caller: change.Caller{Org: change.Org{ID: c.Org}, Session: c.session}}
	switch {
	case c.agent:
		change.QueueEach(b, func(row pgx.Rows) error {
			err := view.scanAgent(row)
			view.Choice = view.Connection.Choice(c.posting)
			return err
		}, agentTokenQuery, c.Org, c.tokenHash)
	case c.tokenHash != nil:
		change.QueueEach(b, view.scanPerson, personalTokenQuery, c.Org, c.tokenHash)
	default:
		change.QueueEach(b, view.scanPerson, sessionQuery, c.Org, c.account)
	}
}

// QueueConnection reads what holds for a connection now, without authenticating anybody.
// Pass the result to View.As.
func QueueConnection(b *pgx.Batch, org id.Org, connection id.Connection, into *change.Caller) {
	change.QueueEach(b, func(row pgx.Rows) error {
		view := View{Caller: change.Caller{Org: change.Org{ID: org}, Choice: policy.NoChoice}}
		err := view.scanAgent(row)
		*into = view.Caller
		return err
	}, connectionQuery, org, connection)
}

// Exists is a SQL condition, with its argument as $2, that is false for a credential that was never issued in the org $1.
// It keeps a stranger from taking an org's locks; Queue does the real check.
func (c Credential) Exists() (condition string, arg any) {
	if c.tokenHash != nil {
		return `EXISTS (SELECT FROM tokens WHERE hash = $2 AND org_id = $1)`, c.tokenHash
	}
	return `EXISTS (SELECT FROM members WHERE account_id = $2 AND org_id = $1)`, c.account
}

func (v *View) scan(row pgx.Rows, more ...any) error {
	o := &v.Org
	err := row.Scan(append([]any{
		&v.Now, &v.policyVersion, &o.Name, (*string)(&o.AgentWrites), (*string)(&o.Verification), (*string)(&o.AgentPosting),
		(*string)(&o.DefaultWriteMode), (*string)(&o.DefaultCapability), &o.SessionBudget, &o.DailyLimit, &o.PendingLimit,
		&v.Person.ID, (*string)(&v.Person.Role),
	}, more...)...)
	o.AgentWrites = policy.AgentWritesScale.Read(o.AgentWrites)
	o.Verification = policy.VerificationScale.Read(o.Verification)
	o.AgentPosting = policy.Postings.Read(o.AgentPosting)
	o.DefaultWriteMode = policy.WriteModes.Read(o.DefaultWriteMode)
	o.DefaultCapability = policy.Capabilities.Read(o.DefaultCapability)
	return err
}

func (v *View) scanPerson(row pgx.Rows) error { return v.scan(row, &v.Person.Name) }

func (v *View) scanAgent(row pgx.Rows) error {
	a, c := &v.Agent, &v.Connection
	err := v.scan(row,
		&a.ID, &a.Name, (*string)(&a.WriteMode), &a.Posting, &a.Administration, &a.Upstreams, &a.OwnBudget, &a.SessionBudget,
		&a.UsedToday, &a.Pending,
		&c.ID, (*string)(&c.Kind), (*string)(&c.Scope), (*string)(&c.PostingMode), &c.Untrusted, &c.SessionAutopilot, &c.BudgetID,
		&c.BudgetUsed, &v.useIsDue)
	c.Scope = policy.Scopes.Read(c.Scope)
	return err
}

// QueueUse notes that the connection was used, at most once a minute and without waiting for anyone.
func (v *View) QueueUse(b *pgx.Batch) {
	if v.useIsDue {
		b.Queue(`UPDATE connections SET last_used_at = now()
			WHERE id = (SELECT id FROM connections WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)`, v.Connection.ID)
	}
}
