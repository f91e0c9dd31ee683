package console

import (
	"net/http"
	"net/url"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func TestAgentWritesIsOneClickOffAndAsksBeforeOn(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	writer := org.Owner.Key(t, "Writer", "write")
	ticked, unticked := org.Owner.Key(t, "Ticked", "propose"), org.Owner.Key(t, "Unticked", "propose")
	others := org.Member(t, change.Editor).Key(t, "Somebody else's", "propose")

	page := owner.Get(t, at+"/settings").Count("#agent_writes .lit:contains('directly')", 1).SubmitIn("#agent_writes", "Turn off", nil).
		Want(http.StatusOK, "Agent writes is off").Count("#agent_writes .dim:contains('directly')", 1)
	writer.Create(t, "notes/a", "A").Want(http.StatusAccepted, "because", "agent-writes-off")
	owner.Get(t, at+"/connect").Want(http.StatusOK, "Acts as Read and propose while Agent writes is off").Count(".nav .count:contains('1')", 1)

	page.Follow("Turn on").Want(http.StatusOK, "1 active connection will start writing").Count("[name=raise]", 2).Count("[name=raise][checked]", 0)
	writer.Create(t, "notes/b", "B").Want(http.StatusAccepted)
	for range 2 {
		owner.Post(t, at+"/settings/agent-writes", url.Values{"agent_writes": {"on"}, "raise": {ticked.ConnectionID, others.ConnectionID}}).
			Want(http.StatusOK, "Agent writes is on. 2 active connections can write.")
	}
	writer.Create(t, "notes/c", "C").Want(http.StatusOK)
	ticked.Create(t, "notes/d", "D").Want(http.StatusOK)
	for _, agent := range []*harness.Agent{unticked, others} {
		agent.Create(t, "notes/e", "E").Want(http.StatusAccepted, "because", "propose-only")
	}
}

func TestConnectShowsAgentWritesAndTurnsItOff(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	editor := org.Member(t, change.Editor)
	writer := editor.Key(t, "Writer", "write")
	pages.SignIn(t, editor).Get(t, at+"/connect").Count("#agent_writes .badge:contains('On')", 1).Count("#agent_writes button", 0)

	owner.Get(t, at+"/connect").SubmitIn("#agent_writes", "Turn off", nil).Want(http.StatusOK, "Agent writes is off")
	writer.Create(t, "notes/a", "A").Want(http.StatusAccepted, "because", "agent-writes-off")
	owner.Get(t, at+"/connect").Count("#agent_writes .badge:contains('Off')", 1).Count("#agent_writes button", 0)
}

func TestEachSettingsFormSavesOnlyItsOwnFields(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	page := owner.Get(t, at+"/settings").Count("#posting-holds:contains('Agent writes is off for Acme')", 1)
	page = page.Submit("Save defaults", F{"default_write_mode": "ask_first", "session_budget": "1,5", "daily_limit": "7", "pending_limit": "99999999999999999999"}).
		Want(http.StatusUnprocessableEntity, "Session budget must be a whole number", "Pending limit must be a whole number").
		Count(`[name=session_budget][value="1,5"], [name=daily_limit][value="7"], [value=ask_first][checked], [value=review][checked]`, 4)
	settings := "/api/orgs/" + org.ID + "/settings"
	org.Owner.Get(t, settings).Want(http.StatusOK, "daily_limit", "", "default_write_mode", "normal")

	page.Submit("Save defaults", F{"session_budget": "", "pending_limit": " 2,000 "}).Want(http.StatusOK, "Settings saved.").
		SubmitIn("#verification", "Turn off", nil).
		Submit("Save Agent posting", F{"agent_posting": "autopilot"}).Count("#posting-holds:contains('Ask first')", 1)
	org.Owner.Get(t, settings).Want(http.StatusOK, "session_budget", "", "daily_limit", "7", "pending_limit", "2000",
		"default_write_mode", "ask_first", "verification", "off", "agent_posting", "autopilot")
}

func TestOtherMembersSeeSettingsAndWhoCanChangeThem(t *testing.T) {
	t.Parallel()
	org, _, at := start(t, "off")
	for _, role := range []change.Role{change.Editor, change.Viewer} {
		member := pages.SignIn(t, org.Member(t, role))
		member.Get(t, at+"/settings").Want(http.StatusOK, "Only an owner or admin can change these settings", org.Owner.Email).Count("main button, main a.button", 0)
		member.Get(t, at+"/settings/agent-writes").Want(http.StatusForbidden, "owner or admin")
		member.Post(t, at+"/settings/agent-writes", url.Values{"agent_writes": {"on"}}).Want(http.StatusForbidden)
		member.Post(t, at+"/settings", url.Values{"verification": {"off"}}).Want(http.StatusForbidden)
	}
	equal(t, "orgs left as they were", org.Server.Count(t, `SELECT count(*) FROM orgs WHERE agent_writes IS DISTINCT FROM 'on' AND verification = 'on'`), 1)
}

func TestAnotherOrgsIDsAreNotFound(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	other := org.Server.NewOrg(t, "on")
	theirs := other.Owner.Key(t, "Theirs", "write")
	connection, agent := at+"/connect/"+theirs.ConnectionID, at+"/agents/"+theirs.ID
	for _, path := range []string{
		"/o/" + other.ID + "/settings", "/o/nonsense/connect", at + "/agents/nonsense", agent, connection + "/access", connection + "/undo", connection + "/revoke",
	} {
		owner.Get(t, path).Want(http.StatusNotFound).Lacks("Theirs")
	}
	for _, path := range []string{
		"/o/" + other.ID + "/settings/agent-writes", agent, agent + "/capabilities",
		connection + "/access", connection + "/undo", connection + "/revoke", connection + "/reset-budget",
	} {
		owner.Post(t, path, url.Values{"agent_writes": {"off"}, "scope": {"read"}, "write_mode": {"ask_first"}}).Want(http.StatusNotFound).Lacks("Theirs")
	}
	theirs.Create(t, "notes/a", "A").Want(http.StatusOK)
}
