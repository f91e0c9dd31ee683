package agents

import (
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

func TestConnections(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run := func(name string, test func(t *testing.T, s *stage)) {
		t.Run(name, func(t *testing.T) { test(t, newStage(t, server)) })
	}

	run("only an owner or admin flips the switch", func(t *testing.T, s *stage) {
		writes := "/api/orgs/" + s.org.ID + "/agent-writes"
		s.person.Get(t, writes).Want(200, "mode", "on", "can_change", "false", "active_write_connections", "1")
		s.person.Patch(t, writes, J{"mode": "off"}).Want(403, "code", "permission")
		s.org.Owner.Get(t, "/api/audit?limit=1").Want(200, "items.0.action", "org_agent_writes_refused")
		s.role("admin")
		s.agent.Patch(t, writes, J{"mode": "off"}).Want(200, "mode", "off")
		s.agent.Patch(t, writes, J{"mode": "on"}).Want(403, "code", "person-only")
		s.access(J{"scope": "propose"})
		s.person.Patch(t, "/api/tokens/"+s.agent.ConnectionID, J{"scope": "write"}).Want(403, "code", "agent-writes-off")
		for _, action := range []string{"org_agent_writes_changed", "org_agent_writes_refused", "connection_mint_refused"} {
			harness.Eventually(t, action+" is logged", func() bool { return strings.Contains(server.Log(), `"level":"WARN","msg":"`+action) })
		}
	})
	run("a budget comes back after its hour or a person's reset", func(t *testing.T, s *stage) {
		s.set(J{"session_budget": 1})
		reset := "/api/tokens/" + s.agent.ConnectionID + "/reset-budget"
		s.agent.Create(t, "n/1", "").Want(200)
		s.agent.With("X-Agent-Session", "another").Create(t, "n/2", "").Want(202, "because", "session-budget")
		s.agent.Post(t, reset, nil).Want(403, "code", "person-only")
		s.org.Member(t, "editor").Post(t, reset, nil).Want(403, "code", "permission")
		s.person.Post(t, reset, nil).Want(200, "budget_used", "0")
		s.agent.Create(t, "n/3", "").Want(200)
		server.Exec(t, `UPDATE budgets SET ends_at = now() WHERE id = $1`, s.agent.ConnectionID)
		s.agent.Create(t, "n/4", "").Want(200)
		s.org.Owner.Approve(t, s.agent.Create(t, "n/5", "").Want(202).Text("proposal_id")).Want(200)
		s.person.Get(t, "/api/tokens").Want(200, "connections.0.budget_used", "1")
	})
	run("a daily limit starts again each UTC day", func(t *testing.T, s *stage) {
		s.set(J{"daily_limit": 1})
		s.agent.Create(t, "n/1", "").Want(200)
		s.agent.Create(t, "n/2", "").Want(202, "because", "daily-limit")
		server.Exec(t, `UPDATE agents SET day = day - 1 WHERE id = $1`, s.agent.ID)
		s.agent.Create(t, "n/3", "").Want(200)
		s.agent.Create(t, "n/4", "").Want(202, "because", "daily-limit")
	})
	run("only an owner or admin loosens past the org's defaults", func(t *testing.T, s *stage) {
		s.set(J{"default_write_mode": "creates_only"})
		agent := "/api/agents/" + s.agent.ID
		s.person.Patch(t, agent, J{"write_mode": "normal"}).Want(403)
		s.person.Post(t, "/api/tokens", J{"agent": "New", "scope": "read", "write_mode": "normal"}).Want(403, "field", "write_mode")
		s.person.Patch(t, agent, J{"session_budget": nil}).Want(403)
		s.person.Patch(t, agent, J{"write_mode": "ask_first", "session_budget": 5}).Want(200, "write_mode", "ask_first", "session_budget", "5")
		s.person.Patch(t, agent, J{"write_mode": nil, "org_budget": true}).Want(200, "write_mode", "", "session_budget", "25")
	})
	run("a key that an agent issues is no wider, and goes with its parent", func(t *testing.T, s *stage) {
		child := s.agent.Key(t, "writer", "write")
		grandchild := child.Key(t, "Writer", "write")
		narrow := s.agent.Key(t, "Writer", "propose")
		for field, request := range map[string]J{
			"scope": {"scope": "write"}, "agent": {"agent": "Other"}, "write_mode": {"write_mode": "normal"}, "posting_mode": {"posting_mode": "autopilot"},
		} {
			narrow.Post(t, "/api/tokens", with(J{"agent": "Writer", "scope": "read"}, request)).Want(403, "field", field)
		}
		grandchild.Create(t, "n/1", "").Want(200)
		s.person.Post(t, "/api/tokens/"+s.agent.ConnectionID+"/undo", nil).Want(200, "undone.0.path", "n/1")
		s.access(J{"scope": "propose", "untrusted": true})
		grandchild.Create(t, "n/2", "").Want(202, "because", "propose-only", "also.0", "untrusted-origin")
		s.person.Patch(t, "/api/tokens/"+child.ConnectionID, J{"scope": "write"}).Want(422)
		s.person.Do(t, http.MethodDelete, "/api/tokens/"+child.ConnectionID, nil).Want(200)
		grandchild.Get(t, "/api/status").Want(401)
		s.agent.Get(t, "/api/proposals").Want(200, "items.0.state", "withdrawn")
	})
	run("an agent follows its person", func(t *testing.T, s *stage) {
		proposal := s.agent.Change(t, s.on("delete", nil)).Text("proposal_id")
		s.role("viewer")
		s.org.Owner.Approve(t, proposal).Want(403, "because", "permission")
		server.Exec(t, `UPDATE agents SET upstreams = ARRAY[id] WHERE id = $1`, s.agent.ID)
		s.org.Administer(t, "set_member", J{"account_id": s.person.ID, "remove": true})
		s.org.Owner.Get(t, "/api/agents/"+s.agent.ID).Want(200, "upstreams.#", "0")
		s.agent.Get(t, "/api/status").Want(401)
		s.person.Get(t, "/api/status").Want(401)
	})
	run("tokens and connections expire", func(t *testing.T, s *stage) {
		server.Exec(t, `UPDATE connections SET expires_at = now() WHERE id = $1`, s.agent.ConnectionID)
		server.Exec(t, `UPDATE tokens SET expires_at = now() WHERE account_id = $1 AND connection_id IS NULL`, s.person.ID)
		s.agent.Change(t, fresh).Want(401)
		s.person.Change(t, fresh).Want(401)
	})
	run("the command line", func(t *testing.T, s *stage) {
		says := func(caller harness.Client, exit int, want string, args ...string) {
			t.Helper()
			if out := harness.Run(t, caller.Env(), args...); out.Exit != exit || !strings.Contains(out.Stdout+out.Stderr, want) {
				t.Errorf("%v: %+v; want exit %d and %q", args, out, exit, want)
			}
		}
		owner := s.org.Owner.Client
		says(owner, 0, "Agent posting: review\n", "org", "agent-posting")
		says(owner, 0, `"agent_posting":"autopilot"`, "org", "agent-posting", "autopilot", "--json")
		says(owner, 1, "must be one of", "org", "agent-posting", "wild")
		says(s.agent.Client, 1, "may not do that", "org", "agent-writes", "off")
		says(owner, 0, "csk_", "key", "issue", "Books", "--scope", "write", "--posting-mode", "autopilot")
		says(owner, 0, "write      autopilot", "key", "list")
		says(owner, 0, "Revoked", "key", "revoke", s.agent.ConnectionID)
		says(harness.Client{URL: server.URL}, 1, "COUNTERSIGN_TOKEN", "key", "list")
	})
}
