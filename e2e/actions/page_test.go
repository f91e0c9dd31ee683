package actions

import (
	"net/http"
	"net/url"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func TestSettingsTab(t *testing.T) {
	t.Parallel()
	b := newBilling(t, harness.Start(t))
	tab := "/o/" + b.ID + "/settings/actions"

	page := pages.SignIn(t, b.Owner).Get(t, tab).Want(http.StatusOK, "No action is registered")
	page = page.Submit("Register", pages.Fields{"name": "<b>refund</b>"}).Want(http.StatusUnprocessableEntity, "Effect must be one of")
	page = page.Submit("Register", pages.Fields{"effect": "edit"}).Want(http.StatusOK, "<b>refund</b>", "It alters something").Count("table b", 0)
	b.app.Change(t, J{"op": "action", "action": "<B>refund</B>"}).Want(http.StatusOK)
	page = page.Follow("Change effect").Submit("Register", pages.Fields{"effect": "final"}).Want(http.StatusOK).Count("tbody tr", 1)
	b.app.Change(t, J{"op": "action", "action": "<b>refund</b>"}).Want(http.StatusAccepted, "because", "approval-required")

	editor := pages.SignIn(t, b.Member(t, change.Editor))
	editor.Get(t, tab).Want(http.StatusOK, "An owner or admin can register actions.").Count("main form", 0)
	editor.Post(t, tab, url.Values{"name": {"wipe"}, "effect": {"create"}}).Want(http.StatusForbidden)
	page.Submit("Remove", nil).Want(http.StatusOK, "No action is registered")

	b.register(t, "refund", "final")
	b.register(t, "tickets.comment", "create")
	b.register(t, "drop_database", "destructive")
	window := browser.SignIn(t, b.Owner)
	window.Go(b.Server.URL + tab)
	window.Want("tickets.comment")
	window.Look("actions")
}
