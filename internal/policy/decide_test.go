package policy

import (
	"slices"
	"testing"
)

func strictness(d Decision) int {
	switch d.Outcome() {
	case Applied:
		return 0
	case Proposed:
		return 1
	default:
		return 2
	}
}

func TestDecideAgreesWithTheTable(t *testing.T) {
	t.Parallel()
	reached := map[Because]bool{}
	space(func(f Facts) {
		outcome, codes := expected(&f)
		got, because := Decide(&f), codes[0]
		if got.Outcome() != outcome || got.Because() != because || !slices.Equal(got.Holds(), codes) {
			t.Fatalf("%+v\ngot %s, %s, %v\nwant %s, %v", f, got.Outcome(), got.Because(), got.Holds(), outcome, codes)
		}
		barred := outcome == Refused && because != "already-rejected" && because != "queue-full"
		if got.Barred() != barred || got.Direct() != (because == "allow-rule" || because == "write-mode") {
			t.Fatalf("%s: barred %v, direct %v", because, got.Barred(), got.Direct())
		}
		reached[because] = true
	})
	for _, code := range Codes() {
		if !reached[code] {
			t.Errorf("nothing was decided by %s", code)
		}
	}
}

func TestWithAgentWritesOffOnlyAnApprovalLandsAChange(t *testing.T) {
	t.Parallel()
	space(func(f Facts) {
		f.ByPerson, f.OnlyReads, f.Unchanged = false, false, false
		for _, f.AgentWrites = range []Switch{"off", "", "On"} {
			if d := Decide(&f); d.Outcome() == Applied && (d.Because() != "approved" || !f.Approved) {
				t.Fatalf("%+v applied because of %s", f, d.Because())
			}
		}
	})
}

func TestTighteningOneInputNeverLoosensTheOutcome(t *testing.T) {
	t.Parallel()
	check := func(f Facts) {
		for _, in := range inputs {
			next, previous := f, 0
			for i := 0; in.ordered && i < len(in.values); i++ {
				in.values[i](&next)
				now := strictness(Decide(&next))
				if now < previous {
					t.Fatalf("tightening %s loosened the outcome: %+v", in.name, next)
				}
				previous = now
			}
		}
		for effect := EffectCreate; effect < AllEffects && f.Effects != 0; effect <<= 1 {
			more := f
			if more.Effects |= effect; strictness(Decide(&more)) < strictness(Decide(&f)) {
				t.Fatalf("adding %v loosened the outcome: %+v", effect.Names(), f)
			}
		}
	}
	within(loosest(), inputs, 2, check)
	sample(10_000, check)
}

func TestNoRuleLiftsMoreThanTheWriteMode(t *testing.T) {
	t.Parallel()
	sample(20_000, func(f Facts) {
		without := Decide(&f)
		for _, added := range []Matches{MatchOrgAllow, MatchAgentAllow, MatchOrgAllow | MatchAgentAllow | MatchAsk, MatchAgentAllow | MatchNever} {
			with := f
			with.Rules |= added
			still := Decide(&with).Holds()
			for _, code := range without.Holds() {
				liftable := slices.Contains([]Because{"ask-first", "creates-only", "already-rejected", "queue-full"}, code)
				if without.Outcome() != Applied && !liftable && !slices.Contains(still, code) {
					t.Fatalf("rules %b lifted %s: %+v", added, code, f)
				}
			}
		}
	})
}

func TestNeverBeatsAskBeatsAllow(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rules   Matches
		follows bool
		want    Because
	}{
		{0, true, "ask-first"},
		{MatchOrgAllow, true, "allow-rule"},
		{MatchOrgAllow, false, "ask-first"},
		{MatchAgentAllow, false, "allow-rule"},
		{MatchAgentAllow | MatchAsk, true, "ask-rule"},
		{MatchAgentAllow | MatchAsk | MatchNever, true, "never-rule"},
	} {
		f := loosest()
		f.WriteMode, f.Rules, f.FollowsDefault = ModeAskFirst, RulesChecked|c.rules, c.follows
		if got := Decide(&f).Because(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestZeroValuesRefuse(t *testing.T) {
	t.Parallel()
	open := loosest()
	for name, d := range map[string]Decision{
		"facts": Decide(&Facts{}), "decision": {}, "left": Decision{}.And(Decide(&open)), "right": Decide(&open).And(Decision{}),
	} {
		if d.Outcome() != Refused || d.Because() != "permission" || !d.Barred() || d.Direct() {
			t.Errorf("zero %s: %s because of %s", name, d.Outcome(), d.Because())
		}
	}
}

func TestAndKeepsTheStrictestOutcome(t *testing.T) {
	t.Parallel()
	var previous Facts
	sample(50_000, func(f Facts) {
		// What is true of a whole change is the same for all that it touches.
		other := previous
		previous = f
		other.ByPerson, other.OnlyReads, other.Unchanged, other.Approved = f.ByPerson, f.OnlyReads, f.Unchanged, f.Approved
		other.NotRejected, other.QueueHasRoom = f.NotRejected, f.QueueHasRoom
		a, b := Decide(&f), Decide(&other)
		both := a.And(b)
		if both != b.And(a) || a.And(a) != a || strictness(both) != max(strictness(a), strictness(b)) {
			t.Fatalf("%v and %v gave %v", a.Holds(), b.Holds(), both.Holds())
		}
		if a.Outcome() != Applied && !slices.Contains(both.Holds(), a.Because()) {
			t.Fatalf("%v and %v lost a reason: %v", a.Holds(), b.Holds(), both.Holds())
		}
	})
}

func TestAndNeedsBothApprovedOrBothUnchanged(t *testing.T) {
	t.Parallel()
	waits := loosest()
	waits.AgentWrites = Off
	approved, unchanged := waits, waits
	approved.Approved, unchanged.Unchanged = true, true
	for _, one := range []Facts{approved, unchanged} {
		if got := Decide(&one).And(Decide(&waits)); got.Because() != "agent-writes-off" {
			t.Errorf("%s carried a change that must wait: %s", Decide(&one).Because(), got.Because())
		}
	}
}

func TestDecidingAllocatesNothing(t *testing.T) {
	f := loosest()
	var because Because
	allocations := testing.AllocsPerRun(100, func() {
		if d := Decide(&f).And(Decide(&f)); d.Outcome() == Applied {
			because = d.Because()
		}
	})
	if allocations != 0 || because != "write-mode" {
		t.Errorf("%v allocations, because %q", allocations, because)
	}
}
