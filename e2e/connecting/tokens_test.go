package connecting

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/internal/agent"
	"countersign/internal/grant"
)

func TestTokens(t *testing.T) {
	t.Parallel()
	harness.Start(t).Each(t, map[string]func(*testing.T, *harness.Server){
		"a code works once, for its client":         codeWorksOnce,
		"an abandoned code leaves nothing":          abandonedCode,
		"refresh rotates with a grace period":       refreshRotates,
		"a client revokes its connection":           clientRevokes,
		"refresh ends with the connection":          refreshEndsWithConnection,
		"a write beyond the scope is a tool result": writeBeyondScope,
		"a device is allowed":                       deviceIsAllowed,
		"a device is denied, or expires":            deviceIsDenied,
	})
}

func codeWorksOnce(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	code := s.code(t, "write")
	other := oauthtest.Register(t, server.URL, J{})
	other.Exchange(t, code, "code_verifier", s.client.Verifier).Want(400, "error", "invalid_grant")
	s.client.Exchange(t, code, "code_verifier", other.Verifier).Want(400, "error", "invalid_grant")
	s.client.Exchange(t, code, "code_verifier", "").Want(400, "error", "invalid_request")
	s.client.Exchange(t, code, "redirect_uri", oauthtest.Callback+"2").Want(400, "error", "invalid_grant")
	s.client.Exchange(t, code, "resource", "https://other.example/mcp").Want(400, "error", "invalid_target")
	s.client.Exchange(t, code, "client_id", "unknown").Want(401, "error", "invalid_client")
	s.client.Exchange(t, code, "grant_type", "password").Want(400, "error", "unsupported_grant_type")
	s.client.Post(t, "/oauth/token", "grant_type", deviceGrant, "device_code", code).Want(400, "error", "invalid_grant")
	s.client.Server.Post(t, "/oauth/token", J{"code": code}).Want(400, "error", "invalid_request").Has("x-www-form-urlencoded")

	tokens := s.client.Exchange(t, code).Want(200, "token_type", "Bearer", "expires_in", "3600")
	if tokens.Header.Get("Cache-Control") != "no-store" {
		t.Error("tokens may be cached")
	}
	agent := s.client.Agent(t, tokens)
	s.client.Exchange(t, code, "code_verifier", other.Verifier).Want(400)
	agent.Create(t, "notes/a", "x").Want(200)
	s.client.Exchange(t, code).Want(400, "error", "invalid_grant")
	agent.Get(t, "/api/status").Want(401)
	s.Owner.Get(t, "/api/audit").Has("Its code was used twice.").Lacks(code, agent.Token, tokens.Text("refresh_token"))
}

func abandonedCode(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	kept, code := s.tokens(t, "read"), s.code(t, "write")
	server.Exec(t, `UPDATE connections SET expires_at = expires_at - interval '7 minutes' WHERE org_id = $1`, s.ID)
	s.client.Exchange(t, code).Want(400, "error", "invalid_grant")
	s.Owner.Get(t, "/api/orgs/"+s.ID+"/agent-writes").Want(200, "active_write_connections", "0")
	server.Exec(t, `UPDATE tokens SET expires_at = now() WHERE org_id = $1 AND connection_id IS NOT NULL`, s.ID)
	harness.Client{URL: server.URL, Token: kept.Text("access_token")}.RPC(t, "tools/list", J{}).Want(401)
	server.Send(t, agent.QueueForgetTokens)
	server.Send(t, grant.QueueSweep)
	for _, table := range []string{"connections", "budgets", "oauth_grants", "tokens"} {
		s.wantRows(t, table, 1) // the one token left is the owner's own
	}
	s.client.Agent(t, s.client.Refresh(t, kept))
}

