package console

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/replay"
	"countersign/views"
)

// replayFirst goes before the save of a change to settings, an agent, a folder or a rule.
// If it has shown the change's replay, the handler must stop.
func (c *Console) replayFirst(v *visit, cancelURL string, asked change.Change) (shown bool, err error) {
	page, err := c.replayPage(v.Request(), v.credential(), cancelURL, asked)
	if err != nil || page == nil {
		return false, err
	}
	return true, v.page(http.StatusOK, views.ReplayTitle, page)
}

// ModeReplay goes before a form that connects an agent and sets its write mode, where empty is the org's default.
// If it returns a page, the handler must show that and stop. An agent that is new has no past, and so no page.
func (c *Console) ModeReplay(posted *http.Request, person access.Credential, existing *agent.Agent, mode policy.WriteMode, cancelURL string) (templ.Component, error) {
	if existing == nil {
		return nil, nil //nolint:nilnil // no page
	}
	patch := agent.Patch{Agent: existing.ID, Changes: agent.Changes{WriteMode: change.Send(&mode)}}
	if mode == "" {
		patch.WriteMode.Value = nil
	}
	return c.replayPage(posted, person, cancelURL, change.With(change.OpSetAgent, patch))
}

// replayPage shows what a change would have done, with a button that posts the form again. It is nil for a
// form that was confirmed, a change that loosens nothing, an org with no past, or a change that the gate will not apply.
func (c *Console) replayPage(posted *http.Request, person access.Credential, cancelURL string, asked change.Change) (none templ.Component, _ error) {
	ctx, form := posted.Context(), views.Form{Values: posted.PostForm}
	if form.Checked(views.ReplayedField) {
		return none, nil
	}
	answer, err := c.config.Gate.Apply(ctx, person, asked, gate.Options{Rehearse: true})
	if err != nil || answer.Would != policy.Applied || answer.Preview == nil {
		return none, nil //nolint:nilerr // the save meets the same, and its form says so
	}
	view, prepared, err := c.prepareReplay(ctx, person, asked)
	if err != nil || !prepared.Loosens() {
		return none, err
	}
	replayed, err := c.runReplay(ctx, view, prepared)
	if err != nil || replayed.Changes == 0 {
		return none, err
	}
	return views.ReplayPage(replayed, *answer.Preview, form, posted.URL.RequestURI(), cancelURL), nil
}

// replayOf is the replay of a change, for a page that asks for confirmation itself. With no past it is empty.
func (c *Console) replayOf(v *visit, asked change.Change) (templ.Component, error) {
	replayed, err := c.replayed(v, asked)
	if err != nil || replayed.Changes == 0 {
		return templ.NopComponent, err
	}
	return views.ReplayOf(replayed, true), nil
}

func (c *Console) replayed(v *visit, asked change.Change) (views.Replayed, error) {
	view, prepared, err := c.prepareReplay(v.ctx(), v.credential(), asked)
	if err != nil {
		return views.Replayed{}, err
	}
	return c.runReplay(v.ctx(), view, prepared)
}

func (c *Console) prepareReplay(ctx context.Context, person access.Credential, asked change.Change) (*access.View, *replay.Replay, error) {
	view, err := c.config.Reader.Read(ctx, person, nil)
	if err != nil {
		return nil, nil, err
	}
	prepared, err := replay.Prepare(ctx, c.config.Reader, view, asked)
	return view, prepared, err
}

func (c *Console) runReplay(ctx context.Context, view *access.View, prepared *replay.Replay) (views.Replayed, error) {
	report, err := prepared.Run(ctx)
	if err != nil {
		return views.Replayed{}, err
	}
	var entries []audit.Entry
	examples := report.Examples()
	err = c.config.Reader.Send(ctx, view, func(b *change.Batch) {
		audit.QueueList(b, view.Org.ID, view.Person, audit.Filter{IDs: examples, Limit: len(examples)}, &entries)
	})
	replayed := views.Replayed{Report: report, Org: view.Org.ID, Events: map[id.Event]*audit.Entry{}}
	for i := range entries {
		replayed.Events[entries[i].ID] = &entries[i]
	}
	return replayed, err
}
