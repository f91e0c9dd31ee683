package rule_test

import (
	"slices"
	"testing"
	"time"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

var (
	agent = id.New[id.Agent]()
	now   = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
)

// verdictsMatching says under which verdicts the rule matches the touch: "guards" for Never and Ask, "all" or "none".
func verdictsMatching(r rule.Rule, touch change.Touch) string {
	var got [3]bool
	for i, verdict := range rule.Verdicts {
		r.Verdict = verdict
		got[i] = rule.Compile([]rule.Rule{r}).Match(agent, &touch, now, nil) != policy.RulesChecked
	}
	return map[[3]bool]string{{}: "none", {true, true, false}: "guards", {true, true, true}: "all"}[got]
}

func at(path string) change.Place { return change.Place{Path: change.KeyOf(path), Kind: "note"} }

func TestPaths(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		glob        string
		inside, out []string
	}{
		{" /Finance/ ", []string{"finance", "FINANCE/2027/q1"}, []string{"finance-old/q1", "old/finance/q1", "fin", ""}},
		{"finance/**", []string{"finance", "finance/a/b"}, []string{"finances/a"}},
		{"finance/*", []string{"finance/a"}, []string{"finance", "finance/a/b"}},
		{"**", []string{"a", "a/b"}, []string{""}},
		{"**/*.MD", []string{"a.md", "a/b/c.md"}, []string{"a.md/b"}},
		{"clients/*/contracts", []string{"clients/acme/contracts/2027"}, []string{"clients/acme/notes"}},
		{"{finance, HR}", []string{"finance/a", "hr/b"}, []string{"it/a"}},
		{"notes/[draft] why?", []string{"notes/[draft] why?", "notes/[draft] why?/a"}, []string{"notes/[final] why?"}},
		{"Cafe\u0301/Straße*", []string{"CAF\u00c9/STRASSE 1"}, []string{"cafe/strasse"}},
	} {
		r := rule.Rule{Verdict: rule.Never, Path: c.glob}
		if err := r.Check(); err != nil {
			t.Fatal(err)
		}
		for want, paths := range map[string][]string{"all": c.inside, "none": c.out} {
			for _, path := range paths {
				if got := verdictsMatching(r, change.Touch{Subject: change.Subject{Place: at(path)}}); got != want {
					t.Errorf("%q on %q: %s match, want %s", c.glob, path, got, want)
				}
			}
		}
	}
}

func TestWhatARuleMatches(t *testing.T) {
	t.Parallel()
	type subject = change.Subject
	edit := subject{Op: "update", Effects: policy.EffectEdit, Place: at("finance/a")}
	call := subject{Op: "call", Effects: policy.EffectFinal, Tool: "Mail/Send_Draft"}
	post := subject{Op: "post", Part: change.PartCreated, Effects: policy.EffectFinal, Place: at("finance/a")}
	move := func(part change.Part, other string) subject {
		return subject{Op: "move", Part: part, Effects: policy.EffectScope, Place: at("finance/a"), Other: at(other)}
	}
	retype := subject{Op: "set_kind", Part: change.PartLeaves, Effects: policy.EffectScope, Place: at("a"), Other: change.Place{Path: "a", Kind: "bill"}}
	for name, c := range map[string]struct {
		rule    rule.Rule
		subject subject
		want    string
	}{
		"nothing named":          {rule.Rule{}, call, "all"},
		"its agent":              {rule.Rule{Agent: agent}, edit, "all"},
		"another agent":          {rule.Rule{Agent: id.New[id.Agent]()}, edit, "none"},
		"before its end":         {rule.Rule{EndsAt: new(now.Add(time.Microsecond))}, edit, "all"},
		"at its end":             {rule.Rule{EndsAt: &now}, edit, "none"},
		"another op":             {rule.Rule{Op: "delete"}, edit, "none"},
		"one effect of two":      {rule.Rule{Effect: "create"}, subject{Effects: policy.EffectCreate | policy.EffectFinal}, "guards"},
		"no effects is all":      {rule.Rule{Effect: "gate"}, subject{}, "guards"},
		"kind in another case":   {rule.Rule{Kind: "NOTE"}, edit, "all"},
		"kind on a call":         {rule.Rule{Kind: "*"}, call, "none"},
		"tool on a record":       {rule.Rule{Tool: "*"}, edit, "none"},
		"tool across a slash":    {rule.Rule{Tool: "mail*draft"}, call, "all"},
		"part of a tool's name":  {rule.Rule{Tool: "mail"}, call, "none"},
		"purge is delete":        {rule.Rule{Op: "delete"}, subject{Op: "purge"}, "guards"},
		"post creates":           {rule.Rule{Op: "create", Effect: "create"}, post, "guards"},
		"splice updates":         {rule.Rule{Op: "update"}, subject{Op: "splice", Part: change.PartRewritten}, "guards"},
		"superseding is a gate":  {rule.Rule{Op: "set_status", Effect: "gate"}, subject{Op: "create", Part: change.PartSuperseded, Effects: policy.EffectCreate}, "guards"},
		"merge deletes":          {rule.Rule{Op: "delete"}, subject{Op: "merge", Part: change.PartAbsorbed}, "guards"},
		"moving out":             {rule.Rule{Op: "update", Path: "finance"}, move(change.PartLeaves, "notes/a"), "guards"},
		"moving out, by effect":  {rule.Rule{Effect: "final", Path: "finance"}, move(change.PartLeaves, "notes/a"), "guards"},
		"moving out is no entry": {rule.Rule{Op: "create", Path: "finance"}, move(change.PartLeaves, "notes/a"), "none"},
		"moving within":          {rule.Rule{Op: "update", Path: "finance"}, move(change.PartLeaves, "finance/b"), "none"},
		"moving in":              {rule.Rule{Op: "create", Path: "finance"}, move(change.PartEnters, "notes/a"), "guards"},
		"moving in is no edit":   {rule.Rule{Op: "update", Path: "finance"}, move(change.PartEnters, "notes/a"), "none"},
		"arriving from within":   {rule.Rule{Op: "create", Path: "finance"}, move(change.PartEnters, "finance/b"), "none"},
		"leaving a kind":         {rule.Rule{Op: "delete", Kind: "note"}, retype, "guards"},
		"unknown part":           {rule.Rule{Op: "delete"}, subject{Op: "move", Part: 200}, "guards"},
		"unknown stored op":      {rule.Rule{Op: "rename"}, edit, "guards"},
		"unknown stored effect":  {rule.Rule{Effect: "loud"}, edit, "guards"},
		"broken stored glob":     {rule.Rule{Path: "x/["}, edit, "guards"},
		"broken stored when":     {rule.Rule{When: "after.("}, edit, "guards"},
	} {
		if got := verdictsMatching(c.rule, change.Touch{Subject: c.subject}); got != c.want {
			t.Errorf("%s: %s match, want %s", name, got, c.want)
		}
	}
}

