package connecting

import (
	"net/url"
	"strings"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
)

func TestConsent(t *testing.T) {
	t.Parallel()
	harness.Start(t).Each(t, map[string]func(*testing.T, *harness.Server){
		"signing in returns to the page":          signingInReturns,
		"write is disabled while off":             writeIsDisabledWhileOff,
		"the choices follow the org":              choicesFollowTheOrg,
		"the same client reuses its agent":        sameClientReusesItsAgent,
		"a looser mode shows its replay first":    looserModeIsReplayed,
		"a flip before the exchange caps it":      flipBeforeExchange,
		"only registered redirects get an answer": onlyRegisteredRedirects,
		"a bad request goes back to the client":   badRequestsGoBack,
		"the pages fit a phone":                   pagesFit,
	})
}

func signingInReturns(t *testing.T, server *harness.Server) {
	org, client := server.NewOrg(t, "on"), oauthtest.Register(t, server.URL, J{"client_name": "<b>Writer</b>"})
	const state = "a b&c=é+/"
	page := pages.New(server.URL).Get(t, client.AuthorizeURL("scope", "read write offline_access", "state", state)).
		Submit("Sign in", pages.Fields{"email": org.Owner.Email, "password": harness.Password}).
		Want(200, "Connect <b>Writer</b> to Acme", "client.example", org.Owner.Email).
		Count("[name=scope]:not([disabled])", 3).Count("[name=scope][checked]", 1).Count("[name=scope][value=propose][checked]", 1).
		Count(`[name=write_mode][value=""][checked]`, 1)
	if policy := page.Header.Get("Content-Security-Policy"); strings.Contains(policy, "form-action") || !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page's policy is %s", policy)
	}
	if denied := oauthtest.Answer(t, page.Submit("Deny", nil)); denied.Get("error") != "access_denied" || denied.Get("state") != state ||
		denied.Get("iss") != server.URL || denied.Has("code") {
		t.Errorf("Deny answered %v", denied)
	}
	org.Owner.Get(t, "/api/tokens").Want(200, "connections.#", "0")

	allowed := oauthtest.Answer(t, page.Submit("Allow", pages.Fields{"scope": "write", "untrusted": "on"}))
	if allowed.Get("state") != state || allowed.Get("iss") != server.URL {
		t.Errorf("Allow answered %v", allowed)
	}
	client.Agent(t, client.Exchange(t, allowed.Get("code"))).Create(t, "notes/a", "x").Want(202, "because", "untrusted-origin")
}

func writeIsDisabledWhileOff(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "off")
	settings := `a[href="/o/` + s.ID + `/settings"]`
	s.page(t, "scope", "write").Want(200, "Agent writes is off for Acme").Count("[name=scope][value=write][disabled]", 1).Count(settings, 1)
	pages.SignIn(t, s.Member(t, "editor")).Get(t, s.client.AuthorizeURL()).Want(200, "An owner or admin can turn it on").Count(settings, 0)
	s.page(t, "scope", "read").Count("[name=scope][value=read][checked]", 1)

	sentence := s.Owner.Post(t, "/api/tokens", J{"agent": "Writer", "scope": "write"}).Want(403).Text("detail")
	s.session.Post(t, s.client.AuthorizeURL(), url.Values{"org": {s.ID}, "scope": {"write"}, "write_mode": {"ask_first"}}).
		Want(400, sentence).Count("[name=write_mode][value=ask_first][checked]", 1)
	s.session.Post(t, s.client.AuthorizeURL("scope", "read"), url.Values{"org": {s.ID}}).Want(400, "scope must be one of")
	s.session.Header.Set("Sec-Fetch-Site", "cross-site")
	s.session.Post(t, s.client.AuthorizeURL(), url.Values{"org": {s.ID}, "scope": {"read"}}).Want(403)
	for _, table := range []string{"oauth_grants", "connections", "agents"} {
		s.wantRows(t, table, 0)
	}
	s.Owner.Get(t, "/api/audit?action=oauth_consent_refused").Want(200, "items.#", "1", "items.0.detail.code", "agent-writes-off")
	harness.Eventually(t, "the refusal is logged", func() bool { return strings.Contains(server.Log(), `"WARN","msg":"oauth_consent_refused"`) })
}

