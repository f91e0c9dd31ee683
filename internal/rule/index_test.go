package rule_test

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
)

// naive matches one rule with no index and no shortcut.
func naive(r *rule.Rule, who id.Agent, s *change.Subject) bool {
	glob := func(pattern, text string) bool {
		return pattern == "" || text != "" && doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(text))
	}
	inPath := glob(r.Path, string(s.Path))
	if !strings.Contains(path.Base(r.Path), "*") {
		for folder := path.Dir(string(s.Path)); folder != "."; folder = path.Dir(folder) {
			inPath = inPath || glob(r.Path, folder)
		}
	}
	effects := s.Effects.Names()
	hasEffect := r.Effect == "" || slices.Contains(effects, r.Effect) && (r.Verdict != rule.Allow || len(effects) == 1)
	return inPath && hasEffect && glob(r.Kind, s.Kind) && glob(r.Tool, s.Tool) && (r.Op == "" || r.Op == s.Op) && (r.Agent.IsZero() || r.Agent == who)
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func TestTheIndexAgreesWithANaiveMatcher(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	join := func(segments ...string) string {
		parts := make([]string, random.IntN(4))
		for i := range parts {
			parts[i] = pick(random, segments...)
		}
		return strings.Join(parts, "/")
	}
	agents, matched := []id.Agent{{}, {}, {1}, {2}}, 0
	for range 100 {
		rules := make([]rule.Rule, 1+random.IntN(120))
		for i := range rules {
			rules[i] = rule.Rule{
				ID: id.Rule{byte(i)}, Verdict: pick(random, rule.Verdicts...), Agent: pick(random, agents...),
				Op: pick[change.Op](random, "", "", "create", "update"), Effect: pick(random, "", "", "create", "edit"),
				Path: join("a", "A", "ab", "abc", "b", "é", "è", "*", "**", "a*", "*b", "a?", "[ab]", "{a,ab}"),
				Kind: pick(random, "", "", "", "note", "Notes", "no*", "*s"), Tool: pick(random, "", "", "", "", "send", "send_*", "*", "s?nd"),
			}
		}
		set := rule.Compile(rules)
		for range 100 {
			who := pick(random, agents[2:]...)
			touch := change.Touch{Subject: change.Subject{
				Op: pick[change.Op](random, "create", "update"), Effects: policy.Effects(1 + random.IntN(3)), Tool: pick(random, "", "send", "Send_mail", "sand"),
				Place: change.Place{Path: change.PathKey(join("a", "ab", "abc", "b", "é", "è")), Kind: pick(random, "", "note", "notes", "bill")},
			}}
			var found rule.Found
			set.Match(who, &touch, now, &found)
			for i := range rules {
				if got := slices.Contains(found.IDs, rules[i].ID); got != naive(&rules[i], who, &touch.Subject) {
					t.Fatalf("%+v on %+v: matched %v", rules[i], touch.Subject, got)
				}
			}
			matched += len(found.IDs)
		}
	}
	if matched < 10_000 {
		t.Errorf("only %d matches were compared", matched)
	}
}
