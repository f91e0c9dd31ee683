package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/rule"
	"countersign/views"
)

const rulesPerPage = 50

type rulePages struct{}

// MountRules adds the Rules tab of Settings.
func (c *Console) MountRules() {
	p := rulePages{}
	c.org.GET("/settings/rules", p.list)
	c.org.GET("/settings/rules/new", p.add)
	c.org.POST("/settings/rules/new", p.save)
	c.org.GET("/settings/rules/:id", p.edit)
	c.org.POST("/settings/rules/:id", p.save)
	c.org.GET("/settings/rules/:id/remove", opened(p.askRemoval))
	c.org.POST("/settings/rules/:id/remove", p.remove)
}

func (p rulePages) list(v *visit) error {
	after, _ := id.Parse[id.Rule](v.QueryParam("after")) // anything else is the first page
	agentID, _ := id.Parse[id.Agent](v.QueryParam("agent"))
	list := views.RuleList{Later: !after.IsZero()}
	a, view, err := readAdministration(v, func(b *change.Batch) {
		rule.QueuePage(b, v.org.Org, rule.Query{Agent: agentID, OrgWide: true, After: after, Limit: rulesPerPage}, &list.Page)
		agent.QueueGet(b, v.org.Org, agentID, &list.Agent)
	})
	if err != nil {
		return err
	}
	if v.QueryParam("agent") != "" && list.Agent == nil {
		return fault.NotFound("agent")
	}
	list.Administration, list.Now = a, view.Now
	return v.page(http.StatusOK, "Rules", views.RulesPage(list))
}

func (p rulePages) add(v *visit) error {
	return p.show(v, http.StatusOK, views.Form{Values: url.Values{"verdict": {string(rule.Ask)}, "agent_id": {v.QueryParam("agent")}}})
}

func (p rulePages) edit(v *visit) error {
	_, _, found, err := p.find(v)
	if err != nil {
		return err
	}
	return p.show(v, http.StatusOK, formOfRule(&found.Rule))
}

func (p rulePages) find(v *visit) (views.Administration, *access.View, *rule.Listed, error) {
	ruleID, idErr := pathID[id.Rule](v, "rule")
	var found []rule.Listed
	a, view, err := readAdministration(v, func(b *change.Batch) { rule.QueueByID(b, v.org.Org, []id.Rule{ruleID}, &found) })
	if err != nil || len(found) == 0 {
		return a, nil, nil, cmp.Or[error](err, idErr, fault.NotFound("rule"))
	}
	return a, view, &found[0], nil
}

func (p rulePages) show(v *visit, status int, form views.Form) error {
	chosenID, _ := id.Parse[id.Agent](form.Get("agent_id"))
	var agents []agent.Agent
	a, _, err := readAdministration(v, func(b *change.Batch) { agent.QueueChoices(b, v.org.Org, chosenID, offeredAgents, &agents) })
	if err := cmp.Or(err, formFor(change.Admin, a, "change rules")); err != nil {
		return err
	}
	// A list that lacked the agent would quietly make the rule one for the whole org.
	if form.Get("agent_id") != "" && !slices.ContainsFunc(agents, func(g agent.Agent) bool { return g.ID == chosenID }) {
		return fault.NotFound("agent")
	}
	form.Set("agent_id", chosenID.String())
	title := "Add a rule"
	if v.Param("id") != "" {
		title = "Edit a rule"
	}
	return v.page(status, title, views.RuleFormPage(a, form, title, agents))
}

func (p rulePages) save(v *visit) error {
	form := v.form()
	typed, err := ruleOfForm(form)
	if err == nil && v.Param("id") != "" {
		typed.ID, err = pathID[id.Rule](v, "rule")
	}
	if err != nil {
		return v.invalid(form, err, p.show)
	}
	asked := change.With(change.OpSetRule, rule.Patch{Rule: typed})
	if shown, err := v.console.replayFirst(v, v.orgURL("settings", "rules"), asked); shown || err != nil {
		return err
	}
	if err := v.submit(asked); err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.done(v.orgURL("settings", "rules"), "The rule is saved, and holds from now on.")
}

func (p rulePages) askRemoval(v *visit, status int, form views.Form) error {
	a, view, found, err := p.find(v)
	if err := cmp.Or(err, formFor(change.Admin, a, "change rules")); err != nil {
		return err
	}
	return v.page(status, "Remove a rule", views.RemoveRulePage(a, form, *found, view.Now))
}

func (p rulePages) remove(v *visit) error {
	ruleID, err := pathID[id.Rule](v, "rule")
	if err != nil {
		return err
	}
	asked := change.With(change.OpSetRule, rule.Patch{Rule: rule.Rule{ID: ruleID}, Remove: true})
	if shown, err := v.console.replayFirst(v, v.orgURL("settings", "rules"), asked); shown || err != nil {
		return err
	}
	if err := v.submit(asked); err != nil && !fault.Has(err, fault.CodeNotFound) {
		return v.invalid(views.Form{}, err, p.askRemoval)
	}
	return v.done(v.orgURL("settings", "rules"), "The rule is removed.")
}
