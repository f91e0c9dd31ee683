package console

import (
	"countersign/internal/action"
	"countersign/internal/change"
	"countersign/views"
)

// MountActions adds the Settings tab where actions are registered.
func (c *Console) MountActions() {
	c.org.GET("/settings/actions", opened(showActions))
	c.org.POST("/settings/actions", registerAction)
	c.org.POST("/settings/actions/remove", removeAction)
}

func showActions(v *visit, status int, form views.Form) error {
	fillForm(&form, map[string]string{"name": v.QueryParam("name"), "effect": v.QueryParam("effect")})
	page := views.ActionSettings{Org: v.org.Org, BaseURL: v.console.config.BaseURL, Form: form}
	view, err := v.read(func(b *change.Batch) { action.QueueList(b, v.org.Org, &page.Actions) })
	if err != nil {
		return err
	}
	page.MayChange = view.Person.Administers()
	return v.page(status, "Actions", views.ActionsPage(page))
}

func registerAction(v *visit) error {
	form := v.form()
	return setAction(v, form, action.Patch{Name: form.Get("name"), Effect: action.Effect(form.Get("effect"))}, "The action is registered.")
}

func removeAction(v *visit) error {
	return setAction(v, views.Form{}, action.Patch{Name: v.form().Get("name"), Remove: true}, "Removed. That action now always waits in Review.")
}

func setAction(v *visit, form views.Form, patch action.Patch, message string) error {
	if err := v.submit(change.With(action.OpSet, patch)); err != nil {
		return v.invalid(form, err, showActions)
	}
	return v.done(v.orgURL("settings", "actions"), message)
}
