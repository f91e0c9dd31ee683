// Package gate is the shared decision service. Every change, a person's too, passes through it:
// one transaction holds the locks, the decision, the change or its proposal, the counters and the trail.
package gate

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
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

// unlessStranger returns err, unless the credential is no good: that is the first thing to tell a caller.
func (g *Gate) unlessStranger(ctx context.Context, credential access.Credential, err error) error {
	if _, readErr := g.reader.Read(ctx, credential, nil); readErr != nil {
		return readErr
	}
	return err
}

// isForbidden reports whether err refuses the caller rather than their input.
func isForbidden(err error) bool {
	e, ok := fault.As(err)
	return ok && e.Status == http.StatusForbidden
}

// isAboutChange reports whether err is the fault of one change, so that others may still succeed.
func isAboutChange(err error) bool {
	e, ok := fault.As(err)
	return ok && e.Status != http.StatusUnauthorized && e.Status < http.StatusInternalServerError
}
