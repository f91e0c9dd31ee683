package console

import (
	"errors"
	"slices"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/views"
)

// maxRaisable bounds the connections offered while turning Agent writes on. Change access reaches the rest.
const maxRaisable = 200

func generalSettings(v *visit) (s views.GeneralSettings, view *access.View, err error) {
	view, err = v.read(func(b *change.Batch) {
		org.QueueActiveWriteConnections(b, v.org.Org, &s.Writers)
		org.QueueAdministrators(b, v.org.Org, &s.Administrators)
	})
	if err != nil {
		return s, nil, err
	}
	s.Org, s.Person, s.WritePolicy, s.PostingHolds = view.Org, view.Person, view.WritePolicy, autopilotHolds(view)
	return s, view, nil
}

// autopilotHolds asks the decision what would stop the posting of an editor's new agent that may write.
func autopilotHolds(view *access.View) []policy.Because {
	caller := change.Caller{
		Org: view.Org, Person: change.Person{Role: change.Editor}, Agent: change.Agent{ID: id.New[id.Agent](), Posting: true},
		Connection: change.Connection{Scope: policy.ScopeWrite}, Choice: policy.NoChoice,
	}
	caller.Org.AgentPosting = policy.PostingAutopilot
	post := change.Touch{Subject: change.Subject{Op: change.OpPost, Effects: policy.EffectFinal}, Needs: change.Editor}
	facts := view.As(caller).Facts(&post, nil)
	facts.Capability = view.Org.DefaultCapability
	if decision := policy.Decide(&facts); decision.Outcome() != policy.Applied {
		return decision.Holds()
	}
	return nil
}

func (accessPages) showSettings(v *visit, status int, form views.Form) error {
	s, _, err := generalSettings(v)
	if err != nil {
		return err
	}
	fillForm(&form, map[string]string{
		"agent_posting": string(s.Org.AgentPosting), "default_write_mode": string(s.Org.DefaultWriteMode),
		"session_budget": limitValue(s.Org.SessionBudget), "daily_limit": limitValue(s.Org.DailyLimit), "pending_limit": limitValue(s.Org.PendingLimit),
	})
	return v.page(status, "Settings", views.GeneralSettingsPage(s, form))
}

// saveSettings saves whichever of the page's forms was sent. Agent writes has a route of its own.
func (p accessPages) saveSettings(v *visit) error {
	form := v.form()
	budget, budgetErr := limitField(form, "session_budget")
	daily, dailyErr := limitField(form, "daily_limit")
	pending, pendingErr := limitField(form, "pending_limit")
	if err := errors.Join(budgetErr, dailyErr, pendingErr); err != nil {
		return v.invalid(form, err, p.showSettings)
	}
	asked := change.With(change.OpSetSetting, org.Patch{
		Verification: policy.Switch(form.Get("verification")), AgentPosting: policy.Posting(form.Get("agent_posting")),
		DefaultWriteMode: policy.WriteMode(form.Get("default_write_mode")), SessionBudget: budget, DailyLimit: daily, PendingLimit: pending,
	})
	if shown, err := v.console.replayFirst(v, v.orgURL("settings"), asked); shown || err != nil {
		return err
	}
	if err := v.submit(asked); err != nil {
		return v.invalid(form, err, p.showSettings)
	}
	return v.done(v.orgURL("settings"), "Settings saved.")
}

func (accessPages) askAgentWrites(v *visit, status int, form views.Form) error {
	s, view, err := generalSettings(v)
	switch {
	case err != nil:
		return err
	case !s.Person.Administers():
		return fault.Forbidden(fault.CodePermission, "Only an owner or admin can turn on Agent writes. Settings says who they are.")
	case s.Org.AgentWrites == policy.On:
		return v.redirect(v.orgURL("settings"))
	}
	question := views.AgentWritesQuestion{GeneralSettings: s}
	if question.Raisable, err = raisableConnections(v, view); err != nil {
		return err
	}
	replayed, err := v.console.replayOf(v, change.With(change.OpSetSetting, org.Patch{AgentWrites: policy.On}))
	if err != nil {
		return err
	}
	return v.page(status, "Turn on Agent writes", views.AgentWritesConfirmation(question, form, replayed))
}

func raisableConnections(v *visit, view *access.View) (own []agent.Connection, err error) {
	err = v.console.config.Reader.Send(v.ctx(), view, func(b *change.Batch) {
		agent.QueueConnections(b, &view.Caller, agent.Filter{Person: v.account.ID, Scope: policy.ScopePropose, Limit: maxRaisable}, &own)
	})
	return own, err
}

func (p accessPages) setAgentWrites(v *visit) error {
	form := v.form()
	position, err := change.OneOf("agent_writes", policy.Switch(form.Get("agent_writes")), policy.AgentWritesScale)
	if err == nil {
		err = v.submit(change.With(change.OpSetSetting, org.Patch{AgentWrites: position}))
	}
	if err != nil {
		return v.invalid(form, err, p.showSettings)
	}
	if position == policy.Off {
		return v.done(v.orgURL("settings"), "Agent writes is off. Every agent's change now waits in Review.")
	}
	writers, err := raiseConnections(v, form.Values["raise"])
	if err != nil {
		return err
	}
	return v.done(v.orgURL("settings"), "Agent writes is on. "+views.Plural(writers, "active connection")+" can write.")
}

// raiseConnections gives write to those ticked that are still the person's own and still propose, and counts the org's writers.
func raiseConnections(v *visit, ticked []string) (writers int, err error) {
	view, err := v.read(nil)
	if err != nil {
		return 0, err
	}
	own, err := raisableConnections(v, view)
	if err != nil {
		return 0, err
	}
	// Oldest first, because a key that an agent issued cannot be wider than the connection it came from.
	for _, c := range slices.Backward(own) {
		if !slices.Contains(ticked, c.ID.String()) {
			continue
		}
		err := v.submit(change.With(change.OpSetConnection, agent.ConnectionPatch{Connection: c.ID, Access: agent.Access{Scope: policy.ScopeWrite}}))
		if known, ok := fault.As(err); ok {
			return 0, fault.New(known.Status, known.Code, "Agent writes is on, but a connection of %s and any newer ones were not raised. %s", c.Agent.Name, known.Message)
		} else if err != nil {
			return 0, err
		}
	}
	_, err = v.read(func(b *change.Batch) { org.QueueActiveWriteConnections(b, v.org.Org, &writers) })
	return writers, err
}
