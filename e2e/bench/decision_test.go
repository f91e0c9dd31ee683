package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/cedar-policy/cedar-go"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

var scribe, clerk = id.New[id.Agent](), id.New[id.Agent]()

func tenRules() []rule.Rule {
	return []rule.Rule{
		{Verdict: rule.Never, Path: "hr"},
		{Verdict: rule.Never, Op: change.OpDelete, Path: "finance"},
		{Verdict: rule.Never, Tool: "shell_*"},
		{Verdict: rule.Never, Agent: clerk, Path: "legal"},
		{Verdict: rule.Ask, Kind: "invoice"},
		{Verdict: rule.Ask, Op: change.OpUpdate, Path: "legal/contracts"},
		{Verdict: rule.Ask, Tool: "mail_send"},
		{Verdict: rule.Allow, Agent: scribe, Path: "notes"},
		{Verdict: rule.Allow, Op: change.OpCreate, Path: "inbox"},
		{Verdict: rule.Allow, Agent: clerk, Path: "finance", Kind: "note"},
	}
}

// manyRules adds rules for other agents, paths, kinds and tools. Many nearly match a question, and some start with a wildcard.
func manyRules(n int) []rule.Rule {
	rules := tenRules()
	for i := len(rules); i < n; i++ {
		r := rule.Rule{Verdict: rule.Verdicts[i%3]}
		switch i % 7 {
		case 0:
			r.Agent, r.Path = id.New[id.Agent](), "notes"
		case 1:
			r.Path = fmt.Sprintf("%s/project-%d/**", []string{"notes", "finance", "clients"}[i%3], i)
		case 2:
			r.Kind = fmt.Sprintf("form-%d", i)
		case 3:
			r.Tool = fmt.Sprintf("app%d_*", i)
		case 4:
			r.Path = fmt.Sprintf("**/vault-%d/**", i)
		case 5:
			r.Tool = fmt.Sprintf("*_wipe%d", i)
		default:
			r.Agent, r.Path = scribe, fmt.Sprintf("teams/%d/*.md", i)
		}
		rules = append(rules, r)
	}
	return rules
}

// cedarPolicies is tenRules for agents whose default write mode is Ask first. Cedar has two answers, so
// it allows what applies directly. It is spared the other rows of the table, apart from the switch and the scope.
const cedarPolicies = `
forbid (principal, action, resource) when { context.path like "hr/*" };
forbid (principal, action == Action::"delete", resource) when { context.path like "finance/*" };
forbid (principal, action, resource) when { context.tool like "shell_*" };
forbid (principal == Agent::"CLERK", action, resource) when { context.path like "legal/*" };
forbid (principal, action, resource) when { context.kind == "invoice" };
forbid (principal, action == Action::"update", resource) when { context.path like "legal/contracts/*" };
forbid (principal, action, resource) when { context.tool == "mail_send" };
permit (principal == Agent::"SCRIBE", action in [Action::"create", Action::"update"], resource)
	when { context.path like "notes/*" && context.writes == "on" && context.scope == "write" };
permit (principal, action == Action::"create", resource)
	when { context.path like "inbox/*" && context.writes == "on" && context.scope == "write" };
permit (principal == Agent::"CLERK", action in [Action::"create", Action::"update"], resource)
	when { context.path like "finance/*" && context.kind == "note" && context.writes == "on" && context.scope == "write" };`

// question is one change, ready for both engines.
type question struct {
	agent   id.Agent
	touch   change.Touch
	facts   policy.Facts
	request cedar.Request
}

func questions() []question {
	var subjects []change.Subject
	for _, path := range []change.PathKey{"notes/project-4242/plan", "inbox/idea", "finance/q1", "hr/reviews/a", "legal/contracts/acme", "teams/4242/call.md"} {
		for _, kind := range []string{"note", "invoice"} {
			place := change.Place{Path: path, Kind: kind}
			subjects = append(subjects,
				change.Subject{Op: change.OpCreate, Effects: policy.EffectCreate, Place: place},
				change.Subject{Op: change.OpUpdate, Effects: policy.EffectEdit, Place: place},
				change.Subject{Op: change.OpDelete, Effects: policy.EffectDestructive, Place: place})
		}
	}
	for _, tool := range []string{"shell_run", "mail_send", "calendar_add"} {
		subjects = append(subjects, change.Subject{Op: change.OpCall, Effects: policy.EffectEdit, Tool: tool})
	}
	var all []question
	for _, agent := range []id.Agent{scribe, clerk} {
		for _, subject := range subjects {
			all = append(all, newQuestion(agent, subject, policy.On, policy.ScopeWrite),
				newQuestion(agent, subject, policy.Off, policy.ScopeWrite), newQuestion(agent, subject, policy.On, policy.ScopePropose))
		}
	}
	return all
}

