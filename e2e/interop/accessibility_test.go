//go:build interop

package interop

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
	"countersign/internal/suggest"
)

const (
	shown   = http.StatusOK
	invalid = http.StatusUnprocessableEntity
)

func TestAccessibility(t *testing.T) {
	box := mailtest.Start(t)
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Shutdown() })
	server := harness.Start(t, slices.Concat(box.Flags(), upstreamtest.Flags, []string{
		"--oidc-issuer", provider.Issuer(), "--oidc-client-id=" + provider.ClientID, "--oidc-client-secret=" + provider.ClientSecret, "--oidc-name", "Staff login",
	})...)
	org := newSampleOrg(t, server)

	for name, tour := range map[string]func(*auditor){
		"control":  findsPlantedFaults,
		"owner":    org.tourAsOwner,
		"request":  org.tourRequests,
		"viewer":   org.tourAsViewer,
		"form":     func(a *auditor) { newSampleOrg(a.t, server).tourForms(a) },
		"outsider": func(a *auditor) { tourAsOutsider(a, server.NewOrg(a.t, "off"), box) },
		"first":    tourFirstRun,
		"history":  func(a *auditor) { tourHistory(a, server.NewOrg(a.t, "on")) },
		"failure":  tourFailures,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tour(newAuditor(t, server))
		})
	}
}

func findsPlantedFaults(a *auditor) {
	a.open("/login")
	browser.Eval[bool](a.Browser, `document.querySelector("h1").insertAdjacentHTML("afterend", '<input><p style="color: red">Inline</p>'); true`)
	found := strings.Join(a.faults(), "\n")
	for _, want := range []string{"light: label", "dark: label", "Content Security Policy"} {
		if !strings.Contains(found, want) {
			a.t.Errorf("the audit missed %q, and found:\n%s", want, found)
		}
	}
}

func (o *sampleOrg) path(rest string) string { return "/o/" + o.ID + rest }

func (o *sampleOrg) tourAsOwner(a *auditor) {
	routes := crawl(a.t, o.Org, o.Owner)
	for _, deep := range []string{"record-id-history-id", "settings-upstreams-id-remove", "connect-id-undo", "activity-id", "review-id-edit"} {
		if routes[deep] == "" {
			a.t.Errorf("no link leads to %s", deep)
		}
	}
	a.signIn(o.Owner)
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		a.visit(route, routes[route], shown)
	}
	a.visit("markdown", o.path("/records/Launch%20plan"), shown)
	a.visit("invoice", o.path("/records/invoices/2027-013"), shown)
	a.visit("search", o.path("/records?q=bag"), shown)
	a.visit("not-found", o.path("/nowhere"), http.StatusNotFound)
}

func (o *sampleOrg) tourRequests(a *auditor) {
	a.signIn(o.Owner)
	for name, request := range o.requests {
		a.visit(name, o.path("/review/"+request), shown)
	}
	a.open(o.path("/review/" + o.requests["update"]))
	a.submit("split", "Split", nil, shown)
	a.Click("[data-shortcuts]")
	a.check("shortcuts")
}

// tourAsViewer follows all of a viewer's links, and checks the pages that differ most when they are read-only.
func (o *sampleOrg) tourAsViewer(a *auditor) {
	routes := crawl(a.t, o.Org, o.viewer)
	a.signIn(o.viewer)
	for route, path := range routes {
		if strings.HasPrefix(route, "settings") || strings.HasPrefix(route, "review") || route == "connect" {
			a.visit(route, path, shown)
		}
	}
	a.visit("agent", o.path("/agents/"+o.writer.ID), shown)
	a.visit("forbidden", o.path("/settings/notifications/channels"), http.StatusForbidden)
}

func (o *sampleOrg) tourForms(a *auditor) {
	a.signIn(o.Owner)
	for _, form := range []struct {
		name, path, button string
		bad, good          pages.Fields
	}{
		{"key", "/connect", "Make key", pages.Fields{}, pages.Fields{"agent": "Bookkeeper"}},
		{"quick", "/connect/quick", "Make the text", nil, pages.Fields{"agent": "Scribe"}},
		{"token", "/tokens", "Make token", nil, pages.Fields{"name": "My laptop"}},
		{"invitation", "/settings/members/invite", "Create link", nil, pages.Fields{}},
		{"channel", "/settings/notifications/channels", "Add channel", pages.Fields{}, pages.Fields{"kind": "webhook", "url": upstreamtest.Start(a.t, upstreamtest.Options{}).URL}},
		{"upstream", "/settings/upstreams/new", "Add upstream", pages.Fields{}, pages.Fields{"name": "tickets", "url": upstreamtest.Start(a.t, upstreamtest.Options{}).URL}},
		{"rule", "/settings/rules/new", "Save rule", pages.Fields{"when": "total >"}, nil},
		{"record", "/record/new", "Create", pages.Fields{"path": "notes/new", "fields": "{"}, nil},
		{"limits", "/settings", "Save defaults and limits", pages.Fields{"daily_limit": "many"}, nil},
		{"replay", "/settings/folders", "Set folder", nil, pages.Fields{"path": "policies", "capability": "write"}},
		{"what-if", "/settings/insights", "See what would happen", nil, pages.Fields{"path": "policies/new"}},
	} {
		a.open(o.path(form.path))
		if form.bad != nil {
			a.submit(form.name+"-invalid", form.button, form.bad, invalid)
		}
		if form.good != nil {
			a.submit(form.name, form.button, form.good, shown)
		}
	}

	a.open(o.path("/records/notes/suppliers"))
	a.Press("Edit")
	o.Owner.Update(a.t, "notes/suppliers", o.Owner.Read(a.t, "notes/suppliers").Text("sha"), "Theirs.").Want(shown)
	a.submit("record-conflict", "Save", pages.Fields{"body": "Mine."}, http.StatusConflict)

	a.open(o.path("/review"))
	a.Click("[data-peek]")
	a.Click("[data-change] h2")
	a.Click(".account-menu summary")
	a.check("peek")
	a.open(o.path("/review?select=all"))
	a.send("Approve", nil)
	a.Want("Not done")
	a.check("batch")

	o.Set(a.t, harness.J{"agent_writes": "off"})
	a.visit("turn-on", o.path("/settings/agent-writes"), shown)
	a.visit("agent-overridden", o.path("/agents/"+o.writer.ID), shown)
}

