package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// setup is all that an org has chosen about its agents, as it is or as it would be.
type setup struct {
	settings change.Settings
	agents   map[id.Agent]*change.Agent
	folders  *folder.Set
	rules    map[id.Rule]rule.Rule

	// fresh are the rules with a condition that no past change was tried against.
	fresh conditional
	// dropped are the rules with a condition that the changes replace or remove.
	dropped conditional
	// concerns are the agents that the changes were about. The zero id stands for all.
	concerns map[id.Agent]bool
}

// conditional is some rules with a condition, each kind oldest first.
type conditional struct{ allows, others []id.Rule }

func (c *conditional) add(r *rule.Rule) {
	ids := &c.others
	if r.Verdict == rule.Allow {
		ids = &c.allows
	}
	*ids = slices.Insert(*ids, len(*ids)-len(newerThan(*ids, r.ID)), r.ID)
}

func newerThan(sorted []id.Rule, moment id.Rule) []id.Rule {
	i, _ := slices.BinarySearchFunc(sorted, moment, id.Rule.Compare)
	return sorted[i:]
}

// with returns the setup that the changes lead to.
func (s *setup) with(changes []change.Change) (*setup, error) {
	next := &setup{settings: s.settings, agents: maps.Clone(s.agents), rules: maps.Clone(s.rules), concerns: map[id.Agent]bool{}}
	var folders []folder.Patch
	for _, c := range changes {
		var err error
		switch c.Op {
		case change.OpSetSetting:
			err = withPatch(c, org.SettingsTarget, func(p org.Patch) { next.settings, next.concerns[id.Agent{}] = p.On(next.settings), true })
		case change.OpSetFolder:
			err = withPatch(c, folder.Target, func(p folder.Patch) { folders, next.concerns[id.Agent{}] = append(folders, p), true })
		case change.OpSetAgent:
			err = withPatch(c, agent.Target, next.setAgent)
		case change.OpSetRule:
			err = withPatch(c, rule.Target, next.setRule)
		default:
			err = fault.Invalid("op", "op must be set_setting, set_agent, set_folder or set_rule for a replay.")
		}
		if err != nil {
			return nil, err
		}
	}
	next.folders = s.folders.With(folders...)
	return next, nil
}

func withPatch[P any](c change.Change, target change.Target, use func(P)) error {
	patch, err := change.Checked[P](target, c)
	if err == nil {
		use(patch)
	}
	return err
}

func (s *setup) setAgent(p agent.Patch) {
	if present := s.agents[p.Agent]; present != nil {
		s.agents[p.Agent], s.concerns[p.Agent] = new(p.On(*present)), true
	}
}

func (s *setup) setRule(p rule.Patch) {
	old, had := s.rules[p.ID]
	if had {
		delete(s.rules, p.ID)
		s.concerns[old.Agent] = true
	}
	if old.When != "" {
		s.dropped.add(&old)
	}
	if p.Remove {
		return
	}
	// The trail knows by id which conditions held, so only the same condition may keep the id.
	if !had || old.When != p.When {
		p.ID = id.New[id.Rule]()
	}
	if p.When != "" && (old.When != p.When || reach(old) != reach(p.Rule)) {
		s.fresh.add(&p.Rule)
	}
	s.rules[p.ID], s.concerns[p.Agent] = p.Rule, true
}

// reach is a rule with only the parts that say which changes it matches.
func reach(r rule.Rule) rule.Rule {
	return rule.Rule{Agent: r.Agent, Op: r.Op, Effect: r.Effect, Kind: r.Kind, Path: r.Path, Tool: r.Tool, When: r.When}
}

// only is the one agent that the changes concern, or zero.
func (s *setup) only() id.Agent {
	if concerns := slices.Collect(maps.Keys(s.concerns)); len(concerns) == 1 {
		return concerns[0]
	}
	return id.Agent{}
}

// looserThan reports whether some change could get further under this setup than under the other. In doubt, it could.
func (s *setup) looserThan(other *setup, now time.Time) bool {
	a, b := &s.settings, &other.settings
	if policy.AgentWritesScale.Looser(b.AgentWrites, a.AgentWrites) {
		return false // whatever goes with it, turning Agent writes off waits for nothing
	}
	return policy.AgentWritesScale.Looser(a.AgentWrites, b.AgentWrites) || policy.Postings.Looser(a.AgentPosting, b.AgentPosting) ||
		policy.WriteModes.Looser(a.DefaultWriteMode, b.DefaultWriteMode) || policy.Capabilities.Looser(a.DefaultCapability, b.DefaultCapability) ||
		higher(a.SessionBudget, b.SessionBudget) || higher(a.DailyLimit, b.DailyLimit) ||
		s.agentsLooser(other) || s.foldersLooser(other) ||
		outreach(s.rules, other.rules, now, func(own, others rule.Verdict) bool { return own != rule.Allow || others == rule.Allow }) ||
		outreach(other.rules, s.rules, now, func(own, others rule.Verdict) bool {
			return own == rule.Allow || others != "" && !rule.Verdicts.Looser(others, own)
		})
}

func higher(a, b change.Limit) bool { return b != nil && change.Below(*b, a) }

func (s *setup) agentsLooser(other *setup) bool {
	for agentID, a := range s.agents {
		b := other.agents[agentID]
		// The org's Allow rules start to count for an agent that goes back to the default.
		rejoins := a.WriteMode == "" && b.WriteMode != "" && b.WriteMode != policy.ModeNormal
		if rejoins || policy.WriteModes.Looser(a.Mode(&s.settings), b.Mode(&other.settings)) ||
			a.Posting && !b.Posting || a.Administration && !b.Administration || higher(a.Budget(&s.settings), b.Budget(&other.settings)) {
			return true
		}
	}
	return false
}

func (s *setup) foldersLooser(other *setup) bool {
	own, others := s.settings.DefaultCapability, other.settings.DefaultCapability
	return slices.ContainsFunc(append(s.folders.List(own), other.folders.List(others)...), func(f folder.Folder) bool {
		key := change.KeyOf(f.Path)
		return policy.Capabilities.Looser(s.folders.Capability(key, own), other.folders.Capability(key, others))
	})
}

// outreach reports whether one of the rules lacks a counterpart: a rule among others with the same reach, that lasts as long,
// and whose verdict matches accepts. A rule that needs none accepts the empty verdict.
func outreach(rules, others map[id.Rule]rule.Rule, now time.Time, matches func(own, others rule.Verdict) bool) bool {
	byReach := map[rule.Rule][]rule.Rule{}
	for _, r := range others {
		byReach[reach(r)] = append(byReach[reach(r)], r)
	}
	never := now.AddDate(10_000, 0, 0)
	for _, r := range rules {
		if !r.Ended(now) && !matches(r.Verdict, "") && !slices.ContainsFunc(byReach[reach(r)], func(o rule.Rule) bool {
			return matches(r.Verdict, o.Verdict) && !cmp.Or(o.EndsAt, &never).Before(*cmp.Or(r.EndsAt, &never))
		}) {
			return true
		}
	}
	return false
}
