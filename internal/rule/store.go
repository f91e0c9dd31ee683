package rule

import (
	"github.com/jackc/pgx/v5"

	"countersign/internal/id"
	"countersign/internal/postgres"
)

// content is the columns that say what a rule does, in the order of (*Rule).values.
const content = `verdict, agent_id, op, effect, kind, path, tool, condition, ends_at, approvers, other_person`

func (r *Rule) values(first ...any) []any {
	return append(first, r.Verdict, r.Agent, r.Op, r.Effect, r.Kind, r.Path, r.Tool, r.When, r.EndsAt, r.Approvers, r.OtherPerson)
}

func (r *Rule) scan(row pgx.CollectableRow, more ...any) error {
	err := row.Scan(append([]any{
		&r.ID, &r.Verdict, &r.Agent, (*string)(&r.Op), &r.Effect, &r.Kind, &r.Path, &r.Tool, &r.When, &r.EndsAt, &r.Approvers, &r.OtherPerson,
	}, more...)...)
	if r.EndsAt != nil {
		*r.EndsAt = r.EndsAt.UTC()
	}
	return err
}

func queueAll(b *pgx.Batch, org id.Org, use func([]Rule)) {
	b.Queue(`SELECT id, `+content+` FROM rules WHERE org_id = $1 ORDER BY id`, org).Query(func(rows pgx.Rows) error {
		rules, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Rule, err error) {
			err = r.scan(row)
			return r, err
		})
		use(rules)
		return err
	})
}

// Queue reads the org's rules, ready to match.
func Queue(b *pgx.Batch, org id.Org, into *Set) {
	queueAll(b, org, func(rules []Rule) { *into = *Compile(rules) })
}

// QueueAll reads the org's rules as they are stored, oldest first.
func QueueAll(b *pgx.Batch, org id.Org, into *[]Rule) {
	queueAll(b, org, func(rules []Rule) { *into = rules })
}

// Listed is a rule as people see it.
type Listed struct {
	Rule
	AgentName string `json:"agent,omitempty"`
	Says      string `json:"says" doc:"The rule in plain words."`
}

const selectListed = `SELECT id, ` + content + `, coalesce((SELECT name FROM agents WHERE agents.id = agent_id), '')
	FROM rules WHERE org_id = $1`

func scanListed(row pgx.CollectableRow) (l Listed, err error) {
	err = l.scan(row, &l.AgentName)
	l.Says = l.Sentence(l.AgentName)
	return l, err
}

// QueueByID reads those of the given rules that the org still has, oldest first.
func QueueByID(b *pgx.Batch, org id.Org, ids []id.Rule, into *[]Listed) {
	b.Queue(selectListed+` AND id = ANY ($2) ORDER BY id`, org, ids).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, scanListed)
		return err
	})
}

// shownToAgents holds for a rule that cannot tell agents the name of a folder that is hidden from them:
// it has no path and no condition, or its org hides no folder.
const shownToAgents = `(path = '' AND condition = '' OR NOT EXISTS (
	SELECT FROM (SELECT capability FROM folders WHERE org_id = $1 UNION ALL SELECT default_capability FROM orgs WHERE id = $1) f
	WHERE capability NOT IN ('read', 'propose', 'write')))`

// MaxPage is the most rules on one page, and the number when a Query names none.
const MaxPage = 200

// Query picks a page of rules.
type Query struct {
	ID      id.Rule  // only this rule
	Agent   id.Agent // only this agent's own rules
	OrgWide bool     // with Agent: also those for the whole org
	ByAgent bool     // an agent is reading: leave out what could name a hidden folder
	After   id.Rule  // the Next of the page before
	Limit   int
}

// Page is some of an org's rules, newest first.
type Page struct {
	Items []Listed `json:"items"`
	Next  id.Rule  `json:"next,omitzero"`
}

// QueuePage reads one page of the org's rules.
func QueuePage(b *pgx.Batch, org id.Org, q Query, into *Page) {
	if q.Limit <= 0 || q.Limit > MaxPage {
		q.Limit = MaxPage
	}
	var where postgres.Where
	where.And("org_id = ?", org)
	where.AndIf(!q.ID.IsZero(), "id = ?", q.ID)
	where.AndIf(!q.Agent.IsZero(), "agent_id = ? OR ? AND agent_id IS NULL", q.Agent, q.OrgWide)
	where.AndIf(q.ByAgent, shownToAgents)
	where.AndIf(!q.After.IsZero(), "id < ?", q.After)
	sql := selectListed + ` AND ` + where.SQL() + ` ORDER BY id DESC LIMIT ` + where.Arg(q.Limit+1)
	b.Queue(sql, where.Args()...).Query(func(rows pgx.Rows) error {
		items, err := pgx.CollectRows(rows, scanListed)
		if *into = (Page{Items: items}); len(items) > q.Limit {
			*into = Page{Items: items[:q.Limit], Next: items[q.Limit-1].ID}
		}
		return err
	})
}

// QueueID finds the stored rule that says the same as r, which has passed Check. It gives the zero id if there is none.
// An org has no two such rules, so this is how a door learns the id of one that it has just saved.
func QueueID(b *pgx.Batch, org id.Org, r *Rule, into *id.Rule) {
	b.Queue(`SELECT (SELECT id FROM rules WHERE org_id = $1 AND verdict = $2 AND agent_id IS NOT DISTINCT FROM $3
		AND (op, effect, kind, path, tool, condition) = ($4, $5, $6, $7, $8, $9) AND ends_at IS NOT DISTINCT FROM $10
		AND approvers = $11 AND other_person = $12 ORDER BY id LIMIT 1)`,
		r.values(org)...).QueryRow(func(row pgx.Row) error { return row.Scan(into) })
}

func queueSave(b *pgx.Batch, org id.Org, r *Rule) {
	const values = `$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13`
	b.Queue(`INSERT INTO rules (org_id, id, `+content+`) VALUES ($1, $2, `+values+`)
		ON CONFLICT (org_id, id) DO UPDATE SET (`+content+`) = (`+values+`)`, r.values(org, r.ID)...)
}
