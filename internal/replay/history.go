package replay

import (
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres"
)

// pageSize bounds a replay's memory, and how long it holds a connection.
const pageSize = 20_000

// past is one decision about an agent's change, or a person's reset of a budget.
type past struct {
	id         id.Event
	at         time.Time
	agent      id.Agent // zero for a reset
	connection connection
	outcome    policy.Outcome
	proposal   id.Proposal
	rules      []id.Rule
	touched    []audit.Touched
}

// repeats reports a second decision on a Request: its approval, or its agent asking again.
// A Request is made in the same instant as the event of its first.
func (p *past) repeats() bool {
	return !p.proposal.IsZero() && p.proposal.Compare(id.Floor[id.Proposal](p.at.Add(-10*time.Microsecond))) < 0
}

type connection struct {
	scope  policy.Scope
	budget id.Connection
}

// history reads an org's past in pages, oldest first.
type history struct {
	view        *access.View
	only        id.Agent
	after       id.Event
	connections map[id.Connection]connection
}

func (h *history) queueConnections(b *pgx.Batch, since time.Time) {
	h.connections = map[id.Connection]connection{}
	change.QueueEach(b, func(row pgx.Rows) error {
		var connectionID id.Connection
		var c connection
		err := row.Scan(&connectionID, &c.scope, &c.budget)
		h.connections[connectionID] = c
		return err
	}, `SELECT id, scope, budget_id FROM connections WHERE org_id = $1 AND coalesce(revoked_at >= $2, true)`, h.view.Org.ID, since)
}

// queuePage hands over the next page's decisions, one at a time in the same place, and says whether it was full.
func (h *history) queuePage(b *pgx.Batch, use func(*past), full *bool) {
	var where postgres.Where
	where.And("e.org_id = ? AND e.id > ? AND e.id < ?", h.view.Org.ID, h.after, id.Floor[id.Event](h.view.Now))
	if h.only.IsZero() {
		where.And("e.agent_id IS NOT NULL AND e.outcome <> '' OR e.action = ?", agent.ActionBudgetReset)
	} else {
		where.And("e.agent_id = ? AND e.outcome <> '' OR e.action = ?", h.only, agent.ActionBudgetReset)
	}
	audit.HideRestricted(&where, h.view.Person)
	// Most changes touch one thing, and a lone value is far cheaper to read than an array.
	sql := `SELECT id, at, agent_id, CASE WHEN agent_id IS NULL THEN (detail->>'connection_id')::uuid ELSE connection_id END,
			outcome, proposal_id, op, tool, rules, coalesce(paths[1], ''), coalesce(kinds[1], ''), coalesce(facts[1], 0),
			CASE WHEN cardinality(facts) > 1 THEN json_build_object('Paths', paths, 'Kinds', kinds, 'Facts', facts, 'Tool', tool) END
		FROM events e WHERE ` + where.SQL() + ` ORDER BY id LIMIT ` + where.Arg(pageSize)
	postgres.QueueIndexOrder(b) // whatever the statistics say, a page must not sort all that follows it
	b.Queue(sql, where.Args()...).Query(func(rows pgx.Rows) error {
		var p past
		var connectionID id.Connection
		var op change.Op
		var several *audit.Stored
		one := audit.Stored{Paths: []string{""}, Kinds: []string{""}, Facts: []int64{0}}
		read, err := pgx.ForEachRow(rows, []any{
			&p.id, &p.at, &p.agent, &connectionID, (*string)(&p.outcome), &p.proposal, (*string)(&op), &one.Tool, &p.rules,
			&one.Paths[0], &one.Kinds[0], &one.Facts[0], &several,
		}, func() error {
			stored := &one
			if several != nil {
				stored = several
			}
			h.after, p.connection, p.touched = p.id, h.connections[connectionID], stored.AppendTouched(p.touched[:0], op)
			use(&p)
			return nil
		})
		*full = read.RowsAffected() == pageSize
		return err
	})
}