func TestEachVerdictGivesItsMatch(t *testing.T) {
	t.Parallel()
	for r, want := range map[rule.Rule]policy.Matches{
		{Verdict: "never"}: policy.MatchNever, {Verdict: "ask"}: policy.MatchAsk, {Verdict: "ALLOW"}: policy.MatchNever,
		{Verdict: "allow"}: policy.MatchOrgAllow, {Verdict: "allow", Agent: agent}: policy.MatchAgentAllow,
	} {
		if got := rule.Compile([]rule.Rule{r}).Match(agent, &change.Touch{}, now, nil); got != want|policy.RulesChecked {
			t.Errorf("%+v: got %b", r, got)
		}
	}
	for _, empty := range []*rule.Set{nil, {}, rule.Compile(nil)} {
		if got := empty.Match(agent, &change.Touch{}, now, nil); got != policy.RulesChecked {
			t.Errorf("no rules: got %b", got)
		}
	}
}

func TestFoundKeepsEachRuleOnceAndTheStrictestQuorum(t *testing.T) {
	t.Parallel()
	set := rule.Compile([]rule.Rule{
		{ID: id.Rule{3}, Verdict: rule.Ask, Approvers: 3, Path: "a"},
		{ID: id.Rule{2}, Verdict: rule.Ask, OtherPerson: true, Path: "b"},
		{ID: id.Rule{4}, Verdict: rule.Ask, Approvers: 5, Path: "c"},
		{ID: id.Rule{1}, Verdict: rule.Allow, Approvers: 4},
	})
	var found rule.Found
	for _, path := range []string{"a/x", "b/x", "a/y"} {
		set.Match(agent, &change.Touch{Subject: change.Subject{Place: at(path)}}, now, &found)
	}
	if !slices.Equal(found.IDs, []id.Rule{{1}, {2}, {3}}) || found.Approvers != 3 || !found.OtherPerson {
		t.Errorf("got %+v", found)
	}
}

func TestMatchKnownTakesConditionsFromThePast(t *testing.T) {
	t.Parallel()
	set := rule.Compile([]rule.Rule{
		{ID: id.Rule{1}, Verdict: rule.Ask, When: "false"},
		{ID: id.Rule{2}, Verdict: rule.Never, When: "true"},
		{ID: id.Rule{3}, Verdict: rule.Never, Path: "elsewhere"},
		{ID: id.Rule{4}, Verdict: rule.Allow},
	})
	got := set.MatchKnown(agent, &change.Subject{Place: at("a")}, now, []id.Rule{{1}, {3}}, nil)
	if got != policy.RulesChecked|policy.MatchAsk|policy.MatchOrgAllow {
		t.Errorf("got %b", got)
	}
}

func TestMatchingWithoutConditionsAllocatesNothing(t *testing.T) {
	set := rule.Compile([]rule.Rule{
		{Verdict: rule.Ask, Path: "**/*.md", Kind: "note"}, {Verdict: rule.Allow, Agent: agent}, {Verdict: rule.Never, Op: "delete", When: "true"},
	})
	var got policy.Matches
	n := testing.AllocsPerRun(10, func() {
		got = set.Match(agent, &change.Touch{Subject: change.Subject{Op: "update", Place: at("a/b.md")}}, now, nil)
	})
	if n != 0 || got != policy.RulesChecked|policy.MatchAsk|policy.MatchAgentAllow {
		t.Errorf("%v allocations, matches %b", n, got)
	}
}
