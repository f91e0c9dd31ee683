package gateway

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
)

// authority is an authorisation server in front of an upstream. Each of its refresh tokens works once.
type authority struct {
	sync.Mutex
	registers       bool
	challenge       string
	access, refresh string
	renewals        int
}

const clientSecret = "client-secret-81d2"

func (a *authority) wrap(mcp http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.Lock()
		allowed := a.access != "" && r.Header.Get("Authorization") == "Bearer "+a.access
		if r.URL.Path == "/mcp" && allowed {
			a.Unlock()
			mcp.ServeHTTP(w, r)
			return
		}
		defer a.Unlock()
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/resource", scope="mail"`)
		status, answer := a.answer(r, "http://"+r.Host)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // the client reports a broken answer
	})
}

func (a *authority) answer(r *http.Request, origin string) (int, J) {
	switch r.URL.Path {
	case "/resource":
		return 200, J{"resource": origin + "/mcp", "authorization_servers": []string{origin}}
	case "/.well-known/oauth-authorization-server":
		metadata := J{
			"issuer": origin, "authorization_endpoint": origin + "/authorize", "token_endpoint": origin + "/token",
			"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
		}
		if a.registers {
			metadata["registration_endpoint"] = origin + "/register"
		}
		return 200, metadata
	case "/register":
		return 201, J{"client_id": "countersign", "client_secret": clientSecret}
	case "/token":
		client, secret, _ := r.BasicAuth()
		renewal := a.refresh != "" && r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == a.refresh
		exchange := r.FormValue("code") == "code" && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == a.challenge
		if client != "countersign" || secret != clientSecret || r.FormValue("resource") != origin+"/mcp" || !renewal && !exchange {
			return 400, J{"error": "invalid_grant"}
		}
		if a.access, a.refresh = rand.Text(), rand.Text(); renewal {
			a.renewals++
		}
		return 200, J{"access_token": a.access, "refresh_token": a.refresh, "token_type": "Bearer", "expires_in": 3600}
	}
	return 401, J{}
}

// allow plays the person at the authorisation server, and returns where their browser is sent back to.
func (a *authority) allow(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil || parsed.Query().Get("scope") != "mail" || parsed.Query().Get("client_id") != "countersign" {
		t.Fatalf("the person is sent to %s", address)
	}
	a.Lock()
	defer a.Unlock()
	a.challenge = parsed.Query().Get("code_challenge")
	return parsed.Query().Get("redirect_uri") + "?" + url.Values{"code": {"code"}, "state": {parsed.Query().Get("state")}, "iss": {"http://" + parsed.Host}}.Encode()
}

func (a *authority) with(change func()) {
	a.Lock()
	defer a.Unlock()
	change()
}

func TestOAuthUpstreams(t *testing.T) {
	t.Parallel()
	harness.Start(t, upstreamtest.Flags...).Each(t, map[string]func(*testing.T, *harness.Server){
		"register, sign in and renew once across servers": oauthRenewal,
		"a client registered beforehand":                  oauthPreRegistered,
		"failures in a browser":                           failuresInABrowser,
	})
}

func oauthRenewal(t *testing.T, server *harness.Server) {
	a := &authority{registers: true}
	org, mail := server.NewOrg(t, "on"), upstreamtest.Start(t, upstreamtest.Options{Wrap: a.wrap})
	upstream := org.Owner.Post(t, "/api/upstreams", J{"name": "mail", "url": mail.URL, "auth": "oauth"}).Want(201, "health", "needs_sign_in").Text("id")
	path := "/api/upstreams/" + upstream
	back := a.allow(t, org.Owner.Post(t, path+"/sign-in", nil).Want(200).Text("authorization_url"))
	owner := pages.SignIn(t, org.Owner)
	pages.SignIn(t, org.Member(t, "admin")).Get(t, back).Want(422, "another account")
	owner.Get(t, strings.Replace(back, "iss=http", "iss=https", 1)).Want(422, "did not come from")
	owner.Get(t, back).Want(200, "Signed in.", "Healthy", "mail_send")
	owner.Get(t, back).Want(422, "used already")

	agent := org.Owner.Key(t, "Mailer", "write")
	upstreamtest.Confirm(t, org.Owner, upstream, nil)
	org.Owner.Patch(t, "/api/agents/"+agent.ID, J{"upstreams": []string{upstream}}).Want(200)
	both := []harness.Client{agent.Client, agent.On(server.Another(t, upstreamtest.Flags...))}
	both[1].Tool(t, "mail_look", J{}).Want(200)
	a.with(func() { a.access = "" })
	var clients sync.WaitGroup
	for n := range 8 {
		clients.Go(func() {
			if answer, err := tryTool(t.Context(), both[n%2], "mail_look", J{"n": n}); err != nil || answer.Text("result.structuredContent.n") == "" {
				t.Errorf("a call with a token that had run out got %v, %v", answer, err)
			}
		})
	}
	clients.Wait()
	a.with(func() {
		if a.renewals != 1 || len(mail.Calls()) != 9 {
			t.Errorf("%d renewals and %d calls, want 1 and 9", a.renewals, len(mail.Calls()))
		}
		wantSecret(t, server, clientSecret, a.access, a.refresh)
		a.access, a.refresh = "", ""
	})
	agent.Tool(t, "mail_look", J{}).Want(400, "state", "failed").Has("must sign in")
	org.Owner.Post(t, path+"/check", nil).Want(200, "health", "needs_sign_in")
}