func refreshRotates(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	age := func(minutes int) {
		server.Exec(t, `UPDATE oauth_refresh_tokens SET retired_at = retired_at - $2::interval WHERE org_id = $1`, s.ID, fmt.Sprint(minutes, " minutes"))
	}
	first := s.tokens(t, "write")
	oauthtest.Register(t, server.URL, J{}).Refresh(t, first).Want(400, "error", "invalid_grant")
	var processes sync.WaitGroup
	raced := make([]*harness.Response, 6)
	for i := range raced {
		processes.Go(func() { raced[i] = s.client.Refresh(t, first, "scope", "read offline_access") })
	}
	processes.Wait()
	for _, tokens := range raced {
		if s.client.Agent(t, tokens.Want(200, "scope", "write")); tokens.Text("refresh_token") == first.Text("refresh_token") {
			t.Fatal("the refresh token did not rotate")
		}
	}
	age(14)
	s.client.Agent(t, s.client.Refresh(t, first))
	age(60)
	latest := s.client.Refresh(t, raced[3])
	agent := s.client.Agent(t, latest)
	agent.Change(t, J{"op": "ask", "body": "May I?"}).Want(202)

	s.client.Refresh(t, first).Want(400, "error", "invalid_grant")
	agent.Get(t, "/api/status").Want(401)
	s.client.Refresh(t, latest).Want(400, "error", "invalid_grant")
	s.Owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "0")
	s.Owner.Get(t, "/api/audit?action=connection_revoked").Want(200, "items.#", "1", "items.0.detail.reason", "An old refresh token was used again.")
}

func clientRevokes(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	for _, sort := range []string{"access_token", "refresh_token"} {
		tokens := s.tokens(t, "write")
		agent := s.client.Agent(t, tokens)
		issued := agent.Key(t, "Writer", "read")
		oauthtest.Register(t, server.URL, J{}).Post(t, "/oauth/revoke", "token", tokens.Text(sort)).Want(200)
		s.client.Post(t, "/oauth/revoke", "token", issued.Token).Want(200)
		agent.Get(t, "/api/status").Want(200)
		for range 2 {
			s.client.Post(t, "/oauth/revoke", "token", tokens.Text(sort)).Want(200)
		}
		agent.Get(t, "/api/status").Want(401)
		issued.Get(t, "/api/status").Want(401)
		s.client.Refresh(t, tokens).Want(400, "error", "invalid_grant")
	}
	s.Owner.Get(t, "/api/audit?action=connection_revoked").Want(200, "items.#", "2", "items.0.detail.reason", "Its client revoked it.")
}

func refreshEndsWithConnection(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	tokens := s.tokens(t, "write")
	connection := "/api/tokens/" + s.client.Agent(t, tokens).ConnectionID
	s.Owner.Patch(t, connection, J{"scope": "read"}).Want(200)
	tokens = s.client.Refresh(t, tokens).Want(200, "scope", "read")
	s.Owner.Do(t, http.MethodDelete, connection, nil).Want(200)
	s.client.Refresh(t, tokens).Want(400, "error", "invalid_grant")

	member := s.Member(t, "editor")
	s.session = pages.SignIn(t, member)
	tokens, code := s.tokens(t, "write"), s.code(t, "write")
	s.Administer(t, "set_member", J{"account_id": member.ID, "remove": true})
	s.client.Refresh(t, tokens).Want(400, "error", "invalid_grant")
	server.Exec(t, `INSERT INTO members (org_id, account_id, role) VALUES ($1, $2, 'editor')`, s.ID, member.ID)
	s.client.Refresh(t, tokens).Want(400, "error", "invalid_grant")
	s.client.Exchange(t, code).Want(400, "error", "invalid_grant")
}

func writeBeyondScope(t *testing.T, server *harness.Server) {
	agent := oauthtest.Connect(t, server.NewOrg(t, "on").Owner, "Reader", "read")
	agent.Tool(t, "create", J{"path": "notes/a", "body": "x"}).Want(400, "status", "refused", "because", "read-only")
}

func TestDeadTokensAreNotKept(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Start(t), "on")
	kept, revoked := s.tokens(t, "read"), s.client.Refresh(t, s.tokens(t, "read"))
	s.wantRows(t, "oauth_refresh_tokens", 3)
	s.Owner.Do(t, http.MethodDelete, "/api/tokens/"+s.client.Agent(t, revoked).ConnectionID, nil).Want(200)
	s.wantRows(t, "oauth_refresh_tokens", 1)

	member, key, connected := s.Member(t, "editor"), s.Owner.Key(t, "Script", "read"), s.client.Agent(t, kept)
	s.Server.Stop()
	s.Server.Exec(t, `UPDATE tokens SET expires_at = now() WHERE account_id = $1`, member.ID)
	restarted := s.Server.Another(t)
	harness.Eventually(t, "the expired personal token is gone", func() bool {
		return restarted.Count(t, `SELECT count(*) FROM tokens WHERE account_id = $1`, member.ID) == 0
	})
	for _, live := range []harness.Client{s.Owner.Client, key.Client, connected.Client} {
		live.On(restarted).Get(t, "/api/status").Want(200)
	}
}
