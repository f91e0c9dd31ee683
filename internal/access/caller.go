package access

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

const (
	orgColumns = `clock_timestamp(), o.policy_version, o.name, coalesce(o.agent_writes, ''), o.verification, o.agent_posting,
		o.default_write_mode, o.default_capability, o.session_budget, o.daily_limit, o.pending_limit`

	personQuery = `SELECT ` + orgColumns + `, m.account_id, m.role, a.name, a.generation
		FROM orgs o JOIN members m ON m.org_id = o.id JOIN accounts a ON a.id = m.account_id WHERE o.id = $1 AND m.account_id = `

	// Every write runs this, and PostgreSQL spends more on setting it up than on running it:
	// each join copies every column again, and each function is looked up. So the times are compared in Go.
	agentQuery = `SELECT ` + orgColumns + `, g.account_id,
			coalesce((SELECT role FROM members WHERE org_id = $1 AND account_id = g.account_id), ''),
			g.id, g.name, coalesce(g.write_mode, ''), g.posting, g.administration, g.upstreams, g.own_budget, g.session_budget,
			g.day, g.day_used, g.pending,
			c.id, c.kind, c.scope, c.posting_mode, c.untrusted, c.session_autopilot, c.budget_id, c.last_used_at, c.expires_at,
			(SELECT used FROM budgets WHERE id = c.budget_id AND ends_at > now())
		FROM connections c JOIN agents g ON g.id = c.agent_id, orgs o WHERE o.id = $1 AND c.org_id = $1 AND c.id = `
)

var (
	personByAccount = change.NewLookup[id.Account]("uuid", personQuery+`$2`)
	personByToken   = change.NewLookup[[]byte]("bytea", personQuery+`(SELECT account_id FROM tokens
		WHERE hash = $2 AND org_id = $1 AND connection_id IS NULL AND expires_at > clock_timestamp())`)
	agentByToken = change.NewLookup[[]byte]("bytea", agentQuery+`(SELECT connection_id FROM tokens
		WHERE hash = $2 AND (expires_at IS NULL OR expires_at > now())) AND c.revoked_at IS NULL`)
	agentByConnection = change.NewLookup[id.Connection]("uuid", agentQuery+`$2`)
)

// Queue reads the caller into view, which Reader.Complete then checks.
func (c Credential) Queue(b *pgx.Batch, view *View) {
	*view = View{Caller: change.Caller{Org: change.Org{ID: c.Org}, Session: c.session}}
	scanPerson := func(row pgx.Rows) error {
		var generation int
		err := view.scan(row, &view.Person.Name, &generation)
		if c.generation != nil && *c.generation != generation {
			view.Person.Role = ""
		}
		return err
	}
	switch {
	case c.agent:
		agentByToken.Queue(b, c.Org, c.tokenHash, func(row pgx.Rows) error {
			expired, err := view.scanAgent(row)
			if expired {
				view.Person.Role = ""
			}
			view.Choice = view.Connection.Choice(c.posting)
			return err
		})
	case c.tokenHash != nil:
		personByToken.Queue(b, c.Org, c.tokenHash, scanPerson)
	default:
		personByAccount.Queue(b, c.Org, c.account, scanPerson)
	}
}

// QueueConnection reads what holds for a connection now, without authenticating anybody.
// Pass the result to View.As.
func QueueConnection(b *pgx.Batch, org id.Org, connection id.Connection, into *change.Caller) {
	agentByConnection.Queue(b, org, connection, func(row pgx.Rows) error {
		view := View{Caller: change.Caller{Org: change.Org{ID: org}, Choice: policy.NoChoice}}
		_, err := view.scanAgent(row)
		*into = view.Caller
		return err
	})
}

// Exists is a SQL condition, with its argument as $2, that is false for a credential that was never issued in the org $1.
// It keeps a stranger from holding an org still; Queue does the real check.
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

func (v *View) scanAgent(row pgx.Rows) (expired bool, err error) {
	a, c := &v.Agent, &v.Connection
	var day pgtype.Date
	var lastUsed, expires pgtype.Timestamptz
	var used pgtype.Int4
	err = v.scan(row,
		&a.ID, &a.Name, (*string)(&a.WriteMode), &a.Posting, &a.Administration, &a.Upstreams, &a.OwnBudget, &a.SessionBudget,
		&day, &a.UsedToday, &a.Pending,
		&c.ID, (*string)(&c.Kind), (*string)(&c.Scope), (*string)(&c.PostingMode), &c.Untrusted, &c.SessionAutopilot, &c.BudgetID,
		&lastUsed, &expires, &used)
	if v.Now.Sub(day.Time) >= 24*time.Hour {
		a.UsedToday = 0
	}
	c.Scope, c.BudgetUsed = policy.Scopes.Read(c.Scope), int(used.Int32)
	v.useIsDue = v.Now.Sub(lastUsed.Time) > time.Minute
	return expires.Valid && !expires.Time.After(v.Now), err
}

// QueueUse notes that the connection was used, at most once a minute and without waiting for anyone.
func (v *View) QueueUse(b *pgx.Batch) {
	if v.useIsDue {
		b.Queue(`UPDATE connections SET last_used_at = now()
			WHERE id = (SELECT id FROM connections WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)`, v.Connection.ID)
	}
}
