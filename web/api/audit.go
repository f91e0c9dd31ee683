package api

import (
	"cmp"
	"context"
	"time"

	"countersign/internal/activity"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/wire"
)

type auditInput struct {
	Call
	Paging
	Action string    `query:"action"`
	Agent  string    `query:"agent_id"`
	Since  time.Time `query:"since"`
	Until  time.Time `query:"until"`
}

// MountAudit adds the call that reads the trail.
func (a *API) MountAudit(trail *activity.Trail) {
	route(a, op{pattern: "GET /api/audit", id: "list-events", summary: "Read the trail, newest first"},
		func(ctx context.Context, in *auditInput) (wire.List[wire.Event], error) {
			view, err := a.reader.Read(ctx, in.credential, nil)
			after, afterErr := queryID[id.Event]("after", in.After)
			agent, agentErr := queryID[id.Agent]("agent_id", in.Agent)
			if err := cmp.Or(err, afterErr, agentErr); err != nil {
				return wire.List[wire.Event]{}, err
			}
			entries, next, err := trail.List(ctx, view, audit.Filter{
				Action: change.Action(in.Action), Agent: agent, Since: in.Since, Until: in.Until, Before: after, Limit: in.Limit,
			})
			return wire.List[wire.Event]{Items: wire.Each(entries, wire.EventOf), Next: next.String()}, err
		})
}
