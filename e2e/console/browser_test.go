package console

import (
	"net/http"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/internal/change"
)

func TestFirstRunInABrowserWithoutScripts(t *testing.T) {
	server := harness.Start(t)
	b := browser.Open(t)
	b.DisableScripts()
	b.Go(server.URL + setupLink(t, server))
	b.Look("setup")
	b.Type("[name=email]", "owner@example.com")
	b.Type("[name=password]", harness.Password)
	b.Press("Create account")
	b.Type("[name=name]", "Acme")
	b.Look("new-org")
	b.Press("Create org")
	b.Look("connect-empty")
	b.Type("[name=agent]", "Bookkeeper")
	b.Press("Make key")
	b.Look("new-key")
	b.Press("Settings")
	b.Look("settings")
	b.Press("Turn on")
	b.Click("[name=raise]")
	b.Look("turn-on")
	b.Press("Turn on Agent writes")
	b.Want("1 active connection can write")
	b.Click(".account-menu summary")
	b.Press("Sign out")
	b.EnterPassword("owner@example.com", "wrong")
	b.Want("The email or password is wrong.")
	b.Look("sign-in")
}

func TestAccessPagesInABrowser(t *testing.T) {
	org := harness.Start(t).NewOrg(t, "on")
	org.Set(t, J{"agent_posting": "autopilot"})
	keeper := org.Owner.Key(t, "Bookkeeper", "write", J{"posting_mode": "autopilot"})
	org.Member(t, change.Editor).Key(t, "Inbox-triage-for-the-customer-support-and-operations-teams", "propose", J{"untrusted": true})
	org.Administer(t, "set_rule", J{"verdict": "ask", "agent_id": keeper.ID, "path": "invoices", "when": "after.fields.total > 1000"})
	keeper.Create(t, "notes/month-end", "A")
	org.Owner.Update(t, "notes/suppliers", keeper.Create(t, "notes/suppliers", "A").Text("sha"), "B")
	keeper.Change(t, J{"op": "delete", "path": "notes/suppliers"})

	org.Server.Exec(t, `UPDATE agents SET pending = 100`) // the widest count beside Review

	b, at := browser.SignIn(t, org.Owner), org.Server.URL+"/o/"+org.ID
	connection := "/connect/" + keeper.ConnectionID
	for name, path := range map[string]string{
		"settings-on": "/settings", "tokens": "/tokens", "access": connection + "/access", "undo": connection + "/undo", "revoke": connection + "/revoke",
	} {
		equal(t, path, b.Go(at+path), http.StatusOK)
		b.Look(name)
	}

	equal(t, "a page that is not there", b.Go(at+"/no-such-page"), http.StatusNotFound)
	b.Look("not-found")
	b.View(360, "light")
	equal(t, "lines of the nav", browser.Eval[int](b, `new Set([...document.querySelectorAll(".nav a")].map((a) => a.offsetTop)).size`), 1)

	b.Go(at + "/connect")
	b.Click("td .menu summary")
	b.Want("Reset budget")
	b.Look("connect")
	b.Click("h1")
	equal(t, "open menus", browser.Eval[int](b, `document.querySelectorAll(".menu[open]").length`), 0)

	b.Go(at + "/agents/" + keeper.ID)
	b.Look("agent")
	const shownOutcomes = `[...document.querySelectorAll("#write-mode .badge")].filter((e) => e.checkVisibility()).map((e) => e.textContent).join(" ")`
	equal(t, "outcomes", browser.Eval[string](b, shownOutcomes), "Applied Applied Proposed Proposed Applied")
	b.Click("[value=creates_only]")
	equal(t, "outcomes", browser.Eval[string](b, shownOutcomes), "Applied Proposed Proposed Proposed Proposed")

	b.Go(at + "/settings")
	b.Press("Turn off")
	b.Go(at + "/agents/" + keeper.ID)
	b.Look("agent-overridden")
	b.Go(at + "/settings/agent-writes")
	b.Want("1 active connection will start writing")
	b.Look("turn-on-with-history")
}
