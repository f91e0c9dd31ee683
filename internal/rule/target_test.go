package rule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/postgres/pgtest"
	"countersign/internal/rule"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func addAgent(org *changetest.Org) id.Agent {
	added := id.New[id.Agent]()
	org.Exec(`WITH person AS (INSERT INTO accounts VALUES ($2, $3, 'Owner', '') RETURNING id)
		INSERT INTO agents (id, org_id, account_id, name, name_key) SELECT id, $1, id, 'Scribe', 'scribe' FROM person`, added, added.String()+"@example.com")
	return added
}

func apply(t *testing.T, org *changetest.Org, payload string) (detail rule.Detail) {
	t.Helper()
	if err := change.Decode(org.Apply(rule.Target, payload), &detail); err != nil {
		t.Fatal(err)
	}
	return detail
}

func page(org *changetest.Org, q rule.Query) (p rule.Page) {
	org.Send(func(b *pgx.Batch) { rule.QueuePage(b, org.ID, q, &p) })
	return p
}

func TestAddReplaceAndRemoveARule(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	scribe := addAgent(org)
	matches := func(in *changetest.Org) policy.Matches {
		var set rule.Set
		in.Send(func(b *pgx.Batch) { rule.Queue(b, in.ID, &set) })
		touch := invoice()
		touch.Subject = change.Subject{Op: "post", Place: at("finance/a")}
		return set.Match(scribe, &touch, now, nil) &^ policy.RulesChecked
	}
	add := fmt.Sprintf(`{"verdict":" Ask","agent_id":%q,"op":"POST","path":"/Finance/","when":"after.fields.total > 1000\r\n",
		"approvers":2,"ends_at":"2999-01-31T10:00:00.123456789+01:00"}`, scribe)
	added := apply(t, org, add)
	const says = "Scribe must ask 2 people to post records in Finance when after.fields.total > 1000, until 31 January 2999, 09:00 UTC."
	if listed := page(org, rule.Query{}).Items; len(listed) != 1 || listed[0].ID != added.ID || listed[0].Says != says || added.Before != nil {
		t.Fatalf("listed %+v after %+v", listed, added)
	}
	var learnt id.Rule
	org.Send(func(b *pgx.Batch) { rule.QueueID(b, org.ID, added.After, &learnt) })
	if again := org.Plan(rule.Target, add); !again.Unchanged || learnt != added.ID || again.Touches[0].Needs != change.Admin {
		t.Errorf("saving it again: %+v; its id is %s", again, learnt)
	}
	if matches(org) != policy.MatchAsk || matches(org.Neighbour()) != 0 {
		t.Error("the rule must hold in its org and no other")
	}

	replace, remove := fmt.Sprintf(`{"id":%q,"verdict":"never"}`, added.ID), fmt.Sprintf(`{"id":%q,"remove":true}`, added.ID)
	removal := org.Plan(rule.Target, remove)
	if shown := removal.Preview(); *shown.Sections[0].Rows[0].Before != says || len(shown.Warnings) != 1 {
		t.Errorf("preview %s", change.Encode(shown))
	}
	if replaced := apply(t, org, replace); replaced.ID != added.ID || replaced.Before.Verdict != rule.Ask || matches(org) != policy.MatchNever {
		t.Errorf("replaced %+v", replaced)
	}
	if !org.Plan(rule.Target, replace).Unchanged || org.Plan(rule.Target, remove).Base == removal.Base {
		t.Error("the replacement must be settled, and must have moved the base")
	}
	if removed := apply(t, org, remove); removed.After != nil || matches(org) != 0 {
		t.Errorf("removed %+v", removed)
	}
}

func TestWhatOnlyTheDatabaseShowsToBeInvalid(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	other := org.Neighbour()
	theirs, ours := apply(t, other, `{"verdict":"never"}`).ID, apply(t, org, `{"verdict":"never"}`).ID
	apply(t, org, `{"verdict":"ask"}`)
	for payload, code := range map[string]fault.Code{
		fmt.Sprintf(`{"verdict":"ask","agent_id":%q}`, addAgent(other)): fault.CodeNotFound,
		fmt.Sprintf(`{"verdict":"allow","id":%q}`, theirs):              fault.CodeNotFound,
		fmt.Sprintf(`{"remove":true,"id":%q}`, theirs):                  fault.CodeNotFound,
		fmt.Sprintf(`{"verdict":"ask","id":%q}`, ours):                  rule.CodeDuplicate,
		`{"verdict":"never","ends_at":"2001-01-01T00:00:00Z"}`:          fault.CodeInvalid,
	} {
		if plan := org.Plan(rule.Target, payload); !fault.Has(plan.Invalid, code) || plan.Unchanged || len(plan.Preview().Sections) != 1 {
			t.Errorf("%s: got %v", payload, plan.Invalid)
		}
	}
}

