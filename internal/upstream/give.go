package upstream

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// Giving is the payload of give_upstream. An agent that it leaves out stays as it is.
type Giving struct {
	Upstream id.Upstream `json:"upstream_id"`
	Give     []id.Agent  `json:"give,omitempty"`
	Take     []id.Agent  `json:"take,omitempty"`
}

type holder struct {
	id   id.Agent
	name string
	has  bool
}

type givingDetail struct {
	GivenTo   []string `json:"given_to,omitempty"`
	TakenFrom []string `json:"taken_from,omitempty"`
}

func giveTarget(org id.Org, c *change.Change) (change.Job, error) {
	giving, err := change.PayloadOf[Giving](c)
	if err != nil {
		return nil, err
	}
	gives := map[id.Agent]bool{}
	for _, agent := range giving.Give {
		gives[agent] = true
	}
	for _, agent := range giving.Take {
		if gives[agent] {
			return nil, fault.Invalid("take", "take and give name the same agent.")
		}
		gives[agent] = false
	}
	var holders []holder
	return &job{
		org: org, id: giving.Upstream,
		read: func(b *pgx.Batch) {
			change.QueueAll(b, &holders, func(h *holder) []any { return []any{&h.id, &h.name, &h.has} },
				`SELECT id, name, coalesce($2 = ANY (upstreams), false) FROM agents WHERE org_id = $1 AND id = ANY ($3) ORDER BY name_key`,
				org, giving.Upstream, slices.Concat(giving.Give, giving.Take))
		},
		plan: func(u *Upstream) change.Plan { return planGiving(u, holders, gives) },
	}, nil
}

func planGiving(u *Upstream, holders []holder, gives map[id.Agent]bool) change.Plan {
	if len(holders) < len(gives) {
		return change.Plan{Invalid: fault.NotFound("agent")}
	}
	var give, take []id.Agent
	var detail givingDetail
	for _, h := range holders {
		switch {
		case gives[h.id] && !h.has:
			give, detail.GivenTo = append(give, h.id), append(detail.GivenTo, h.name)
		case !gives[h.id] && h.has:
			take, detail.TakenFrom = append(take, h.id), append(detail.TakenFrom, h.name)
		}
	}
	return change.Plan{Action: ActionGiven, Unchanged: len(give)+len(take) == 0, Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
		b.Queue(`UPDATE agents SET upstreams = array_append(upstreams, $1) WHERE id = ANY ($2)`, u.ID, give)
		b.Queue(`UPDATE agents SET upstreams = array_remove(upstreams, $1) WHERE id = ANY ($2)`, u.ID, take)
		return change.Detail(detail)
	}}
}
