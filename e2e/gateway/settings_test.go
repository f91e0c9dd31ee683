package gateway

import (
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
)

func TestSettings(t *testing.T) {
	t.Parallel()
	harness.Start(t, upstreamtest.Flags...).Each(t, map[string]func(*testing.T, *harness.Server){
		"an owner adds, confirms, gives and removes": settingsByForms,
		"only an owner or admin changes upstreams":   whoManages,
		"bad input is refused by name":               badAdditions,
		"the pages in a browser":                     settingsInABrowser,
	})
}

func settingsByForms(t *testing.T, server *harness.Server) {
	org, mail := server.NewOrg(t, "on"), upstreamtest.Start(t, upstreamtest.Options{})
	mail.Offer(&sdk.Tool{Name: "note", Description: "<b>Labels</b>\u202e"})
	agent := org.Owner.Key(t, "Mailer", "write")
	const first, second, inURL = "first-key-55aa", "second-key-77bb", "url-key-99cc"
	fields := pages.Fields{"name": "my mail", "url": " " + mail.URL + "?key=" + inURL + " ", "headers": "\nx-api-key:  " + first + " \n\n"}
	form := pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/settings/upstreams").Want(200, "No upstreams yet").
		Follow("Add an upstream").Submit("Add upstream", fields).Want(422, "Name must be", "enter any headers again").Lacks(first)
	fields["name"] = " Mail "
	form.Submit("Add upstream", fields)
	page := form.Submit("Add upstream", fields).
		Want(200, "Healthy", "4 tools to confirm", "<b>Labels</b>U+202E", "shared by every agent").Lacks(first, inURL).
		Submit("Save agents", pages.Fields{"agent": agent.ID}).Want(200, "Agents saved.")
	if got := forwarded(t, agent); got != "" {
		t.Errorf("before confirmation the agent sees %q", got)
	}
	mail.Offer(&sdk.Tool{Name: "send", Description: "Sends two messages."})
	page.Submit("Check now", nil)
	page = page.Submit("Confirm tools", pages.Fields{"class.mail_note": "routine", "class.mail_erase": "hidden"}).
		Want(409, "mail_send is no longer as you read it", "Sends two messages.").Submit("Confirm tools", nil).Want(200, "Tools confirmed.")
	org.Owner.Get(t, "/api/upstreams").Want(200, "items.#", "1", "items.0.name", "mail", "items.0.address", mail.HTTP.URL)
	if got := forwarded(t, agent); got != "mail_look mail_note mail_send" {
		t.Errorf("the agent sees %q", got)
	}
	for _, key := range []string{first, second} {
		if agent.Tool(t, "mail_note", J{"text": "a"}).Want(200, "text", "a"); mail.Header().Get("X-Api-Key") != key {
			t.Errorf("the upstream got %v, want the key %s", mail.Header(), key)
		}
		page = page.Follow("Replace credential").Submit("Replace credential", pages.Fields{"headers": "X-API-Key: " + second}).Want(200, "Healthy")
	}
	wantSecret(t, server, first, second, inURL)

	page = page.Submit("Save agents", pages.Fields{"agent": pages.Untick})
	agent.Tool(t, "mail_look", J{}).Want(400, "because", "capability")
	ask := page.Follow("Remove")
	ask.Submit("Remove upstream", nil)
	ask.Submit("Remove upstream", nil).Want(200, "No upstreams yet")
}

func whoManages(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	editor := f.Member(t, "editor")
	for caller, status := range map[*harness.Client]int{&editor.Client: 403, &f.agent.Client: 403, &server.NewOrg(t, "on").Owner.Client: 404} {
		caller.Do(t, http.MethodDelete, f.path(), nil).Want(status)
		caller.Do(t, http.MethodPut, f.path()+"/tools", J{}).Want(status)
		caller.Do(t, http.MethodPut, f.path()+"/credential", J{}).Want(status)
		caller.Post(t, f.path()+"/check", nil).Want(status)
		caller.Post(t, f.path()+"/sign-in", nil).Want(status)
		caller.Change(t, J{"op": "give_upstream", "payload": J{"upstream_id": f.upstream, "take": []string{f.agent.ID}}}).Want(status)
		if status == 403 {
			caller.Post(t, "/api/upstreams", J{"name": "more", "url": f.mail.URL}).Want(status)
		}
	}
	session := pages.SignIn(t, editor)
	session.Get(t, "/o/"+f.ID+"/settings/upstreams/"+f.upstream).Want(200, "Only an owner or admin", "mail_send").Count("main button", 0)
	session.Get(t, "/o/"+f.ID+"/settings/upstreams/new").Want(403)
	f.agent.Tool(t, "mail_look", J{}).Want(200)
}

