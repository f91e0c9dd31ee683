package policy

import "math/rand/v2"

// loosest is an agent's create that nothing holds back.
func loosest() Facts {
	return Facts{
		Scope: "write", Capability: "write", AgentWrites: "on", WritePolicy: "conflicts", Posting: "autopilot", Choice: "none",
		WriteMode: "normal", Visibility: "open", Shape: "new-doc", Effects: EffectCreate, Rules: RulesChecked,
		Permitted: true, Granted: true, OpenToAgents: true, SparesPosted: true, SparesAccepted: true, Trusted: true,
		BudgetLeft: true, DailyLeft: true, NotRejected: true, QueueHasRoom: true,
	}
}

// input is one fact with the values that it can take. If it is ordered, each value is at least as tight as the one before.
type input struct {
	name    string
	ordered bool
	values  []func(*Facts)
}

func values[T any](name string, ordered bool, field func(*Facts) *T, all ...T) input {
	in := input{name: name, ordered: ordered}
	for _, value := range all {
		in.values = append(in.values, func(f *Facts) { *field(f) = value })
	}
	return in
}

func flag(name string, field func(*Facts) *bool) input { return values(name, true, field, true, false) }

func match(name string, bit Matches, looseWhenSet bool) input {
	set, unset := func(f *Facts) { f.Rules |= bit }, func(f *Facts) { f.Rules &^= bit }
	if looseWhenSet {
		return input{name, true, []func(*Facts){set, unset}}
	}
	return input{name, true, []func(*Facts){unset, set}}
}

var inputs = []input{
	values("scope", true, func(f *Facts) *Scope { return &f.Scope }, "write", "propose", "read", "WRITE", ""),
	values("capability", true, func(f *Facts) *Capability { return &f.Capability }, "write", "propose", "read", "none", "never", "all", ""),
	values("agent writes", true, func(f *Facts) *Switch { return &f.AgentWrites }, "on", "off", "ON", ""),
	values("write policy", true, func(f *Facts) *WritePolicy { return &f.WritePolicy }, "conflicts", "review", "open", ""),
	values("posting", true, func(f *Facts) *Posting { return &f.Posting }, "autopilot", "review", "review_only", "auto", ""),
	// Not ordered: a review_only org refuses autopilot and only holds back the others.
	values("choice", false, func(f *Facts) *Choice { return &f.Choice }, "autopilot", "none", "review", "yes", ""),
	values("write mode", true, func(f *Facts) *WriteMode { return &f.WriteMode }, "normal", "creates_only", "ask_first", "Normal", ""),
	values("visibility", true, func(f *Facts) *Visibility { return &f.Visibility }, "open", "restricted", "public", ""),
	values("shape", true, func(f *Facts) *Shape { return &f.Shape },
		"none", "new-doc", "current-edit", "delete", "replaces-doc", "taken-address", "stale-edit", "fresh", ""),
	values("effects", false, func(f *Facts) *Effects { return &f.Effects },
		EffectCreate, EffectEdit, EffectFinal, EffectCreate|EffectFinal, EffectCreate|EffectEdit, EffectDestructive, EffectAdministrative,
		EffectScope, EffectSchema, EffectEdit|EffectStructure, EffectGate, EffectCreate|1<<12, 0),
	match("rules checked", RulesChecked, true), match("never rule", MatchNever, false), match("ask rule", MatchAsk, false),
	match("org allow", MatchOrgAllow, true), match("agent allow", MatchAgentAllow, true),
	values("by person", false, func(f *Facts) *bool { return &f.ByPerson }, true, false),
	values("only reads", false, func(f *Facts) *bool { return &f.OnlyReads }, true, false),
	values("follows default", false, func(f *Facts) *bool { return &f.FollowsDefault }, true, false),
	flag("permitted", func(f *Facts) *bool { return &f.Permitted }),
	flag("granted", func(f *Facts) *bool { return &f.Granted }),
	flag("open to agents", func(f *Facts) *bool { return &f.OpenToAgents }),
	flag("spares posted", func(f *Facts) *bool { return &f.SparesPosted }),
	flag("spares accepted", func(f *Facts) *bool { return &f.SparesAccepted }),
	flag("unchanged", func(f *Facts) *bool { return &f.Unchanged }),
	flag("approved", func(f *Facts) *bool { return &f.Approved }),
	flag("trusted", func(f *Facts) *bool { return &f.Trusted }),
	flag("budget left", func(f *Facts) *bool { return &f.BudgetLeft }),
	flag("daily left", func(f *Facts) *bool { return &f.DailyLeft }),
	flag("not rejected", func(f *Facts) *bool { return &f.NotRejected }),
	flag("queue has room", func(f *Facts) *bool { return &f.QueueHasRoom }),
}

// within visits every set of facts that differs from f in at most n of the inputs.
func within(f Facts, inputs []input, n int, visit func(Facts)) {
	visit(f)
	for i := 0; n > 0 && i < len(inputs); i++ {
		for _, set := range inputs[i].values {
			next := f
			if set(&next); next != f {
				within(next, inputs[i+1:], n-1, visit)
			}
		}
	}
}

// sample visits n seeded sets of facts, from nearly the loosest to wholly random.
func sample(n int, visit func(Facts)) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		f := loosest()
		for range 1 << random.IntN(7) {
			in := inputs[random.IntN(len(inputs))]
			in.values[random.IntN(len(in.values))](&f)
		}
		visit(f)
	}
}

// space visits all facts within three inputs of the loosest, every set of effects with every
// write mode, posting setting and choice, and a sample of the rest.
func space(visit func(Facts)) {
	within(loosest(), inputs, 3, visit)
	for effects := range AllEffects + 2 {
		f := loosest()
		f.Effects = effects
		within(f, []input{inputs[4], inputs[5], inputs[6]}, 3, visit)
	}
	sample(50_000, visit)
}
