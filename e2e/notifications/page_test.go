package notifications

import (
	"net/http"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func TestSettingsTab(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	s := harness.Start(t, flags(box)...)

	side(t, s, "an owner adds, tests and removes a webhook", func(t *testing.T, o team) {
		app, tab := newEndpoint(t, http.StatusNotFound), "/o/"+o.ID+"/settings/notifications"
		form := pages.SignIn(t, o.Owner).Get(t, tab).Want(http.StatusOK, "No channels yet", "Nothing has been sent").Follow("Add a channel")
		form = form.Submit("Add channel", pages.Fields{"kind": "webhook", "name": "<i>Billing</i>", "url": "nowhere", "agent_id": o.agent.ID}).
			Want(http.StatusUnprocessableEntity, "must be a whole URL")
		shown := form.Submit("Add channel", pages.Fields{"url": app.url}).Want(http.StatusOK, "whsec_")
		secret := shown.Text(".copy code")
		form.Submit("Add channel", pages.Fields{"url": app.url}).Want(http.StatusOK, secret)

		page := shown.Follow("Done").Want(http.StatusOK, "<i>Billing</i>", "Scribe").Count("tbody tr", 1).Lacks(secret, secretPath)
		page = page.Submit("Send a test", nil).Want(http.StatusUnprocessableEntity, "did not reach <i>Billing</i>: the endpoint answered 404", "Failing")
		app.status.Store(http.StatusOK)
		page.Submit("Retry now", nil).Want(http.StatusOK)
		app.wait(t, http.StatusOK, 1)
		page = page.Submit("Send a test", nil).Want(http.StatusOK, "The test reached").Lacks("Failing")
		page.Submit("Remove", nil).Want(http.StatusOK, "No channels yet")
		page.Submit("Remove", nil).Want(http.StatusOK, "No channels yet")
	})

	side(t, s, "a member has their own mail and no more", func(t *testing.T, o team) {
		o.channel(t, "slack", http.StatusOK)
		editor, tab := o.Member(t, change.Editor), "/o/"+o.ID+"/settings/notifications"
		session := pages.SignIn(t, editor)
		page := session.Get(t, tab).Want(http.StatusOK, "An owner or admin can add").Count("table", 0)
		page.Submit("Save", pages.Fields{"mail": "reminders"}).Want(http.StatusOK, "saved").Count("input[value=reminders][checked]", 1)
		o.Owner.Get(t, "/api/notifications").Want(http.StatusOK, "mail", "all")
		page.Submit("Send me a test", nil).Want(http.StatusOK, "The test reached "+editor.Email)
		wantText(t, box.Wait(t, editor.Email, 1).Subject, []string{"A test from Countersign for Acme"})
		session.Get(t, tab+"/channels").Want(http.StatusForbidden, "Only an owner or admin")
		o.Administer(t, "set_member", J{"account_id": editor.ID, "remove": true})
		o.propose(t, "notes/after")
		o.settled(t)
		wantCount(t, "a former member's mail", box.To(editor.Email), 1)
	})

	side(t, s, "it fits a browser", func(t *testing.T, o team) {
		o.Owner.Post(t, "/api/channels", J{"kind": "slack", "name": "#approvals", "url": newEndpoint(t, http.StatusOK).url}).Want(http.StatusCreated)
		o.propose(t, "notes/plan")
		window := browser.SignIn(t, o.Owner)
		window.Go(s.URL + "/o/" + o.ID + "/settings/notifications")
		window.Press("Add a channel")
		app := newEndpoint(t, http.StatusBadGateway)
		window.Click("input[value=webhook]")
		window.Type("[name=url]", app.url)
		window.Type("[name=name]", "Billing app")
		window.Look("notifications-add")
		window.Press("Add channel")
		window.Look("notifications-secret")
		o.propose(t, "notes/other")
		app.wait(t, http.StatusBadGateway, 2)
		window.Press("Done")
		window.Want("Will retry", "502 Bad Gateway")
		window.Look("notifications")
	})
}