func badAdditions(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	f.Owner.Post(t, "/api/upstreams", J{"name": "MAIL", "url": f.mail.URL}).Want(409, "code", "name-taken")
	for _, c := range []struct {
		field string
		given J
	}{
		{"name", J{"name": "a_b"}}, {"name", J{"name": strings.Repeat("a", 17)}}, {"url", J{"url": ""}}, {"url", J{"url": "file:///x"}},
		{"url", J{"url": strings.Replace(f.mail.URL, "//", "//me:"+apiKey+"@", 1)}}, {"auth", J{"auth": "basic"}}, {"auth", J{"client_id": "x"}},
		{"headers", J{"headers": J{"Bearer " + apiKey: "x"}}}, {"headers", J{"headers": J{"A": apiKey + "\r\nB: c"}}},
		{"headers", J{"headers": J{"idempotency-key": "x"}}}, {"headers", J{"headers": J{"a": "1", "A": "2"}}},
		{"client_id", J{"auth": "oauth", "client_secret": apiKey}}, {"command", J{"command": "sh"}},
	} {
		addition := J{"name": "more", "url": f.mail.URL}
		for name, value := range c.given {
			addition[name] = value
		}
		f.Owner.Post(t, "/api/upstreams", addition).Want(422, "field", c.field).Lacks(apiKey)
	}
	f.Owner.Get(t, "/api/upstreams").Want(200, "items.#", "1")
}

func settingsInABrowser(t *testing.T, server *harness.Server) {
	f := front(t, server, upstreamtest.Options{})
	f.Owner.Key(t, "Researcher", "read")
	f.Owner.Post(t, "/api/upstreams", J{"name": "tickets", "url": f.mail.URL, "auth": "oauth"}).Want(201)
	f.mail.Offer(&sdk.Tool{Name: "send", Description: "Sends a message, with a copy to the archive."})
	f.mail.Offer(&sdk.Tool{Name: "list_every_attachment_of_every_message_in_a_thread", Title: "List attachments"})
	f.Owner.Post(t, f.path()+"/check", nil).Want(200, "unconfirmed", "2")

	b := browser.SignIn(t, f.Owner)
	b.Go(server.URL + "/o/" + f.ID + "/settings/upstreams")
	b.Want("2 to confirm", "Needs sign-in")
	b.Look("upstreams")
	b.Press("Add an upstream")
	if strings.Contains(b.Text("main"), "Client ID") {
		t.Error("OAuth's fields show before OAuth is chosen")
	}
	b.Click(`[value="oauth"]`)
	b.Want("Client ID")
	b.Look("upstream-new")
	b.Press("Cancel")
	b.Press("mail")
	b.Want("What changed in mail_send")
	b.Look("upstream")
	b.Press("Confirm tools")
	b.Want("Tools confirmed.", "Checked just now")

	waiting := f.propose(t, "mail_send", J{"to": []string{"team@example.com"}, "subject": "Plan", "text": "Dear all,\n\nthe plan is ready.\u202e"})
	b.Go(server.URL + "/o/" + f.ID + "/review/" + waiting)
	b.Want("call mail_send", "Dear all, the plan is ready.U+202E", "team@example.com")
	b.Look("call-pending")
	b.Press("Approve")
	f.collect(t, waiting).Want(200, "execution.state", "succeeded")
	b.Go(server.URL + "/o/" + f.ID + "/review/" + waiting)
	b.Want("It was carried out.")
	b.Look("call-made")
}
