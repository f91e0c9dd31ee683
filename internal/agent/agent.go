// Package agent holds agents, their connections and their counters.
package agent

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// Agent is an agent and the person that it acts for.
type Agent struct {
	change.Agent
	// Person has no role if they have left the org.
	Person change.Person
}

// ManagedBy is the least role with which a person may manage the agent: any for its own person.
func (a *Agent) ManagedBy(person id.Account) change.Role {
	if a.Person.ID == person {
		return change.Viewer
	}
	return change.Admin
}

const (
	agentColumns = `g.id, g.name, coalesce(g.write_mode, ''), g.posting, g.administration, g.upstreams, g.own_budget, g.session_budget,
		CASE WHEN g.day = (now() AT TIME ZONE 'UTC')::date THEN g.day_used ELSE 0 END, g.pending, g.account_id,
		(SELECT name FROM accounts WHERE id = g.account_id),
		coalesce((SELECT role FROM members WHERE org_id = g.org_id AND account_id = g.account_id), '')`
	agentQuery = `SELECT ` + agentColumns + ` FROM agents g WHERE `
)

func agentPlaces(a *Agent) []any {
	return []any{
		&a.ID, &a.Name, &a.WriteMode, &a.Posting, &a.Administration, &a.Upstreams, &a.OwnBudget, &a.SessionBudget,
		&a.UsedToday, &a.Pending, &a.Person.ID, &a.Person.Name, &a.Person.Role,
	}
}

// QueueGet reads one agent.
func QueueGet(b *pgx.Batch, org id.Org, agent id.Agent, into **Agent) {
	change.QueueOne(b, into, agentPlaces, agentQuery+`g.org_id = $1 AND g.id = $2`, org, agent)
}

// QueueByName reads a person's agent of this name, whatever its case.
func QueueByName(b *pgx.Batch, org id.Org, person id.Account, name string, into **Agent) {
	change.QueueOne(b, into, agentPlaces, agentQuery+`g.org_id = $1 AND g.account_id = $2 AND g.name_key = $3`, org, person, change.Fold(name))
}

// QueueList reads a page of agents by name. after is the last agent of the page before, if any.
func QueueList(b *pgx.Batch, org id.Org, after id.Agent, limit int, into *[]Agent) {
	var where postgres.Where
	where.And("g.org_id = ?", org)
	where.AndIf(!after.IsZero(), "(g.name_key, g.account_id) > (SELECT name_key, account_id FROM agents WHERE id = ? AND org_id = $1)", after)
	sql := agentQuery + where.SQL() + ` ORDER BY g.name_key, g.account_id LIMIT ` + where.Arg(limit)
	change.QueueAll(b, into, agentPlaces, sql, where.Args()...)
}

// QueueChoices reads the first agents by name, and the chosen one wherever it comes, with only their ids and names and their people's names.
func QueueChoices(b *pgx.Batch, org id.Org, chosen id.Agent, limit int, into *[]Agent) {
	const columns = `SELECT id, name, name_key, account_id FROM agents WHERE org_id = $1`
	change.QueueAll(b, into, func(a *Agent) []any { return []any{&a.ID, &a.Name, &a.Person.Name} },
		`WITH first AS (`+columns+` ORDER BY name_key, account_id`+postgres.Limit(limit)+`)
		SELECT id, name, (SELECT name FROM accounts WHERE id = account_id)
		FROM (TABLE first UNION ALL `+columns+` AND id = $2 AND id NOT IN (SELECT id FROM first)) g`, org, chosen)
}

// QueueCreate stores a new agent with the default capabilities.
func QueueCreate(b *pgx.Batch, org id.Org, agent id.Agent, person id.Account, name string) {
	b.Queue(`INSERT INTO agents (id, org_id, account_id, name, name_key) VALUES ($1, $2, $3, $4, $5)`, agent, org, person, name, change.Fold(name))
}

// QueueWriteMode sets an agent's write mode. The caller holds the org's lock exclusively.
func QueueWriteMode(b *pgx.Batch, agent id.Agent, mode policy.WriteMode) {
	b.Queue(`UPDATE agents SET write_mode = nullif($2, '') WHERE id = $1`, agent, mode)
}

// QueueDirectWrite counts one direct write against each limit that is set. A counter is locked only
// from here to the commit, and one that was used up since it was read fails the transaction as a lost race.
func QueueDirectWrite(b *pgx.Batch, caller *change.Caller) {
	if limit := caller.Org.DailyLimit; limit != nil {
		b.Queue(`UPDATE agents SET day = greatest(day, $2), day_used = CASE
			WHEN day IS NULL OR day < $2 THEN 1 WHEN day_used < $3 THEN day_used + 1 ELSE lost_race() END WHERE id = $1`,
			caller.Agent.ID, caller.Now.UTC(), *limit)
	}
	if limit := caller.Agent.Budget(&caller.Org.Settings); limit != nil {
		b.Queue(postgres.Fusable+`UPDATE budgets SET
			used = CASE WHEN ends_at <= $2 THEN 1 WHEN used < $4 THEN used + 1 ELSE lost_race() END,
			ends_at = CASE WHEN ends_at <= $2 THEN $3 ELSE ends_at END WHERE id = $1`,
			caller.Connection.BudgetID, caller.Now, caller.Now.Add(time.Hour), *limit)
	}
}