var firstLink = regexp.MustCompile(`http://\S+token=\S+`)

func tourAsOutsider(a *auditor, org *harness.Org, box *mailtest.Server) {
	a.visit("not-found", "/nowhere", http.StatusNotFound)
	a.visit("sign-in", "/login", shown)
	a.submit("sign-in-wrong", "Sign in", pages.Fields{"email": org.Owner.Email, "password": "wrong"}, http.StatusUnauthorized)
	a.visit("forgot", "/forgot-password", shown)
	a.submit("forgot-sent", "Mail me a link", pages.Fields{"email": "nobody@example.com"}, shown)

	invite := func(to *harness.Org) string {
		return to.Owner.Post(a.t, "/api/invitations", harness.J{"role": "editor"}).Want(http.StatusCreated).Text("url")
	}
	invitation := invite(org)
	a.visit("join", invitation, shown)
	a.submit("first-sign-on", "Continue with Staff login", nil, shown)
	a.open(invitation)
	a.send("Continue by email", pages.Fields{"email": "guest@example.com"})
	a.visit("join-as-new", firstLink.FindString(box.Wait(a.t, "guest@example.com", 1).Body), shown)

	a.open("/forgot-password")
	a.send("Mail me a link", pages.Fields{"email": org.Owner.Email})
	a.visit("reset", firstLink.FindString(box.Wait(a.t, org.Owner.Email, 1).Body), shown)

	a.signIn(org.Owner)
	a.visit("join-signed-in", invite(org.Server.NewOrg(a.t, "off")), shown)
	a.Want("Accept invitation")
	a.visit("consent", oauthtest.Register(a.t, a.server, harness.J{"client_name": "Chat app"}).AuthorizeURL(), shown)
	a.open("/orgs/new")
	a.send("Create org", pages.Fields{"name": "Globex"})
	a.visit("consent-with-orgs", oauthtest.Register(a.t, a.server, harness.J{"client_name": "Chat app"}).AuthorizeURL(), shown)
	a.Want("Acme", "Globex")
	a.visit("device", "/device", shown)
	device := oauthtest.New(a.server, "countersign").Post(a.t, "/oauth/device", "agent", "Coding agent", "computer", "laptop").Want(shown)
	a.submit("device-consent", "Continue", pages.Fields{"user_code": device.Text("user_code")}, shown)
	a.submit("device-allowed", "Allow", nil, shown)
}

// tourFirstRun sets up a server of its own, and goes through the empty states.
func tourFirstRun(a *auditor) {
	server := harness.Start(a.t)
	a.server = server.URL
	a.visit("setup", firstLink.FindString(server.Log()), shown)
	a.submit("new-org", "Create account", pages.Fields{"email": "owner@example.com", "password": harness.Password}, shown)
	a.submit("connect", "Create org", pages.Fields{"name": "Acme"}, shown)
	for _, link := range []string{"Review", "To verify", "Decided", "Records", "Activity", "Settings", "Rules", "Folders", "Upstreams", "Actions", "Notifications", "Insights"} {
		a.submit(strings.ToLower(strings.ReplaceAll(link, " ", "-")), link, nil, shown)
	}
}

// tourHistory checks what shows only once an agent has been at work for a while.
func tourHistory(a *auditor, org *harness.Org) {
	agent := org.Owner.Key(a.t, "Scribe", "write", harness.J{"write_mode": "ask_first"})
	for i := range suggest.MinApproved {
		org.Owner.Approve(a.t, agent.Create(a.t, "meetings/"+strconv.Itoa(i), "Minutes.").Text("proposal_id")).Want(shown)
	}
	org.Owner.Get(a.t, "/api/audit/checkpoint").Want(shown) // Insights counts what is sealed
	a.signIn(org.Owner)
	a.visit("suggestion", "/o/"+org.ID+"/settings/insights", shown)
	a.Want("Apply this suggestion")

	org.Owner.Do(a.t, http.MethodDelete, "/api/tokens/"+agent.ConnectionID, nil).Want(shown)
	a.visit("revoked", "/o/"+org.ID+"/connect?state=revoked", shown)
	a.Want("Scribe")
}

// tourFailures breaks a server of its own.
func tourFailures(a *auditor) {
	server := harness.Start(a.t)
	a.server, server.MayLogErrors = server.URL, true
	org := server.NewOrg(a.t, "on")
	a.open("/login")
	guess := pages.Fields{"email": "nobody@example.com", "password": "wrong"}
	for range 10 {
		a.send("Sign in", guess)
	}
	a.submit("too-many", "Sign in", guess, http.StatusTooManyRequests)

	a.signIn(org.Owner)
	server.Exec(a.t, `ALTER TABLE records RENAME TO broken;
		CREATE FUNCTION shut_down() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE admin_shutdown; END';
		CREATE TRIGGER shut_down BEFORE INSERT ON events EXECUTE FUNCTION shut_down()`)
	a.visit("server-error", "/o/"+org.ID+"/records", http.StatusInternalServerError)
	a.open("/o/" + org.ID + "/settings")
	a.submit("unavailable", "Turn off", nil, http.StatusServiceUnavailable)
	a.Want("may or may not")
}
