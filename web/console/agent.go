package console

import (
	"slices"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
	"countersign/internal/status"
	"countersign/internal/upstream"
	"countersign/views"
)

// How much of each list an agent's page shows.
const (
	agentRulesShown  = 20
	agentEventsShown = 15
)

// offeredAgents bounds a list to choose an agent from. Any other is chosen from its own page.
const offeredAgents = 100

func (accessPages) showAgent(v *visit, code int, form views.Form) error {
	agentID, err := pathID[id.Agent](v, "agent")
	if err != nil {
		return err
	}
	var d views.AgentDetails
	view, err := v.read(func(b *change.Batch) {
		agent.QueueGet(b, v.org.Org, agentID, &d.Agent)
		upstream.QueueList(b, v.org.Org, &d.Upstreams)
		rule.QueuePage(b, v.org.Org, rule.Query{Agent: agentID, OrgWide: true, Limit: agentRulesShown}, &d.Rules)
		audit.QueueList(b, v.org.Org, change.Person{ID: v.account.ID, Role: v.org.Role}, audit.Filter{Agent: agentID, Limit: agentEventsShown}, &d.Recent)
	})
	if err != nil {
		return err
	}
	if d.Agent == nil {
		return fault.NotFound("agent")
	}
	if d.ConnectionList, err = listConnections(v, view, agent.Filter{Agent: agentID}, v.orgURL("agents", agentID.String())); err != nil {
		return err
	}
	d.MayManage = view.Person.Role.AtLeast(d.Agent.ManagedBy(view.Person.ID))
	d.Recent = slices.DeleteFunc(d.Recent, func(e audit.Entry) bool { return e.Outcome == "" })
	d.Rules.Items = slices.DeleteFunc(d.Rules.Items, func(r rule.Listed) bool { return r.Ended(view.Now) })
	decideModes(view, &d)

	if !form.Values.Has("session_budget") {
		form.Tick("posting", d.Agent.Posting)
		form.Tick("administration", d.Agent.Administration)
		if d.Agent.OwnBudget {
			form.Set("session_budget", change.LimitText(d.Agent.SessionBudget))
		}
	}
	fillForm(&form, map[string]string{"write_mode": string(d.Agent.WriteMode)})
	return v.page(code, d.Agent.Name, views.AgentPage(d, form))
}

// decideModes asks the decision what the agent's widest connection would meet under each write mode.
func decideModes(view *access.View, d *views.AgentDetails) {
	caller := change.Caller{Org: view.Org, Person: d.Agent.Person, Agent: d.Agent.Agent, Connection: change.Connection{Scope: policy.ScopeWrite}}
	if len(d.Connections) > 0 {
		widest := slices.MaxFunc(d.Connections, func(a, b agent.Connection) int { return slices.Compare(reach(a), reach(b)) })
		d.Basis, caller.Connection = &widest, widest.Connection
	}
	caller.Choice = caller.Connection.Choice(policy.NoChoice)
	d.Outcomes = map[policy.WriteMode][]status.Outcome{}
	for _, mode := range append([]policy.WriteMode{""}, policy.WriteModes...) {
		caller.Agent.WriteMode = mode
		d.Outcomes[mode] = status.Outcomes(view.As(caller))
	}
	create, edit := d.Outcomes[policy.ModeNormal][0], d.Outcomes[policy.ModeNormal][1]
	if create.Would == policy.Applied || edit.Would == policy.Applied {
		return
	}
	d.Overrides = []policy.Because{create.Because}
	if caller.Connection.Scope == policy.ScopePropose {
		d.Overrides = slices.Compact(append(d.Overrides, policy.BecauseProposeOnly))
	}
}

// reach orders connections by how much they may do: scope, then trust, then autopilot.
func reach(c agent.Connection) []int {
	trust := 1
	if c.Untrusted {
		trust = 0
	}
	return []int{policy.Scopes.Rank(c.Scope), trust, policy.Choices.Rank(c.Choice(policy.NoChoice))}
}

func (p accessPages) saveWriteMode(v *visit) error {
	form := v.form()
	mode := change.Nullable[policy.WriteMode]{Sent: form.Values.Has("write_mode")}
	if chosen := form.Trimmed("write_mode"); chosen != "" {
		mode.Value = new(policy.WriteMode(chosen))
	}
	return p.saveAgent(v, form, agent.Changes{WriteMode: mode}, "Write mode saved.")
}

func (p accessPages) saveCapabilities(v *visit) (err error) {
	form := v.form()
	changes := agent.Changes{
		Posting: new(form.Checked("posting")), Administration: new(form.Checked("administration")), OrgBudget: form.Trimmed("session_budget") == "",
	}
	if !changes.OrgBudget {
		if changes.SessionBudget, err = limitField(form, "session_budget"); err != nil {
			return v.invalid(form, err, p.showAgent)
		}
	}
	return p.saveAgent(v, form, changes, "Capabilities and budget saved.")
}

func (p accessPages) saveAgent(v *visit, form views.Form, changes agent.Changes, message string) error {
	agentID, err := pathID[id.Agent](v, "agent")
	if err != nil {
		return err
	}
	page := v.orgURL("agents", agentID.String())
	asked := change.With(change.OpSetAgent, agent.Patch{Agent: agentID, Changes: changes})
	if shown, err := v.console.replayFirst(v, page, asked); shown || err != nil {
		return err
	}
	if err := v.submit(asked); err != nil {
		return v.invalid(form, err, p.showAgent)
	}
	return v.done(page, message)
}
