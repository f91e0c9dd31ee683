package gate

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Supposed is what an agent's change would meet now.
type Supposed struct {
	policy.Decision
	Rules []id.Rule // the rules that match
}

// Suppose decides a change as if a connection had just asked for it, for a person who may read all that it touches.
// It keeps nothing. An error about the change is the one that the agent would get.
func (g *Gate) Suppose(ctx context.Context, view *access.View, connection id.Connection, c change.Change) (*Supposed, error) {
	job, err := g.prepare(view.Org.ID, &c)
	if err != nil {
		return nil, err
	}
	s := submission{change: &c, job: job, fingerprint: fingerprint(view.Org.ID, c), credential: access.Credential{Org: view.Org.ID}}
	for attempt := 1; ; attempt++ {
		var caller change.Caller
		err := g.reader.Send(ctx, view, func(b *pgx.Batch) {
			access.QueueConnection(b, view.Org.ID, connection, &caller)
			s.read(b)
		})
		if err != nil {
			return nil, err
		}
		if !caller.IsAgent() || view.IsAgent() {
			return nil, fault.NotFound("connection").On("connection_id")
		}
		caller.Choice = caller.Connection.Choice(policy.NoChoice)
		if supposed, err := s.suppose(view, view.As(caller)); !errors.Is(err, change.ErrAgain) || attempt == maxAttempts {
			return supposed, err
		}
	}
}

func (s *submission) suppose(reader, agent *access.View) (*Supposed, error) {
	j, err := judge(agent, s.change, s.job)
	switch {
	case err != nil:
		return nil, err
	case !reader.MayReadAll(j.plan.Touches):
		return nil, fault.NotFound("record").On("path")
	case j.objection() != nil:
		return nil, j.objection()
	}
	s.weighEarlier(j)
	return &Supposed{j.decision, j.rules.IDs}, nil
}
