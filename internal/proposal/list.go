package proposal

import (
	"cmp"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/postgres"
)

// Filter narrows a listing. Zero fields do not narrow.
type Filter struct {
	State State
	// Decided lists those that no longer wait, the last to be decided first.
	Decided bool
	Agent   id.Agent
	Session string
	Op      change.Op
	Path    change.PathKey // the path that a proposal is about
	// Search holds words that must each start a word of the summary, the session or the agent's note.
	Search string
	// OverBudget keeps those that only a used-up session budget or daily limit held back.
	OverBudget bool
	After      id.Proposal // the last id of the page before
	Limit      int
}

// Check refuses a filter that no proposal could meet, and brings the rest to their stored form.
func (f *Filter) Check() error {
	f.Search, f.Session = strings.TrimSpace(f.Search), strings.TrimSpace(f.Session)
	return cmp.Or(
		change.Settle("state", &f.State, States), change.Settle("op", &f.Op, change.AgentOps),
		change.CheckText("q", f.Search, change.MaxPath), change.CheckText("session", f.Session, change.MaxPath))
}

// Narrows reports whether the filter leaves out any proposal of its state.
func (f Filter) Narrows() bool {
	return f != Filter{State: f.State, Decided: f.Decided, After: f.After, Limit: f.Limit}
}

// plain reports a list that one of the org's indexes holds as it is.
func (f Filter) plain(reader *change.Caller) bool {
	f.OverBudget = false
	return !f.Narrows() && !reader.IsAgent() && (f.State == Pending || f.Decided && f.State == "")
}

// visibleTo is the filter's conditions for one reader, apart from Search and After. An agent reads only its own proposals.
func (f Filter) visibleTo(reader *change.Caller) *postgres.Where {
	where := new(postgres.Where)
	if f.plain(reader) {
		where = postgres.OrgFirst("p.org_id", reader.Org.ID)
	} else {
		where.And("p.org_id = ?", reader.Org.ID)
	}
	switch f.State {
	case "":
	case Pending:
		where.And("p.state = 'pending' AND " + unexpired)
	default:
		where.And("p.state = ?", f.State)
	}
	where.AndIf(f.Decided, "p.state <> 'pending'")
	where.AndIf(f.Session != "", "p.session <> '' AND p.session = ?", f.Session)
	where.AndIf(f.Op != "", "p.op = ?", f.Op)
	// These two rows come last in the order, so where one of them decided, no other held.
	where.AndIf(f.OverBudget, "p.because IN ('session-budget', 'daily-limit')")
	where.AndIf(!f.Agent.IsZero(), "p.agent_id = ?", f.Agent)
	where.AndIf(reader.IsAgent(), "p.agent_id = ?", reader.Agent.ID)
	where.AndIf(f.Path != "", "p.paths[1] = ?", f.Path)
	where.AndIf(!reader.Person.Administers(), change.UnrestrictedSQL("p", "?"), reader.Person.ID, reader.Person.ID)
	return where
}

// QueueList reads proposals without their content: pending ones oldest first, any others newest first.
func QueueList(b *pgx.Batch, reader *change.Caller, f Filter, into *[]Proposal) {
	f.queuePlanning(b, reader)
	sql, args := f.page(reader)
	change.QueueAll(b, into, Places, `SELECT `+Columns+sql, args...)
}

// smallChange is the stored change of proposal p if it may still be acted on and is small enough to come with a list.
const smallChange = `CASE WHEN p.state NOT IN ('approved', 'rejected') AND octet_length(p.change) <= 16384 THEN p.change END`

// QueueListToInspect is QueueList, with the content of each proposal that is small and neither approved nor rejected.
func QueueListToInspect(b *pgx.Batch, reader *change.Caller, f Filter, into *[]Proposal) {
	f.queuePlanning(b, reader)
	sql, args := f.page(reader)
	change.QueueAll(b, into, func(p *Proposal) []any {
		return append(Places(p), &p.Stored, &p.Salt, &p.Quorum.Approvers, &p.Quorum.OtherPerson)
	}, `SELECT `+Columns+`, `+smallChange+`, p.salt, p.approvers, p.other_person`+sql, args...)
}

// Queued is as much of a proposal as its place in the queue depends on.
type Queued struct {
	ID      id.Proposal
	Agent   id.Agent
	Session string
}

// QueueOrder is QueueList for only that.
func QueueOrder(b *pgx.Batch, reader *change.Caller, f Filter, into *[]Queued) {
	f.queuePlanning(b, reader)
	sql, args := f.page(reader)
	change.QueueAll(b, into, func(p *Queued) []any { return []any{&p.ID, &p.Agent, &p.Session} }, `SELECT p.id, p.agent_id, p.session`+sql, args...)
}