func oauthPreRegistered(t *testing.T, server *harness.Server) {
	a := &authority{}
	org, mail := server.NewOrg(t, "on"), upstreamtest.Start(t, upstreamtest.Options{Wrap: a.wrap})
	owner := pages.SignIn(t, org.Owner)
	page := owner.Get(t, "/o/"+org.ID+"/settings/upstreams/new").
		Submit("Add upstream", pages.Fields{"name": "mail", "auth": "oauth", "url": mail.URL}).Want(200, "Needs sign-in").
		Submit("Sign in", nil).Want(422, "does not let Countersign register itself", server.URL+"/upstreams/callback").
		Follow("Replace credential").Submit("Replace credential", pages.Fields{"client_id": " countersign ", "client_secret": clientSecret + " "}).
		Submit("Sign in", nil).Want(200, "will act there as the account").Lacks(clientSecret)
	owner.Get(t, a.allow(t, page.Find("main a.primary").AttrOr("href", ""))).Want(200, "Healthy", "4 tools to confirm")
}

func failuresInABrowser(t *testing.T, server *harness.Server) {
	a := &authority{}
	f, tickets := front(t, server, upstreamtest.Options{}), upstreamtest.Start(t, upstreamtest.Options{Wrap: a.wrap})
	b := browser.SignIn(t, f.Owner)
	b.Go(server.URL + "/o/" + f.ID + "/settings/upstreams/new")
	b.Type("[name=name]", "tickets")
	b.Type("[name=url]", "tickets")
	b.Click(`[value="oauth"]`)
	b.Press("Add upstream")
	b.Want("whole address", "enter any client secret again")
	b.Look("upstream-new-refused")
	browser.Eval[string](b, `document.querySelector("[name=url]").value = ""`)
	b.Type("[name=url]", tickets.URL)
	b.Press("Add upstream")
	b.Look("upstream-needs-sign-in")
	b.Press("Sign in")
	b.Want("does not let Countersign register itself")
	b.Look("upstream-cannot-register")
	a.with(func() { a.registers = true })
	b.Press("Sign in")
	b.Look("upstream-sign-in")
	back := a.allow(t, browser.Eval[string](b, `document.querySelector("main a.primary").href`))
	b.Go(strings.Replace(back, "code=code", "error=access_denied", 1))
	b.Want("Signing in to tickets was not allowed")
	b.Look("upstream-sign-in-denied")
	b.Press("Go back")
	b.Want("Needs sign-in", "with OAuth")

	unheard := f.propose(t, "mail_send", J{"do": "huge"})
	f.Owner.Approve(t, unheard).Want(200)
	f.collect(t, unheard).Want(200, "execution.state", "unknown")
	b.Go(server.URL + "/o/" + f.ID + "/review/" + unheard)
	b.Want("its outcome is unknown")
	b.Look("call-unknown")

	f.mail.Stop()
	b.Go(server.URL + "/o/" + f.ID + "/settings/upstreams/" + f.upstream)
	b.Press("Check now")
	b.Want("Failing")
	b.Look("upstream-failing")
	b.Press("Remove")
	b.Look("upstream-remove")
}
