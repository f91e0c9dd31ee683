package api

import (
	"cmp"
	"context"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/wire"
)

// MountAgents adds the calls about agents.
func (a *API) MountAgents() {
	route(a, op{pattern: "GET /api/agents", id: "list-agents", summary: "List agents by name"}, a.agents)
	route(a, op{pattern: "GET /api/agents/{id}", id: "read-agent", summary: "Read an agent"}, a.agent)
	route(a, op{pattern: "PATCH /api/agents/{id}", id: "set-agent", waits: true, summary: "Change an agent's write mode, capabilities, upstreams or budget"}, a.setAgent)
}

// OnAgent is embedded in the input of a call about one agent.
type OnAgent struct {
	Call
	ID string `path:"id"`
}

type listAgentsInput struct {
	Call
	Paging
}

func (a *API) agents(ctx context.Context, in *listAgentsInput) (list wire.List[wire.Agent], err error) {
	after, afterErr := queryID[id.Agent]("after", in.After)
	var agents []agent.Agent
	view, err := a.reader.Read(ctx, in.credential, func(b *change.Batch) { agent.QueueList(b, in.credential.Org, after, in.Limit+1, &agents) })
	if err := cmp.Or(err, afterErr); err != nil {
		return list, err
	}
	if len(agents) > in.Limit {
		agents, list.Next = agents[:in.Limit], agents[in.Limit-1].ID.String()
	}
	list.Items = wire.Each(agents, func(g *agent.Agent) wire.Agent { return wire.AgentOf(g, &view.Org.Settings) })
	return list, nil
}

func (a *API) agent(ctx context.Context, in *OnAgent) (wire.Agent, error) {
	agentID, idErr := pathID[id.Agent]("agent", in.ID)
	var found *agent.Agent
	view, err := a.reader.Read(ctx, in.credential, func(b *change.Batch) { agent.QueueGet(b, in.credential.Org, agentID, &found) })
	if err != nil || found == nil {
		return wire.Agent{}, cmp.Or[error](err, idErr, fault.NotFound("agent"))
	}
	return wire.AgentOf(found, &view.Org.Settings), nil
}

type setAgentInput struct {
	OnAgent
	Sends[agent.Changes]
}

func (a *API) setAgent(ctx context.Context, in *setAgentInput) (wire.Agent, error) {
	agentID, err := pathID[id.Agent]("agent", in.ID)
	if err == nil {
		err = a.apply(ctx, &in.Call, change.With(change.OpSetAgent, agent.Patch{Agent: agentID, Changes: in.sent}))
	}
	if err != nil {
		return wire.Agent{}, err
	}
	return a.agent(ctx, &in.OnAgent)
}
