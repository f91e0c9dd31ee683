package audit

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"countersign/internal/change"
	"countersign/internal/policy"
)

func pick[T ~string](random *rand.Rand, scale policy.Scale[T]) T {
	return scale[random.IntN(len(scale))]
}

func TestEveryFactSurvivesPacking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		facts := policy.Facts{
			Scope: pick(random, policy.Scopes), Capability: pick(random, policy.Capabilities), AgentWrites: pick(random, policy.AgentWritesScale),
			WritePolicy: pick(random, policy.WritePolicies), Posting: pick(random, policy.Postings), Choice: pick(random, policy.Choices),
			WriteMode: pick(random, policy.WriteModes), Visibility: pick(random, policy.Visibilities), Shape: pick(random, policy.Shapes),
			Effects: policy.Effects(random.IntN(int(policy.AllEffects) + 1)), Rules: policy.Matches(random.IntN(32)),
		}
		// By reflection, so that a new flag cannot be left out of the layout.
		for _, field := range reflect.ValueOf(&facts).Elem().Fields() {
			if field.Kind() == reflect.Bool {
				field.SetBool(random.IntN(2) == 0)
			}
		}
		from, to := change.Place{Path: "a", Kind: "note"}, change.Place{Path: "b", Kind: "note"}
		touched := []Touched{
			{change.Subject{Op: change.OpMove, Part: change.PartLeaves, Effects: facts.Effects, Place: from, Other: to}, facts},
			{change.Subject{Op: change.OpMove, Part: change.PartEnters, Effects: facts.Effects, Place: to, Other: from}, facts},
		}
		stored := pack(slices.Clone(touched), true)
		if got := stored.AppendTouched(nil, change.OpMove); !slices.Equal(got, touched) {
			t.Fatalf("got %+v\nwant %+v", got, touched)
		}
	}
}

func TestAStoredWordKeepsItsMeaning(t *testing.T) {
	stored := Stored{Paths: []string{"a", "b"}, Kinds: []string{"note", "note"}, Facts: []int64{0xfcf932fc10081, 0xf}}
	want := policy.Facts{
		Scope: policy.ScopeWrite, Capability: policy.CapabilityWrite, AgentWrites: policy.On, WritePolicy: policy.PolicyConflicts,
		Posting: policy.PostingReview, Choice: policy.NoChoice, WriteMode: policy.ModeNormal, Visibility: policy.Open, Shape: policy.ShapeNewDoc,
		Effects: policy.EffectCreate, Rules: policy.RulesChecked, Permitted: true, Granted: true, OpenToAgents: true, SparesPosted: true,
		SparesAccepted: true, Trusted: true, FollowsDefault: true, BudgetLeft: true, DailyLeft: true, NotRejected: true, QueueHasRoom: true,
	}
	touched := stored.AppendTouched(nil, change.OpCreate)
	if touched[0].Facts != want {
		t.Errorf("format 1 now reads as %+v", touched[0].Facts)
	}
	if touched[1].Facts != (policy.Facts{}) {
		t.Errorf("an unknown format reads as %+v", touched[1].Facts)
	}
}
