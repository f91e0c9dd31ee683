package agents

import (
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

func TestBadInputIsNamedAndStoresNothing(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	s := newStage(t, server)
	s.org.Administer(t, "define_kind", J{"name": "order", "schema": J{"type": "object", "required": []string{"total"}}})
	const stored = `SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM versions) + (SELECT count(*) FROM proposals) + (SELECT count(*) FROM tokens)`
	before := server.Count(t, stored)
	creating := func(members string) harness.Raw {
		return harness.Raw(`{"op":"create","path":"docs/x",` + members + `}`)
	}
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }

	for _, bad := range []struct {
		body   harness.Raw
		status int
		field  string
	}{
		{``, 422, "op"}, {`null`, 422, "op"}, {`[]`, 422, "request"}, {`{"op":`, 400, "op"}, {`{} {}`, 400, "request"},
		{`{"op":"explode","path":"a"}`, 422, "op"}, {`{"op":7}`, 422, "op"}, {`{"op":"create"}`, 422, "path"},
		{`{"op":"create","path":"a/\u0007"}`, 422, "path"}, {`{"op":"create","path":"a/\u0000"}`, 422, "path"},
		{`{"op":"create","path":"` + harness.Raw(strings.Repeat("p", 513)) + `"}`, 422, "path"},
		{creating(`"body":"a\u0000b"`), 422, "body"}, {creating(`"body":"\ud800"`), 400, "body"}, {creating("\"body\":\"\xff\""), 400, "body"},
		{creating(`"body":"` + strings.Repeat("b", 1<<20+1) + `"`), 413, "body"},
		{creating(`"body":"` + strings.Repeat("b", 4<<20) + `"`), 413, "request"},
		{creating(`"bodi":"typo"`), 422, "bodi"}, {creating(`"path":"docs/y"`), 400, "path"}, {creating(`"to":"docs/y"`), 422, "to"},
		{creating(`"fields":[1]`), 422, "fields"}, {creating(`"fields":{"a":1,"a":2}`), 400, "fields.a"},
		{creating(`"fields":` + nested(65)), 422, "fields"},
		{creating(`"kind":"unheard"`), 422, "kind"}, {creating(`"kind":"a\u0000"`), 422, "kind"}, {creating(`"kind":"order"`), 422, "fields"},
		{creating(`"status":"accepted"`), 422, "status"}, {creating(`"visibility":"secret"`), 422, "visibility"},
		{creating(`"origin":"mars"`), 422, "origin"}, {creating(`"note":"` + strings.Repeat("n", 4001) + `"`), 413, "note"},
		{creating(`"replaces":"nonsense"`), 422, "replaces"}, {creating(`"replaces":"` + s.org.ID + `"`), 404, "replaces"},
		{`{"op":"update","path":"docs/a"}`, 422, "body"}, {`{"op":"update","path":"docs/none","body":""}`, 404, "path"},
		{`{"op":"update","path":"docs/a","body":"","kind":"invoice"}`, 422, "kind"},
		{`{"op":"splice","path":"docs/a","splices":[{"action":"delete","block":"none"}]}`, 422, "splices.block"},
		{`{"op":"splice","path":"docs/a","splices":[{"action":"smash"}]}`, 422, "splices.action"},
		{`{"op":"move","path":"docs/a"}`, 422, "to"}, {`{"op":"merge","path":"docs/a","to":"DOCS/A"}`, 422, "to"},
		{`{"op":"post","path":"docs/a"}`, 422, "expected_sha"}, {`{"op":"set_status","path":"docs/a","status":"posted"}`, 422, "status"},
		{`{"op":"ask"}`, 422, "body"}, {`{"op":"set_setting"}`, 422, "payload"},
		{`{"op":"set_setting","payload":{"daily_limit":-1}}`, 422, "daily_limit"},
		{`{"op":"set_setting","payload":{"daily_limit":1e99}}`, 422, "daily_limit"},
	} {
		answer := s.agent.Post(t, "/api/changes", bad.body)
		if answer.Status != bad.status || answer.Text("field") != bad.field || answer.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%.80s: %d %.300s; want %d about %s", bad.body, answer.Status, answer.Body, bad.status, bad.field)
		}
	}

	owner := s.org.Owner
	s.agent.Post(t, "/api/changes", creating(`"fields":`+nested(20000))).Want(400)
	s.agent.With("Idempotency-Key", strings.Repeat("k", 256)).Create(t, "docs/x", "").Want(413, "field", "Idempotency-Key")
	s.agent.With("X-Agent-Session", "\xff").Create(t, "docs/x", "").Want(422, "field", "X-Agent-Session")
	s.agent.Post(t, "/api/changes?rehearse=maybe", fresh).Want(422, "field", "rehearse")
	s.agent.Tool(t, "create", J{"path": "docs/x", "bodi": "typo"}).Want(400, "field", "bodi")
	s.agent.Tool(t, "create", J{"op": "purge", "path": "docs/a"}).Want(400, "field", "op")
	owner.Post(t, "/api/tokens", J{"agent": " ", "scope": "read"}).Want(422, "field", "agent")
	owner.Post(t, "/api/tokens", J{"agent": "A"}).Want(422, "field", "scope")
	owner.Patch(t, "/api/orgs/"+s.org.ID+"/agent-writes", J{}).Want(422, "field", "mode")
	owner.Patch(t, "/api/agents/"+s.agent.ID, J{"write_mode": "wild"}).Want(422, "field", "write_mode")
	for path, field := range map[string]string{
		"/api/proposals?state=lost": "state", "/api/proposals?limit=0": "limit", "/api/audit?after=x": "after", "/api/audit?action=%00": "action",
		"/api/records?kind=%ff": "kind", "/api/records/a%00": "path", "/api/versions?path=docs/a&after=x": "after",
	} {
		owner.Get(t, path).Want(422, "field", field)
	}
	owner.Get(t, "/api/versions/99999999999?path=docs/a").Want(404)
	owner.Get(t, "/api/nowhere").Want(404, "code", "not-found")
	if after := server.Count(t, stored); after != before {
		t.Errorf("bad input stored %d rows", after-before)
	}
}