// QueueCount counts the proposals that pass a filter, up to its Limit.
func QueueCount(b *pgx.Batch, reader *change.Caller, f Filter, into *int) {
	f.queuePlanning(b, reader)
	sql, args := f.page(reader)
	change.QueueValue(b, into, `SELECT count(*) FROM (SELECT`+sql+`) counted`, args...)
}

// queuePlanning has the rest of the transaction planned for the values at hand:
// a rare agent or op and a common one need different indexes.
func (f Filter) queuePlanning(b *pgx.Batch, reader *change.Caller) {
	if f.Narrows() && !f.plain(reader) && f.Path == "" {
		postgres.QueueFreshPlans(b)
	}
}

// page is the query for the filter's page, from its FROM on.
func (f Filter) page(reader *change.Caller) (sql string, args []any) {
	where := f.visibleTo(reader)
	// The inner SELECTs let every page use one plan.
	beyond, orgOrder, order := "p.id < (SELECT ?::uuid)", "p.org_id DESC, ", "p.id DESC"
	switch {
	case f.State == Pending:
		beyond, orgOrder, order = "p.id > (SELECT ?::uuid)", "p.org_id, ", "p.id"
	case f.Decided:
		beyond, order = "(p.decided_at, p.id) < (SELECT decided_at, id FROM proposals WHERE id = ? AND org_id = $1)", "p.decided_at DESC, p.id DESC"
	}
	where.AndIf(!f.After.IsZero(), beyond, f.After)
	if f.plain(reader) {
		return ` FROM proposals p WHERE ` + where.SQL() + ` ORDER BY ` + orgOrder + order + postgres.Limit(f.Limit), where.Args()
	}
	condition, limit := where.SQL(), where.Arg(f.Limit)
	if f.Search != "" {
		condition = strings.NewReplacer("{where}", condition, "{order}", order, "{limit}", limit,
			"{found}", strings.Replace(startsWords, "?", where.Arg(f.Search), 1)).Replace(searched)
	}
	return ` FROM proposals p WHERE ` + condition + ` ORDER BY ` + order + ` LIMIT ` + limit, where.Args()
}

// startsWords holds if each word of its argument starts one of the proposal's. No word has a character to escape.
const startsWords = `p.words @@ regexp_replace(replace(request_words(?)::text, ' ', ':* & '), '(.)$', '\1:*')::tsquery`

// searched looks for a page of matches near the start, where a common word fills it, and only failing that
// asks the index of words. The planner cannot choose between the two: it takes every prefix for a common one.
const searched = `p.id = ANY (ARRAY(
	WITH near AS MATERIALIZED (
		SELECT id FROM (SELECT id, words FROM proposals p WHERE {where} ORDER BY {order} LIMIT {limit}::bigint + 500) p WHERE {found}),
	far AS MATERIALIZED (
		SELECT id, decided_at FROM proposals p WHERE {where} AND {found} AND (SELECT count(*) FROM near) < {limit})
	SELECT id FROM near UNION (SELECT id FROM far p ORDER BY {order} LIMIT {limit})))`

// QueueLatest reads the ids of the newest pending proposal that a person can see, and of the last to be decided.
func QueueLatest(b *pgx.Batch, reader *change.Caller, pending, decided *id.Proposal) {
	where := Filter{State: Pending}.visibleTo(reader)
	change.QueueValue(b, pending, `SELECT p.id FROM proposals p WHERE `+where.SQL()+` ORDER BY p.org_id DESC, p.id DESC LIMIT 1`, where.Args()...)
	sql, args := Filter{Decided: true, Limit: 1}.page(reader)
	change.QueueValue(b, decided, `SELECT p.id`+sql, args...)
}

// QueueKeptCount counts all of an org's pending proposals, from the count that each agent keeps.
func QueueKeptCount(b *pgx.Batch, org id.Org, into *int) {
	change.QueueValue(b, into, `SELECT coalesce(sum(pending), 0) FROM agents WHERE org_id = $1`, org)
}

// QueueVisible reports whether a proposal passes the filter of every listing for this reader.
func QueueVisible(b *pgx.Batch, reader *change.Caller, proposal id.Proposal, into *bool) {
	where := Filter{}.visibleTo(reader)
	where.And("p.id = ?", proposal)
	change.QueueValue(b, into, `SELECT EXISTS (SELECT FROM proposals p WHERE `+where.SQL()+`)`, where.Args()...)
}
