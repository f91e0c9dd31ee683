package replay

import (
	"maps"
	"slices"
	"time"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// world lives through the past under one setup, with limits that it counts itself.
type world struct {
	*setup
	view     *access.View
	today    map[id.Agent]*change.Agent
	matcher  *rule.Set
	raised   bool // every Read and propose connection has been raised to write
	hours    map[id.Connection]*counter
	days     map[id.Agent]*counter
	touched  []audit.Touched
	supposed []id.Rule
}

// counter is the direct writes in one hour or one day.
type counter struct {
	ends time.Time
	used int
}

func counterAt[K comparable](counters map[K]*counter, key K, at time.Time) *counter {
	c := counters[key]
	if c == nil {
		c = new(counter)
		counters[key] = c
	}
	if !at.Before(c.ends) {
		c.used = 0
	}
	return c
}

func (c *counter) count(ends time.Time) {
	if c.used++; c.used == 1 {
		c.ends = ends
	}
}

func newWorld(view *access.View, today, s *setup) *world {
	return &world{
		setup: s, view: view, today: today.agents, matcher: rule.Compile(slices.Collect(maps.Values(s.rules))),
		hours: map[id.Connection]*counter{}, days: map[id.Agent]*counter{},
	}
}

// decide says how a past change ends in this world. It is unsure if that depends on a fresh condition,
// and then goes on as if the strictest had held.
func (w *world) decide(p *past) (outcome policy.Outcome, sure bool) {
	agent := w.agents[p.agent]
	if agent == nil {
		agent = new(change.Agent) // made since the setup was read
	}
	var hour, day *counter
	budget, daily := agent.Budget(&w.settings), w.settings.DailyLimit
	if budget != nil {
		hour = counterAt(w.hours, p.connection.budget, p.at)
	}
	if daily != nil {
		day = counterAt(w.days, p.agent, p.at)
	}
	w.touched = append(w.touched[:0], p.touched...)
	for i := range w.touched {
		t := &w.touched[i]
		w.restate(t, agent, p.connection.scope)
		t.Facts.BudgetLeft, t.Facts.DailyLeft = hour == nil || hour.used < *budget, day == nil || day.used < *daily
	}
	decision := w.suppose(p, w.fresh.others)
	if decision.Direct() && hour != nil {
		hour.count(p.at.Add(time.Hour))
	}
	if decision.Direct() && day != nil {
		day.count(p.at.Truncate(24 * time.Hour).Add(24 * time.Hour))
	}
	return decision.Outcome(), len(w.fresh.allows)+len(w.fresh.others) == 0 || w.suppose(p, w.fresh.allows).Outcome() == decision.Outcome()
}

// restate replaces the facts that come from the setup. Those about the change itself stay as they were recorded.
func (w *world) restate(t *audit.Touched, agent *change.Agent, scope policy.Scope) {
	f := &t.Facts
	if f.Scope = scope; w.raised && scope == policy.ScopePropose {
		f.Scope = policy.ScopeWrite
	}
	f.AgentWrites, f.Posting, f.WritePolicy = w.settings.AgentWrites, w.settings.AgentPosting, w.view.WritePolicy
	f.WriteMode, f.FollowsDefault = agent.Mode(&w.settings), agent.WriteMode == ""
	if t.Path != "" {
		f.Capability = w.folders.Capability(t.Path, w.settings.DefaultCapability)
	}
	final := t.Effects.Has(policy.EffectFinal)
	administers := t.Effects.Has(policy.EffectAdministrative) || t.Op == change.OpSetSetting
	// The trail does not say which capability was lacking. For a call it was the upstream, unless it can have been posting.
	hadUpstream := t.Op != change.OpCall || f.Granted || final && !w.mayPostToday(agent.ID)
	f.Granted = hadUpstream && (agent.Posting || !final) && (agent.Administration || !administers)
}

func (w *world) mayPostToday(agent id.Agent) bool {
	return w.today[agent] != nil && w.today[agent].Posting
}

// hingesOn reports whether the change just decided would end otherwise if those of the rules that are newer than it had matched.
func (w *world) hingesOn(p *past, rules conditional, outcome policy.Outcome) bool {
	return slices.ContainsFunc([][]id.Rule{rules.allows, rules.others}, func(ids []id.Rule) bool {
		newer := newerThan(ids, id.Rule(p.id))
		return len(newer) > 0 && w.suppose(p, newer).Outcome() != outcome
	})
}

// suppose decides as if the conditions of these rules had held, besides those that are known to.
func (w *world) suppose(p *past, held []id.Rule) policy.Decision {
	w.supposed = append(append(w.supposed[:0], p.rules...), held...)
	for i := range w.touched {
		t := &w.touched[i]
		t.Facts.Rules = w.matcher.MatchKnown(p.agent, &t.Subject, w.view.Now, w.supposed, nil)
	}
	return audit.Decide(w.touched)
}
