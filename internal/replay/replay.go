// Package replay says what a change of policy would have done to the recent past, by deciding it again.
package replay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// Days is how far back a replay looks.
const Days = 30

// Replay is some changes of policy, not made, beside the policy as it is.
type Replay struct {
	reader         *access.Reader
	view           *access.View
	today, changed *setup
}

// Prepare reads the policy and works out where the changes lead. Whether the person may make them is the gate's to say.
func Prepare(ctx context.Context, reader *access.Reader, view *access.View, changes ...change.Change) (*Replay, error) {
	if view.IsAgent() {
		return nil, fault.Forbidden(fault.CodePermission, "A replay covers every agent's past, so only a person can ask for one.")
	}
	var agents []agent.Agent
	var rules []rule.Rule
	err := reader.Send(ctx, view, func(b *pgx.Batch) {
		agent.QueueList(b, view.Org.ID, id.Agent{}, math.MaxInt32, &agents)
		rule.QueueAll(b, view.Org.ID, &rules)
	})
	if err != nil {
		return nil, err
	}
	today := &setup{settings: view.Org.Settings, folders: &view.Folders, agents: map[id.Agent]*change.Agent{}, rules: map[id.Rule]rule.Rule{}}
	for i := range agents {
		today.agents[agents[i].ID] = &agents[i].Agent
	}
	for _, r := range rules {
		today.rules[r.ID] = r
	}
	changed, err := today.with(changes)
	return &Replay{reader: reader, view: view, today: today, changed: changed}, err
}

// Loosens reports whether the changes could let anything further than today. It reads no history.
func (r *Replay) Loosens() bool { return r.changed.looserThan(r.today, r.view.Now) }

// Run replays the last 30 days that the person may see. Its memory does not grow with them.
func (r *Replay) Run(ctx context.Context) (*Report, error) {
	// From midnight, so that the first day's limit is counted whole.
	since := r.view.Now.UTC().Truncate(24*time.Hour).AddDate(0, 0, -Days)
	past := history{view: r.view, only: r.changed.only(), after: id.Floor[id.Event](since)}
	c := comparison{
		report: Report{Since: since}, totals: map[policy.Outcome]int{},
		today: newWorld(r.view, r.today, r.today), changed: newWorld(r.view, r.today, r.changed),
	}
	if only := r.today.agents[past.only]; only != nil {
		c.report.Agent = only.Name
	}
	// While Agent writes is off nobody can connect with write, so turning it on would seem to do nothing.
	if policy.AgentWritesScale.Looser(r.changed.settings.AgentWrites, r.today.settings.AgentWrites) {
		c.raised = newWorld(r.view, r.today, r.changed)
		c.raised.raised = true
	}
	err := r.reader.Send(ctx, r.view, func(b *pgx.Batch) { past.queueConnections(b, since) })
	for full := true; full && err == nil; {
		err = r.reader.Send(ctx, r.view, func(b *pgx.Batch) { past.queuePage(b, c.take, &full) })
		if err == nil && len(c.requests) > 0 {
			err = r.reader.Send(ctx, r.view, func(b *pgx.Batch) { c.queueRejected(b, r.view.Org.ID) })
			c.requests = c.requests[:0]
		}
	}
	return c.finish(), err
}

// comparison takes each past change through the worlds.
type comparison struct {
	report                 Report
	totals                 map[policy.Outcome]int
	today, changed, raised *world
	requests               []request // of this page, in the order of their ids
}

// request is a Request that would have gone otherwise.
type request struct {
	proposal id.Proposal
	event    id.Event
	shift    *Shift
}

func (c *comparison) take(p *past) {
	if p.agent.IsZero() {
		for _, w := range []*world{c.today, c.changed, c.raised} {
			if w != nil {
				delete(w.hours, p.connection.budget)
			}
		}
		return
	}
	if p.repeats() {
		return
	}
	from, _ := c.today.decide(p)
	to, sure := c.changed.decide(p)
	raised := to
	if c.raised != nil {
		raised, _ = c.raised.decide(p)
	}
	c.report.Changes++
	c.totals[from]++
	if from != p.outcome {
		c.report.Drifted++
	}
	var shift *Shift
	switch {
	case !sure, to == from && c.today.hingesOn(p, c.changed.dropped, from):
		shift = c.report.shift(from, "", IfCondition)
	case to != from:
		shift = c.report.shift(from, to, "")
	case raised != from:
		shift = c.report.shift(from, raised, IfRaised)
	default:
		return
	}
	shift.add(p.id)
	if !p.proposal.IsZero() {
		c.requests = append(c.requests, request{p.proposal, p.id, shift})
	}
}

func (c *comparison) queueRejected(b *pgx.Batch, org id.Org) {
	slices.SortFunc(c.requests, func(a, b request) int { return a.proposal.Compare(b.proposal) })
	change.QueueEach(b, func(row pgx.Rows) error {
		var rejected id.Proposal
		err := row.Scan(&rejected)
		if i, ok := slices.BinarySearchFunc(c.requests, rejected, func(r request, p id.Proposal) int { return r.proposal.Compare(p) }); ok {
			c.requests[i].shift.Rejected.add(c.requests[i].event)
		}
		return err
	}, `SELECT id FROM proposals WHERE org_id = $1 AND state = 'rejected' AND id BETWEEN $2 AND $3 ORDER BY id`,
		org, c.requests[0].proposal, c.requests[len(c.requests)-1].proposal)
}

// finish puts what is certain first, and within that what would have applied.
func (c *comparison) finish() *Report {
	for _, s := range c.report.Shifts {
		s.Of = c.totals[s.From]
	}
	slices.SortFunc(c.report.Shifts, func(a, b *Shift) int {
		return cmp.Or(cmp.Compare(a.If, b.If), cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From))
	})
	return &c.report
}
