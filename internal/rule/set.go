package rule

import (
	"slices"
	"time"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Set is an org's rules, ready to match. It is safe for concurrent use, and a nil or zero Set is empty.
type Set struct {
	org     *node
	byAgent map[id.Agent]*node
}

type compiled struct {
	op               change.Op
	effect           policy.Effects
	gives            policy.Matches
	allows           bool
	otherPerson      bool
	approvers        int
	endsAt           *time.Time
	when             *condition
	path, kind, tool pattern
	id               id.Rule
}

// Compile makes a Set. A part of a rule that cannot be read counts as matching for Never and Ask, and as not matching for Allow.
func Compile(rules []Rule) *Set {
	s := &Set{org: new(node), byAgent: map[id.Agent]*node{}}
	for i := range rules {
		r := &rules[i]
		c, sound := r.compile()
		if c.allows && !sound {
			continue
		}
		root := s.org
		if !r.Agent.IsZero() {
			if s.byAgent[r.Agent] == nil {
				s.byAgent[r.Agent] = new(node)
			}
			root = s.byAgent[r.Agent]
		}
		root.insert([]string{c.path.prefix, c.kind.prefix, c.tool.prefix}, &c)
	}
	return s
}

// compile leaves unset each part that it cannot read, and reports whether there was none.
func (r *Rule) compile() (c compiled, sound bool) {
	c = compiled{id: r.ID, endsAt: r.EndsAt, when: lazyCondition(r.When), allows: r.Verdict == Allow}
	switch {
	case c.allows && r.Agent.IsZero():
		c.gives = policy.MatchOrgAllow
	case c.allows:
		c.gives = policy.MatchAgentAllow
	case r.Verdict == Ask:
		c.gives, c.approvers, c.otherPerson = policy.MatchAsk, min(max(r.Approvers, 1), MaxApprovers), r.OtherPerson
	default:
		c.gives = policy.MatchNever
	}
	if i := slices.Index(change.AgentOps, r.Op); i >= 0 {
		c.op = change.AgentOps[i]
	}
	var effectOK, pathOK, kindOK, toolOK bool
	c.effect, effectOK = policy.ParseEffect(r.Effect)
	c.path, pathOK = compilePath(r.Path)
	c.kind, kindOK = compileName(r.Kind)
	c.tool, toolOK = compileName(r.Tool)
	return c, c.op == r.Op && (effectOK || r.Effect == "") && pathOK && kindOK && toolOK
}

// Found gathers the rules that match the touches of one change.
type Found struct {
	IDs []id.Rule // sorted, each once
	// The strictest quorum among the Ask rules. Approvers is 0 if none matched.
	Approvers   int
	OtherPerson bool
}

func (f *Found) add(r *compiled) {
	if i, has := slices.BinarySearchFunc(f.IDs, r.id, id.Rule.Compare); !has {
		f.IDs = slices.Insert(f.IDs, i, r.id)
	}
	f.Approvers, f.OtherPerson = max(f.Approvers, r.approvers), f.OtherPerson || r.otherPerson
}

// Match gives the verdicts of the rules that match an agent's touch, and adds those rules to found unless it is nil.
func (s *Set) Match(agent id.Agent, t *change.Touch, now time.Time, found *Found) policy.Matches {
	var in *inputs
	return s.match(agent, &t.Subject, now, found, func(r *compiled) bool {
		if in == nil {
			in = &inputs{before: t.Before, after: t.After, args: t.Args}
		}
		holds, err := r.when.eval(in)
		if err != nil {
			return !r.allows
		}
		return holds
	})
}

// MatchKnown is Match for a past change whose content is not at hand:
// a rule's condition holds if the rule is among those known to have matched.
func (s *Set) MatchKnown(agent id.Agent, subject *change.Subject, now time.Time, matched []id.Rule, found *Found) policy.Matches {
	return s.match(agent, subject, now, found, func(r *compiled) bool { return slices.Contains(matched, r.id) })
}

func (s *Set) match(agent id.Agent, subject *change.Subject, now time.Time, found *Found, holds func(*compiled) bool) policy.Matches {
	matches := policy.RulesChecked
	if s == nil || s.org == nil {
		return matches
	}
	texts := keys{string(subject.Path), nameKey(subject.Kind), nameKey(subject.Tool)}
	nodes := s.org.collect(make([]*node, 0, 16), &texts, 0)
	if own := s.byAgent[agent]; own != nil {
		nodes = own.collect(nodes, &texts, 0)
	}
	effects := subject.Effects
	if effects == 0 && subject.Op != change.OpCall || effects > policy.AllEffects { // a call with no effect only reads
		effects = policy.AllEffects
	}
	for _, n := range nodes {
		for i := range n.rules {
			r := &n.rules[i]
			if !r.namesAct(subject, effects) ||
				!r.path.coversPrefixed(texts[0]) || !r.kind.coversPrefixed(texts[1]) || !r.tool.coversPrefixed(texts[2]) ||
				r.endsAt != nil && !now.Before(*r.endsAt) ||
				r.when != nil && !holds(r) {
				continue
			}
			matches |= r.gives
			if found != nil {
				found.add(r)
			}
		}
	}
	return matches
}

// namesAct reports whether the rule's op and effect take in what the subject does.
// An Allow rule must name it whole. For the others it is enough that the subject amounts to it.
func (r *compiled) namesAct(s *change.Subject, effects policy.Effects) bool {
	sameOp := r.op == "" || r.op == s.Op
	if r.allows {
		return sameOp && (r.effect == 0 || r.effect == effects)
	}
	sameOp = sameOp || r.op == change.OpDelete && s.Op == change.OpPurge
	var also change.Op
	switch s.Part {
	case change.PartMain:
	case change.PartCreated:
		also, effects = change.OpCreate, effects|policy.EffectCreate
	case change.PartRewritten:
		also, effects = change.OpUpdate, effects|policy.EffectEdit
	case change.PartSuperseded:
		also, effects = change.OpSetStatus, effects|policy.EffectEdit|policy.EffectGate
	case change.PartAbsorbed:
		also, effects = change.OpDelete, effects|policy.EffectDestructive
	case change.PartEnters:
		if !r.coversPlace(s.Other) {
			also, effects = change.OpCreate, effects|policy.EffectCreate
		}
	case change.PartLeaves:
		// Once outside the rule's reach, anything could be done to the record.
		if r.op != change.OpCreate && r.effect != policy.EffectCreate && !r.coversPlace(s.Other) {
			return true
		}
	default:
		return true
	}
	return (sameOp || r.op == also) && (r.effect == 0 || effects.Has(r.effect))
}

func (r *compiled) coversPlace(p change.Place) bool {
	return r.path.covers(string(p.Path)) && r.kind.covers(nameKey(p.Kind))
}
