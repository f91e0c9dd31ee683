package agents

import (
	"net/http"
	"slices"
	"testing"

	"countersign/e2e/harness"
)

func TestAChangeWaitsIsApprovedAndTheSwitchFlips(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org := server.NewOrg(t, "off")
	owner, writes := org.Owner, "/api/orgs/"+org.ID+"/agent-writes"
	owner.Get(t, writes).Want(200, "mode", "off", "can_change", "true", "active_write_connections", "0")
	owner.Post(t, "/api/tokens", J{"agent": "Writer", "scope": "write"}).Want(403, "code", "agent-writes-off")
	agent := owner.Key(t, "Writer", "propose")

	const body = "\ufeff# Plan\r\n\r\nCaf\u00e9 <b>&</b> \u2028 tabs\tand trailing space \r\n"
	asked := agent.Create(t, "notes/Plan", body).Want(202, "status", "proposed", "because", "agent-writes-off", "also.0", "propose-only",
		"agent_writes", "off", "write_policy", "conflicts",
		"message", "Agent writes is off for Acme, so this waits in Review. An owner or admin can turn it on in Settings.")
	proposal := asked.Text("proposal_id")
	asked.Want(202, "review_url", server.URL+"/o/"+org.ID+"/review/"+proposal)
	agent.Create(t, " /NOTES/plan/ ", body).Want(202, "proposal_id", proposal)
	agent.Read(t, "notes/plan").Want(404, "pending.0.proposal_id", proposal)

	digest := owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "1", "items.0.id", proposal).Text("items.0.digest")
	agent.Post(t, "/api/proposals/"+proposal+"/approve", J{"digest": digest}).Want(403, "because", "person-only", "code", "person-only")
	owner.Post(t, "/api/proposals/"+proposal+"/approve", J{"digest": digest}).Want(200, "status", "applied", "state", "approved")
	sha := agent.Read(t, "notes/plan").Want(200, "body", body, "path", "notes/Plan", "verified", "true", "status", "draft").Text("sha")
	agent.Get(t, "/api/proposals/"+proposal).Want(200, "state", "approved", "sha", sha, "digest", digest)

	owner.Patch(t, writes, J{"mode": "on"}).Want(200, "mode", "on")
	agent.Create(t, "notes/second", "x").Want(202, "because", "propose-only")
	owner.Patch(t, "/api/tokens/"+agent.ConnectionID, J{"scope": "write"}).Want(200, "effective_scope", "write")
	agent.Create(t, "notes/third", "x").Want(200, "because", "write-mode")
	edit := agent.Update(t, "notes/plan", sha, "new").Want(200, "status", "applied")
	agent.Read(t, "notes/plan").Want(200, "verified", "false", "sha", edit.Text("sha"))
	agent.Update(t, "notes/plan", sha, "stale").Want(202, "because", "stale-edit")
	agent.Update(t, "notes/plan", "", "blind").Want(202, "because", "stale-edit")
	agent.Change(t, J{"op": "delete", "path": "notes/plan"}).Want(202, "because", "always-asks")

	owner.Change(t, J{"op": "undo", "payload": J{"change_id": edit.Text("change_id")}}).Want(200)
	agent.Read(t, "notes/plan").Want(200, "body", body, "verified", "true", "version", "3")
	owner.Get(t, "/api/versions?path=notes/plan").Want(200, "items.#", "3", "items.1.undone", "true", "items.1.agent", "Writer")
	owner.Get(t, "/api/versions/2?path=notes/plan").Want(200, "body", "new")

	owner.Patch(t, writes, J{"mode": "off"}).Want(200, "active_write_connections", "1")
	agent.Create(t, "notes/fourth", "x").Want(202, "because", "agent-writes-off")
	owner.Get(t, "/api/tokens").Want(200, "agent_writes.mode", "off", "connections.0.scope", "write", "connections.0.effective_scope", "propose")
	owner.Get(t, "/api/audit?action=org_agent_writes_changed").Want(200, "items.#", "2",
		"items.0.detail.before", "on", "items.0.detail.after", "off", "items.0.detail.active_write_connections", "1")
	trail := owner.Get(t, "/api/audit").Lacks("trailing space", agent.Token).Each("items", "action")
	for _, action := range []string{"connection_mint_refused", "change_proposed", "change_refused", "proposal_approved", "change_applied", "change_undone"} {
		if !slices.Contains(trail, action) {
			t.Errorf("the trail lacks %s: %v", action, trail)
		}
	}

	owner.Do(t, http.MethodDelete, "/api/tokens/"+agent.ConnectionID, nil).Want(200)
	agent.Create(t, "notes/fifth", "x").Want(401, "code", "unauthorized")
	agent.RPC(t, "tools/call", J{"name": "status"}).Want(401)
	owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "0")
	harness.Client{URL: server.URL}.Get(t, "/api/openapi.json").Want(200, "openapi", "3.1.0").Has(`"/api/records/{path}"`, "expected_sha")
}