func TestWhatUsersSendIsKeptExactly(t *testing.T) {
	t.Parallel()
	s := newStage(t, harness.Start(t))
	const fields = `{"z":12345678901234567890.10,"a":1e400,"html":"<\u0000>","deep":{"b":-0,"a":[]}}`
	big := strings.Repeat("\u00e9", 1<<19)
	s.set(J{"agent_writes": " OFF "})
	proposal := s.agent.Post(t, "/api/changes", harness.Raw("\ufeff"+`{"op":" Create ","path":"docs/a b?#%/x","kind":"NOTE","body":"`+big+`","fields": `+fields+`}`)).
		Want(202).Text("proposal_id")
	s.org.Owner.Approve(t, proposal).Want(200)
	s.agent.Read(t, "docs/a b?#%/x").Want(200, "body", big).Has(`"fields":` + fields)
	s.agent.Tool(t, "read", J{"path": "docs/a b?#%/x"}).Want(200, "body", big).Has("12345678901234567890.10")
}

func TestNoIDOfOneOrgWorksInAnother(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	ours, theirs := newStage(t, server), newStage(t, server)
	made := theirs.agent.Create(t, "docs/theirs", "secret").Want(200)
	record := theirs.agent.Read(t, "docs/theirs").Text("id")
	proposal := theirs.agent.Change(t, theirs.on("delete", nil)).Want(202).Text("proposal_id")
	digest := theirs.org.Owner.Digest(t, proposal)
	ours.role("owner")
	for _, caller := range []harness.Client{ours.org.Owner.Client, ours.agent.Client} {
		for _, call := range []struct {
			method, path string
			body         J
		}{
			{http.MethodGet, "/api/orgs/" + theirs.org.ID + "/agent-writes", nil},
			{http.MethodPatch, "/api/orgs/" + theirs.org.ID + "/agent-writes", J{"mode": "off"}},
			{http.MethodGet, "/api/orgs/" + theirs.org.ID + "/settings", nil},
			{http.MethodPatch, "/api/orgs/" + theirs.org.ID + "/settings", J{"daily_limit": 1}},
			{http.MethodGet, "/api/records/docs/theirs", nil},
			{http.MethodGet, "/api/proposals/" + proposal, nil},
			{http.MethodPost, "/api/proposals/" + proposal + "/approve", J{"digest": digest}},
			{http.MethodPost, "/api/proposals/" + proposal + "/reject", J{}},
			{http.MethodPost, "/api/proposals/" + proposal + "/withdraw", nil},
			{http.MethodPatch, "/api/tokens/" + theirs.agent.ConnectionID, J{"scope": "read"}},
			{http.MethodDelete, "/api/tokens/" + theirs.agent.ConnectionID, nil},
			{http.MethodPost, "/api/tokens/" + theirs.agent.ConnectionID + "/undo", nil},
			{http.MethodPost, "/api/tokens/" + theirs.agent.ConnectionID + "/reset-budget", nil},
			{http.MethodGet, "/api/agents/" + theirs.agent.ID, nil},
			{http.MethodPatch, "/api/agents/" + theirs.agent.ID, J{"write_mode": "ask_first"}},
			{http.MethodPost, "/api/changes", administer("undo", J{"change_id": made.Text("change_id")})},
			{http.MethodPost, "/api/changes", administer("set_member", J{"account_id": theirs.person.ID, "remove": true})},
			{http.MethodPost, "/api/changes", J{"op": "purge", "path": "docs/theirs", "record_id": record}},
			{http.MethodPost, "/api/changes", with(fresh, J{"replaces": proposal})},
		} {
			caller.Do(t, call.method, call.path, call.body).Want(404, "code", "not-found")
		}
		for _, list := range []string{"/api/records", "/api/proposals?agent_id=" + theirs.agent.ID, "/api/tokens", "/api/agents", "/api/audit?agent_id=" + theirs.agent.ID} {
			caller.Get(t, list).Want(200).Lacks("docs/theirs", theirs.agent.ID)
		}
	}
	// A token is its org's id and a secret, and neither half works with another's.
	spliced := harness.Client{URL: server.URL, Token: theirs.agent.Token[:26] + ours.agent.Token[26:]}
	spliced.Read(t, "docs/theirs").Want(401)
	harness.Client{URL: server.URL, Token: "csp_" + ours.agent.Token[4:]}.Get(t, "/api/status").Want(401)
	theirs.agent.Get(t, "/api/proposals/"+proposal).Want(200, "state", "pending")
}
