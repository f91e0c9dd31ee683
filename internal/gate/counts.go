package gate

import (
	"sync"

	"countersign/internal/policy"
)

// counts are the decisions that a gate has committed.
type counts struct {
	mu        sync.Mutex
	byOutcome map[policy.Outcome]uint64
}

func (c *counts) add(outcomes []policy.Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, outcome := range outcomes {
		c.byOutcome[outcome]++
	}
}

// Decided counts the decisions with that outcome that this gate has put on the trail.
func (g *Gate) Decided(outcome policy.Outcome) uint64 {
	g.counts.mu.Lock()
	defer g.counts.mu.Unlock()
	return g.counts.byOutcome[outcome]
}
