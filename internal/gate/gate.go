// Package gate is the shared decision service. Every change, a person's too, passes through it:
// one transaction holds the locks, the decision, the change or its proposal, the counters and the trail.
package gate

import (
	"log/slog"
	"maps"
	"slices"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Gate decides changes and carries them out.
type Gate struct {
	reader  *access.Reader
	targets change.Targets
	baseURL string
	log     *slog.Logger
	// These are shared with the gates that With returns.
	lanes  *lanes
	counts *counts
}

// New returns a gate that hands each op to its target. baseURL is where people reach the console.
func New(reader *access.Reader, targets change.Targets, baseURL string, log *slog.Logger) *Gate {
	return &Gate{
		reader: reader, targets: targets, baseURL: baseURL, log: log,
		lanes: &lanes{byKey: map[laneKey]*lane{}}, counts: &counts{byOutcome: map[policy.Outcome]uint64{}},
	}
}

// ReviewURL is the page of one Request.
func (g *Gate) ReviewURL(org id.Org, proposal id.Proposal) string {
	return g.baseURL + "/o/" + org.String() + "/review/" + proposal.String()
}

// prepare checks a change and brings it to its stored form.
func (g *Gate) prepare(org id.Org, c *change.Change) (change.Job, error) {
	target, ok := g.targets[c.Op]
	if !ok {
		op, err := change.OneOf("op", c.Op, slices.Sorted(maps.Keys(g.targets)))
		if err != nil {
			return nil, err
		}
		c.Op, target = op, g.targets[op]
	}
	if err := change.Settle("origin", &c.Origin, []change.Origin{change.OriginExternal}); err != nil {
		return nil, err
	}
	if err := change.CheckText("note", c.Note, change.MaxNote); err != nil {
		return nil, err
	}
	return target(org, c)
}

// With returns the same gate for one op, handled by this target. It is for a caller that must hand its job
// something no Change may hold, such as a secret, or that needs the job back afterwards.
func (g *Gate) With(op change.Op, target change.Target) *Gate {
	only := *g
	only.targets = change.Targets{op: target}
	return &only
}
