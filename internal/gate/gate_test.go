package gate

import (
	"testing"

	"countersign/internal/change"
	"countersign/internal/policy"
)

func TestAGateForOneOpCountsWithItsOriginal(t *testing.T) {
	g := New(nil, nil, "", nil)
	g.counts.mu.Lock() // as it is while another request commits
	only := g.With(change.OpCall, nil)
	g.counts.mu.Unlock()
	if !only.counts.mu.TryLock() {
		t.Fatal("the new gate has a lock that nobody will release")
	}
	only.counts.mu.Unlock()
	only.counts.add([]policy.Outcome{policy.Applied})
	if n := g.Decided(policy.Applied); n != 1 {
		t.Errorf("the original counts %d decisions, want 1", n)
	}
}