func (s *scene) joinSecondOrg(t *testing.T) *harness.Org {
	t.Helper()
	second := s.Server.NewOrg(t, "on")
	s.Server.Exec(t, `UPDATE orgs SET name = 'Beta' WHERE id = $1`, second.ID)
	s.Server.Exec(t, `INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, 'editor')`, second.ID, s.Owner.ID)
	return second
}

func choicesFollowTheOrg(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "off")
	second := s.joinSecondOrg(t)
	page := s.page(t).Want(200, "to Acme").Count("[value=write][disabled]", 1).Follow("Beta").Want(200, "to Beta").Count("[value=write][disabled]", 0)
	code := oauthtest.Answer(t, page.Submit("Allow", pages.Fields{"scope": "write"})).Get("code")
	s.client.Agent(t, s.client.Exchange(t, code)).Get(t, "/api/status").Want(200, "org_id", second.ID, "effective_scope", "write")
	s.session.Post(t, s.client.AuthorizeURL(), url.Values{"org": {server.NewOrg(t, "on").ID}, "scope": {"read"}}).Want(404)

	alone := &harness.Person{Client: harness.Client{URL: server.URL}, Email: server.NewAccount(t, "No member").Email}
	pages.SignIn(t, alone).Get(t, s.client.AuthorizeURL()).Want(403, "not in an org yet")
}

func sameClientReusesItsAgent(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	first := oauthtest.Connect(t, s.Owner, "writer", "write", pages.Fields{"write_mode": "ask_first"})
	first.Create(t, "notes/a", "x").Want(202, "because", "ask-first")
	page := s.page(t).Want(200, "already have an agent of this name").Count("[name=write_mode][value=ask_first][checked]", 1)
	code := oauthtest.Answer(t, page.Submit("Allow", pages.Fields{"scope": "write", "write_mode": ""}).Submit("Confirm and save", nil)).Get("code")
	if server.Count(t, `SELECT count(*) FROM agents a JOIN oauth_grants g ON g.xmin = a.xmin WHERE a.id = $1 AND a.write_mode IS NULL`, first.ID) != 1 {
		t.Error("the write mode was not reset in the transaction that made the grant")
	}
	s.Owner.Get(t, "/api/audit?action=connection_minted").Want(200, "items.0.detail.write_mode_reset", "true", "items.1.detail.write_mode_reset", "")
	second := s.client.Agent(t, s.client.Exchange(t, code))
	if second.ID != first.ID || second.ConnectionID == first.ConnectionID {
		t.Errorf("the connections are %+v and %+v", first, second)
	}
	second.Create(t, "notes/b", "x").Want(200)

	s.Set(t, J{"default_write_mode": "ask_first"})
	pages.SignIn(t, s.Member(t, "editor")).Post(t, s.client.AuthorizeURL(), url.Values{"scope": {"write"}, "write_mode": {"normal"}}).
		Want(400, "Only an owner or admin can set a write mode looser")
}

func looserModeIsReplayed(t *testing.T, server *harness.Server) {
	for _, loosen := range []func(*scene) *pages.Page{
		func(s *scene) *pages.Page { return s.page(t).Submit("Allow", pages.Fields{"write_mode": "normal"}) },
		func(s *scene) *pages.Page {
			return s.session.Get(t, "/o/"+s.ID+"/connect").Submit("Make key", pages.Fields{"agent": " writer", "write_mode": "normal"})
		},
	} {
		s := newScene(t, server, "on")
		writer := s.Owner.Key(t, "Writer", "write", J{"write_mode": "ask_first"})
		writer.Create(t, "notes/a", "x").Want(202)
		replay := loosen(s).Want(200, "1 of 1 Request would have applied directly")
		writer.Get(t, "/api/status").Want(200, "write_mode", "ask_first")
		s.wantRows(t, "connections", 1)
		replay.Submit("Confirm and save", nil)
		writer.Get(t, "/api/status").Want(200, "write_mode", "normal")
		s.wantRows(t, "connections", 2)
	}
}

func flipBeforeExchange(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	code := s.code(t, "write")
	s.Owner.Patch(t, "/api/orgs/"+s.ID+"/agent-writes", J{"mode": "off"}).Want(200)
	agent := s.client.Agent(t, s.client.Exchange(t, code).Want(200, "scope", "write"))
	agent.Tool(t, "create", J{"path": "notes/a", "body": "x"}).Want(200, "status", "proposed", "because", "agent-writes-off")
	s.Owner.Read(t, "notes/a").Want(404)
}