func newQuestion(agent id.Agent, s change.Subject, writes policy.Switch, scope policy.Scope) question {
	return question{
		agent: agent,
		touch: change.Touch{Subject: s},
		facts: policy.Facts{
			Scope: scope, Capability: policy.CapabilityWrite, AgentWrites: writes, WritePolicy: policy.PolicyConflicts,
			Posting: policy.PostingReview, Choice: policy.NoChoice, WriteMode: policy.ModeAskFirst, FollowsDefault: true,
			Visibility: policy.Open, Shape: policy.ShapeCurrentEdit, Effects: s.Effects,
			Permitted: true, Granted: true, OpenToAgents: true, SparesPosted: true, SparesAccepted: true, Trusted: true,
			BudgetLeft: true, DailyLeft: true, NotRejected: true, QueueHasRoom: true,
		},
		request: cedar.Request{
			Principal: cedar.NewEntityUID("Agent", cedar.String(agent.String())),
			Action:    cedar.NewEntityUID("Action", cedar.String(s.Op)),
			Resource:  cedar.NewEntityUID("Record", cedar.String(s.Path)),
			Context: cedar.NewRecord(cedar.RecordMap{
				"path": cedar.String(s.Path), "kind": cedar.String(s.Kind), "tool": cedar.String(s.Tool),
				"writes": cedar.String(writes), "scope": cedar.String(scope),
			}),
		},
	}
}

// engine reports whether a change applies directly.
type engine struct {
	name    string
	applies func(*question) bool
}

// engines returns cedar-go, the decision with 10 and with 10,000 rules, and the bare decision, once they agree on every question.
func engines(tb testing.TB, all []question) []engine {
	tb.Helper()
	source := strings.NewReplacer("SCRIBE", scribe.String(), "CLERK", clerk.String()).Replace(cedarPolicies)
	policies, err := cedar.NewPolicySetFromBytes("rules.cedar", []byte(source))
	if err != nil {
		tb.Fatal(err)
	}
	now, entities := time.Now(), cedar.EntityMap{}
	with := func(set *rule.Set) func(*question) bool {
		return func(q *question) bool {
			q.facts.Rules = set.Match(q.agent, &q.touch, now, nil)
			return policy.Decide(&q.facts).Outcome() == policy.Applied
		}
	}
	list := []engine{
		{"cedar", func(q *question) bool {
			decision, diagnostic := cedar.Authorize(policies, entities, q.request)
			if len(diagnostic.Errors) > 0 {
				tb.Fatal(diagnostic.Errors)
			}
			return decision == cedar.Allow
		}},
		{"10-rules", with(rule.Compile(tenRules()))},
		{"10000-rules", with(rule.Compile(manyRules(10_000)))},
		{"bare", func(q *question) bool { return policy.Decide(&q.facts).Outcome() == policy.Applied }},
	}
	applied := 0
	for i := range all {
		want := list[0].applies(&all[i])
		for _, e := range list[1:] {
			if e.applies(&all[i]) != want {
				tb.Fatalf("%s and cedar-go differ on %+v", e.name, all[i].touch.Subject)
			}
		}
		if want {
			applied++
		}
	}
	if applied == 0 || applied == len(all) {
		tb.Fatalf("%d of %d changes apply, so the answers do not vary", applied, len(all))
	}
	return list
}

// BenchmarkDecision gives the engines short turns and keeps each one's best, so that a busy machine favours none of them.
func BenchmarkDecision(b *testing.B) {
	all := questions()
	list := engines(b, all)
	const passes = 4
	turn := func(e engine) {
		for range passes {
			for i := range all {
				e.applies(&all[i])
			}
		}
	}
	best := []float64{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	for b.Loop() {
		for i, e := range list {
			start := time.Now()
			turn(e)
			best[i] = min(best[i], float64(time.Since(start))/float64(passes*len(all)))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, e := range list {
		b.ReportMetric(best[i], e.name+"-ns")
	}
	bareSpeedup, speedup, growth := best[0]/best[3], best[0]/best[1], best[2]/best[1]
	b.ReportMetric(bareSpeedup, "cedar/bare")
	b.ReportMetric(speedup, "cedar/10-rules")
	b.ReportMetric(growth, "10000/10-rules")
	if bareSpeedup < 10 || speedup < 10 || growth > 2 {
		b.Errorf("the decision is %.1fx cedar-go bare and %.1fx with 10 rules (want 10x); 10,000 rules take %.2fx that (want at most 2x); ns: %.0f",
			bareSpeedup, speedup, growth, best)
	}
	for _, e := range list[1:] {
		if n := testing.AllocsPerRun(5, func() { turn(e) }); n != 0 {
			b.Errorf("%s allocates", e.name)
		}
	}
}

// BenchmarkCompileRules is what a server pays after each change to the policy of an org with 10,000 conditional rules.
func BenchmarkCompileRules(b *testing.B) {
	rules := manyRules(10_000)
	for i := range rules {
		rules[i].When = fmt.Sprintf("after.fields.total > %d", i)
	}
	for b.Loop() {
		rule.Compile(rules)
	}
}
