package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"countersign/e2e/harness"
)

// BenchmarkUndo compares undoing 10,000 of a connection's changes with undoing 1,000.
func BenchmarkUndo(b *testing.B) {
	server := harness.Start(b)
	undo := func(changes int) time.Duration {
		org := server.NewOrg(b, "on")
		org.Set(b, harness.J{"session_budget": nil})
		agent := org.Owner.Key(b, "Writer", "write")
		writes := load{clients: slices.Repeat([]harness.Client{agent.Client}, 10), path: "/api/changes", body: createArguments, expect: applied}
		writes.run(b, changes/10)
		start := time.Now()
		report := org.Owner.Post(b, "/api/tokens/"+agent.ConnectionID+"/undo", nil)
		spent := time.Since(start)
		report.Want(200, "undone.#", fmt.Sprint(changes))
		return spent
	}
	undo(1000)
	var small, large time.Duration
	for b.Loop() {
		small += (undo(1000) + undo(1000) + undo(1000)) / 3
		large += undo(10_000)
	}
	b.Logf("1,000 changes in %v, 10,000 in %v", small/time.Duration(b.N), large/time.Duration(b.N))
	atMost(b, "10k/1k", large.Seconds()/small.Seconds(), 12)
}
