package console

import (
	"net/http"

	"github.com/a-h/templ"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/replay"
	"countersign/views"
)

// replayFirst goes before the save of a change to settings, an agent, a folder or a rule. If it has shown what the
// changes would have done, with a button that posts the form again, the handler must stop. It shows nothing for a
// form that was confirmed, changes that loosen nothing, an org with no past, or changes that the gate will not apply.
func (c *Console) replayFirst(v *visit, cancelURL string, changes ...change.Change) (shown bool, err error) {
	form := v.form()
	if form.Checked(views.ReplayedField) {
		return false, nil
	}
	var asked change.Preview
	for _, each := range changes {
		answer, err := c.config.Gate.Apply(v.ctx(), v.credential(), each, gate.Options{Rehearse: true})
		if err != nil || answer.Would != policy.Applied {
			return false, nil //nolint:nilerr // the save meets the same, and its form says so
		}
		if answer.Preview != nil && answer.Because != policy.BecauseUnchanged {
			asked.Sections, asked.Warnings = append(asked.Sections, answer.Preview.Sections...), append(asked.Warnings, answer.Preview.Warnings...)
		}
	}
	view, prepared, err := c.prepareReplay(v, changes)
	if err != nil || !prepared.Loosens() {
		return false, err
	}
	replayed, err := c.runReplay(v, view, prepared)
	if err != nil || replayed.Changes == 0 {
		return false, err
	}
	return true, v.page(http.StatusOK, "Before you save", views.ReplayPage(replayed, asked, form, v.Request().URL.RequestURI(), cancelURL))
}

// replayOf is the replay of some changes, for a page that asks for confirmation itself. With no past it is empty.
func (c *Console) replayOf(v *visit, changes ...change.Change) (templ.Component, error) {
	replayed, err := c.replayed(v, changes...)
	if err != nil || replayed.Changes == 0 {
		return templ.NopComponent, err
	}
	return views.ReplayOf(replayed, true), nil
}

func (c *Console) replayed(v *visit, changes ...change.Change) (views.Replayed, error) {
	view, prepared, err := c.prepareReplay(v, changes)
	if err != nil {
		return views.Replayed{}, err
	}
	return c.runReplay(v, view, prepared)
}

func (c *Console) prepareReplay(v *visit, changes []change.Change) (*access.View, *replay.Replay, error) {
	view, err := v.read(nil)
	if err != nil {
		return nil, nil, err
	}
	prepared, err := replay.Prepare(v.ctx(), c.config.Reader, view, changes...)
	return view, prepared, err
}

func (c *Console) runReplay(v *visit, view *access.View, prepared *replay.Replay) (views.Replayed, error) {
	report, err := prepared.Run(v.ctx())
	if err != nil {
		return views.Replayed{}, err
	}
	var entries []audit.Entry
	examples := report.Examples()
	err = c.config.Reader.Send(v.ctx(), view, func(b *change.Batch) {
		audit.QueueList(b, view.Org.ID, view.Person, audit.Filter{IDs: examples, Limit: len(examples)}, &entries)
	})
	replayed := views.Replayed{Report: report, Org: view.Org.ID, Events: map[id.Event]*audit.Entry{}}
	for i := range entries {
		replayed.Events[entries[i].ID] = &entries[i]
	}
	return replayed, err
}