func onlyRegisteredRedirects(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	s.client = oauthtest.Register(t, server.URL, J{"redirect_uris": []string{
		"http://localhost:1/cb", "http://127.0.0.1/cb", "http://[::1]:2/cb", "cursor://app.example/oauth", "https://client.example:8443/cb?tenant=a%20b",
	}})
	for uri, joint := range map[string]string{
		"http://localhost:51234/cb": "?", "http://127.0.0.1:51234/cb": "?", "http://[::1]/cb": "?",
		"cursor://app.example/oauth": "?", "https://client.example:8443/cb?tenant=a%20b": "&",
	} {
		answer := s.page(t, "redirect_uri", uri).Submit("Allow", nil)
		if to := answer.Header.Get("Location"); !strings.HasPrefix(to, uri+joint+"code=") {
			t.Errorf("the answer for %s went to %s", uri, to)
		}
		s.client.Exchange(t, oauthtest.Answer(t, answer).Get("code"), "redirect_uri", uri).Want(200)
	}
	for _, uri := range []string{
		"", "http://localhost:1/other", "http://localhost:1/cb?x=1", "http://localhost:1/cb#x", "http://localhost.client.example:1/cb",
		"http://localhost:1@client.example/cb", "https://localhost:1/cb", "cursor://app.example/oauth/", "cursor://app.example:1/oauth",
		"https://client.example/cb?tenant=a%20b", "https://client.example:8443/cb", "javascript:alert(1)",
	} {
		address := s.client.AuthorizeURL("redirect_uri", uri, "response_type", "token")
		for _, page := range []*pages.Page{s.session.Get(t, address), pages.New(server.URL).Get(t, address), s.session.Post(t, address, url.Values{"deny": {"on"}})} {
			if page.Want(400, "did not register"); page.Header.Get("Location") != "" || page.URL.Path != "/oauth/authorize" {
				t.Errorf("%q was redirected", uri)
			}
		}
	}
	for _, clientID := range []string{"", "unknown", "\x00\xff"} {
		s.page(t, "client_id", clientID).Want(400)
	}
}

func badRequestsGoBack(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	for _, c := range [][3]string{
		{"response_type", "token", "unsupported_response_type"},
		{"code_challenge", "", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"},
		{"code_challenge_method", "", "invalid_request"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"resource", server.URL + "/other", "invalid_target"},
	} {
		if answer := oauthtest.Answer(t, s.page(t, c[0], c[1], "state", "s")); answer.Get("error") != c[2] || answer.Get("state") != "s" {
			t.Errorf("%s=%s answered %v", c[0], c[1], answer)
		}
	}
	for _, resource := range []string{server.URL, server.URL + "/", server.URL + "/mcp/", strings.Replace(server.URL, "http://127.0.0.1", "HTTP://LocalHost", 1) + "/mcp"} {
		code := oauthtest.Answer(t, s.page(t, "resource", resource, "redirect_uri", "", "scope", "openid offline_access").Submit("Allow", nil)).Get("code")
		s.client.Exchange(t, code, "resource", resource).Want(200, "scope", "propose")
	}
}

func pagesFit(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "off")
	s.joinSecondOrg(t)
	b := browser.SignIn(t, s.Owner)
	b.Go(server.URL + s.client.AuthorizeURL("scope", "write"))
	b.Look("consent")
	b.Go(server.URL + "/device")
	b.Look("device-code")
	b.Type("[name=user_code]", startDevice(t, server, "agent", "Claude Code", "computer", "laptop").Text("user_code"))
	b.Press("Continue")
	b.Press("Beta")
	b.Look("device")
	b.Press("Allow")
	b.Want("Claude Code is allowed")
	b.Look("device-allowed")
	b.Go(server.URL + oauthtest.Register(t, server.URL, J{"client_name": strings.Repeat("W", 100)}).AuthorizeURL())
	b.Look("consent-long-name")
	s.Set(t, J{"agent_writes": "on"})
	s.Owner.Key(t, "Writer", "write", J{"write_mode": "ask_first"}).Create(t, "notes/a", "x").Want(202)
	b.Go(server.URL + s.client.AuthorizeURL())
	b.Click("[name=write_mode][value=normal]")
	b.Press("Allow")
	b.Want("Before you save")
	b.Look("consent-replay")
}
