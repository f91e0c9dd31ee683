package console

import (
	"slices"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/views"
)

// maxRaisable bounds the connections offered while turning Agent writes on. Change access reaches the rest.
const maxRaisable = 200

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