func TestABadRuleNamesTheFieldAtFault(t *testing.T) {
	t.Parallel()
	for field, members := range map[string][]string{
		"op":           {`"op":"approve"`},
		"effect":       {`"effect":"read"`},
		"agent_id":     {`"agent_id":"scribe"`},
		"kind":         {`"kind":"{a"`, `"kind":"a","op":"call"`},
		"tool":         {`"tool":"[a"`, `"tool":"a\u0000"`, `"tool":"a","path":"b"`, `"tool":"a","op":"update"`},
		"path":         {`"path":"a/["`, `"path":"/"`, `"path":"a/../b"`, `"path":"a\\b"`, `"path":"a","op":"set_rule"`, `"path":"` + strings.Repeat("{a,b}", 30) + `"`},
		"approvers":    {`"approvers":6`, `"approvers":-1`, `"approvers":2`},
		"other_person": {`"other_person":true`},
		"ends_at":      {`"ends_at":"soon"`, `"ends_at":"9999-12-31T23:00:00-05:00"`},
		"id":           {`"remove":true`},
		"remove":       {fmt.Sprintf(`"remove":true,"id":%q`, id.New[id.Rule]())},
		"when": {
			`"when":"after.fields.total >"`, `"when":"total > 1"`, `"when":"1 + 1"`, `"when":"after.fields.total"`, `"when":"after.total > 1"`,
			`"when":"after.path.startsWith('Finance')"`, `"when":"before.kind in ['Invoice']"`, `"when":"after.status == 'Accepted'"`, `"when":"after.body.matches('(')"`,
			`"when":"` + strings.Repeat("(", 1000) + `true` + strings.Repeat(")", 1000) + `"`, `"when":"` + strings.Repeat("true && ", 500) + `true"`,
		},
	} {
		for _, member := range members {
			changetest.WantRefused(t, rule.Target, `{"verdict":"never",`+member+`}`, field)
		}
	}
	changetest.WantRefused(t, rule.Target, `{}`, "verdict")
}

func TestPagesListEachRuleOnceNewestFirst(t *testing.T) {
	t.Parallel()
	org := changetest.NewOrg(t)
	scribe := addAgent(org)
	var want, got []id.Rule
	for i, who := range []id.Agent{{}, scribe, {}, addAgent(org), scribe, {}} {
		want = slices.Insert(want, 0, apply(t, org, fmt.Sprintf(`{"verdict":"ask","agent_id":%q,"path":"f%d"}`, who, i)).ID)
	}
	for q := (rule.Query{Limit: 3}); len(got) == 0 || !q.After.IsZero(); {
		p := page(org, q)
		for _, item := range p.Items {
			got = append(got, item.ID)
		}
		q.After = p.Next
	}
	own, held := page(org, rule.Query{Agent: scribe}), page(org, rule.Query{Agent: scribe, OrgWide: true})
	if !slices.Equal(got, want) || len(own.Items) != 2 || len(held.Items) != 5 {
		t.Errorf("got %v, want %v; the agent has %d and is held by %d", got, want, len(own.Items), len(held.Items))
	}
}

func TestSentences(t *testing.T) {
	t.Parallel()
	for r, want := range map[rule.Rule]string{
		{Verdict: "never", Op: "delete", Path: "finance"}:              "Agents may never delete records in finance.",
		{Verdict: "allow", Agent: agent, Effect: "edit", Kind: "note"}: "Scribe may edit anything of the kind note without asking.",
		{Verdict: "ask", Tool: "mail_*", OtherPerson: true}:            "Agents must ask someone other than the agent's own person to use mail_*.",
	} {
		if got := r.Sentence("Scribe"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	var narrow []rule.Rule
	for _, op := range change.AgentOps {
		narrow = append(narrow, rule.Rule{Op: op})
	}
	for _, effect := range policy.AllEffects.Names() {
		narrow = append(narrow, rule.Rule{Effect: effect})
	}
	for _, r := range narrow {
		if r.Sentence("") == new(rule.Rule).Sentence("") {
			t.Errorf("%s%s reads as any change", r.Op, r.Effect)
		}
	}
}
