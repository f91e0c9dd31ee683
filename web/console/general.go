package console

import (
	"errors"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/views"
)

func generalSettings(v *visit) (s views.GeneralSettings, view *access.View, err error) {
	s.Administration, view, err = readAdministration(v, func(b *change.Batch) { org.QueueActiveWriteConnections(b, v.org.Org, &s.Writers) })
	if err != nil {
		return s, nil, err
	}
	s.WritePolicy, s.PostingHolds = view.WritePolicy, autopilotHolds(view)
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
