package suggest

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// alike is one agent's decided Requests with the same op, in one folder or for one tool.
type alike struct {
	agent    id.Agent
	op       change.Op
	folder   string
	tool     string
	approved int // untouched, and held back by nothing but the write mode
	objected int // rejected, or edited by the reviewer
}

// queueAlikes leaves out the agents with too few approvals for any suggestion.
func queueAlikes(b *pgx.Batch, org id.Org, since time.Time, into *[]alike) {
	change.QueueAll(b, into, func(a *alike) []any { return []any{&a.agent, &a.op, &a.folder, &a.tool, &a.approved, &a.objected} },
		`SELECT agent_id, op, coalesce(regexp_replace(paths[1], '/?[^/]*$', ''), ''),
			CASE WHEN paths[1] IS NULL THEN coalesce((SELECT tool FROM events e
				WHERE e.agent_id = p.agent_id AND e.id > p.id AND e.proposal_id = p.id ORDER BY e.id LIMIT 1), '') ELSE '' END,
			count(*) FILTER (WHERE state = 'approved' AND NOT edited AND holds <@ $3), count(*) FILTER (WHERE state = 'rejected' OR edited)
		FROM proposals p WHERE org_id = $1 AND state <> 'pending' AND decided_at >= (SELECT $2::timestamptz) AND state IN ('approved', 'rejected')
			AND agent_id = ANY (ARRAY(
				SELECT agent_id FROM proposals WHERE org_id = $1 AND state = 'approved' AND because IN ('ask-first', 'creates-only') AND decided_at >= (SELECT $2::timestamptz)
				GROUP BY agent_id HAVING count(*) >= $4))
		GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`, org, since, []policy.Because{policy.BecauseAskFirst, policy.BecauseCreatesOnly}, MinApproved)
}

// covers reports whether a rule for these Requests would take in the others too.
func (a alike) covers(other alike) bool {
	return a.op == other.op && a.tool == other.tool && strings.HasPrefix(other.folder+"/", a.folder+"/")
}

// passes reports whether the agent's write mode, or an Allow rule, lets such changes through by now.
func (a alike) passes(view *access.View, agent *change.Agent) bool {
	mode := agent.Mode(&view.Org.Settings)
	subject := change.Subject{Op: a.op, Place: change.Place{Path: change.PathKey(a.folder)}, Tool: a.tool}
	return mode == policy.ModeNormal || mode == policy.ModeCreatesOnly && a.op == change.OpCreate ||
		view.Rules.MatchKnown(agent.ID, &subject, view.Now, nil, nil)&policy.MatchAgentAllow != 0
}
