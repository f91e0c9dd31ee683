package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func TestAKeyIsMadeOnceAndShownOnce(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	form := hiddenFields(owner.Get(t, at+"/connect").Find("#new-key form"), F{"agent": " Scribe ", "scope": "write", "write_mode": "creates_only"})
	var answers [4]*pages.Page
	var clicks sync.WaitGroup
	for i := range answers {
		clicks.Go(func() { answers[i] = owner.Post(t, at+"/connect", form) })
	}
	clicks.Wait()
	key := answers[0].Text("#secret pre")
	for _, page := range answers {
		equal(t, "the key", page.Want(http.StatusOK, "Key for Scribe").Text("#secret pre"), key)
	}
	equal(t, "connections", org.Server.Count(t, `SELECT count(*) FROM connections`), 1)
	equal(t, "keys stored as text", org.Server.Count(t, `SELECT count(*) FROM submissions WHERE position(convert_to($1, 'UTF8') IN result) > 0`, key), 0)
	harness.Client{URL: org.Server.URL, Token: key}.Get(t, "/api/status").Want(http.StatusOK, "agent", "Scribe", "scope", "write", "write_mode", "creates_only")
	for _, block := range answers[0].Find(".clients pre").EachIter() {
		text := block.Text()
		equal(t, text+" is complete", strings.Contains(text, org.Server.URL+"/mcp") && strings.Contains(text, "Bearer "+key), true)
		equal(t, text+" is JSON", json.Valid([]byte(text)), strings.HasPrefix(text, "{"))
	}
	owner.Get(t, at+"/connect").Want(http.StatusOK, "Scribe").Lacks(key)

	org.Server.Exec(t, `UPDATE submissions SET created_at = now() - interval '2 minutes'`)
	owner.Post(t, at+"/connect", form).Want(http.StatusConflict, "already sent").Lacks(key)
	equal(t, "connections", org.Server.Count(t, `SELECT count(*) FROM connections`), 1)
}

func TestTheKeyFormOffersOnlyWhatMayBeGiven(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	org.Set(t, J{"default_write_mode": "creates_only"})
	owner.Get(t, at+"/connect").Want(http.StatusOK, "Agent writes is off for Acme", "turn on Agent writes in Settings").
		Count("#new-key [disabled]", 1).Count(`[value=write][disabled], [value=propose][checked], [name=write_mode][value=""][checked]`, 3)
	owner.Post(t, at+"/connect", url.Values{"agent": {"Scribe"}, "scope": {"write"}, "untrusted": {"on"}}).
		Want(http.StatusForbidden, "Agent writes is off").Count(`[name=agent][value=Scribe], [name=untrusted][checked], .error-summary [href="#field-scope"]`, 3)

	editor := pages.SignIn(t, org.Member(t, change.Editor))
	editor.Get(t, at+"/connect").Count("[value=write][disabled], [value=normal][disabled], [value=autopilot][disabled]", 3).Lacks("turn on Agent writes in Settings")
	editor.Post(t, at+"/connect", url.Values{"agent": {"Scribe"}, "scope": {"propose"}, "posting_mode": {"autopilot"}}).Want(http.StatusForbidden)
	equal(t, "connections", org.Server.Count(t, `SELECT count(*) FROM connections`), 0)
}

func TestTheMenuOfAConnection(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	org.Set(t, J{"session_budget": 2})
	scribe := org.Owner.Key(t, "Scribe", "write")
	scribe.Create(t, "notes/a", "A").Want(http.StatusOK)
	sha := scribe.Create(t, "notes/b", "B").Want(http.StatusOK).Text("sha")
	org.Owner.Update(t, "notes/b", sha, "A person's text").Want(http.StatusOK)

	page := owner.Get(t, at+"/connect").Want(http.StatusOK, "2 of 2 used").Submit("Reset budget", nil).Want(http.StatusOK, "0 of 2 used")
	page = page.Follow("Change access").Submit("Save", F{"scope": "propose", "untrusted": "on"}).Want(http.StatusOK, "Access saved").Count("td .badge:contains('Untrusted')", 1)
	scribe.Create(t, "notes/c", "C").Want(http.StatusAccepted, "because", "propose-only", "also.0", "untrusted-origin")

	editor := pages.SignIn(t, org.Member(t, change.Editor))
	editor.Get(t, at+"/connect").Lacks("Scribe")
	editor.Get(t, at+"/connect/"+scribe.ConnectionID+"/access").Want(http.StatusForbidden, "an owner or an admin")
	editor.Post(t, at+"/connect/"+scribe.ConnectionID+"/revoke", nil).Want(http.StatusForbidden)

	confirmation := owner.Get(t, page.Find("a.danger").AttrOr("href", ""))
	scribe.Get(t, "/api/status").Want(http.StatusOK)
	confirmation.Submit("Revoke", nil)
	page = confirmation.Submit("Revoke", nil).Want(http.StatusOK, "No connections yet")
	scribe.Get(t, "/api/status").Want(http.StatusUnauthorized)

	preview := page.Follow("Revoked").Follow("Undo changes").Count("#undone td:contains('notes/a')", 1).Count("#skipped tr:contains('notes/b')", 1)
	preview.Submit("Preview", F{"since": "2999-01-01T00:00"}).Want(http.StatusOK, "Nothing to undo")
	preview.Submit("Preview", F{"since": "yesterday"}).Want(http.StatusUnprocessableEntity, "Since must be a date").Count("#undone", 0)
	org.Owner.Read(t, "notes/a").Want(http.StatusOK)
	preview.Follow("Last hour").Submit("Undo 1 change", nil).Want(http.StatusOK, "Undid 1 change. 1 change stayed.")
	org.Owner.Read(t, "notes/a").Want(http.StatusNotFound)
	org.Owner.Read(t, "notes/b").Want(http.StatusOK, "body", "A person's text")
}

func TestChangeAccessKeepsAWriteScopeWhileAgentWritesIsOff(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	writer := org.Owner.Key(t, "Writer", "write")
	org.Owner.Patch(t, "/api/orgs/"+org.ID+"/agent-writes", J{"mode": "off"}).Want(http.StatusOK)
	owner.Get(t, at+"/connect").Follow("Change access").Submit("Save", F{"untrusted": "on"}).Want(http.StatusOK, "Access saved")
	writer.Get(t, "/api/status").Want(http.StatusOK, "scope", "write", "effective_scope", "propose")
}

func TestConnectionsArePaged(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	for range 51 {
		org.Owner.Key(t, "Scribe", "read")
	}
	owner.Get(t, at+"/connect").Count("[data-connection]", 50).Follow("Next page").Count("[data-connection]", 1).Follow("First page").Count("[data-connection]", 50)
}

func TestPersonalTokens(t *testing.T) {
	t.Parallel()
	org, _, at := start(t, "off")
	viewer := pages.SignIn(t, org.Member(t, change.Viewer))
	page := viewer.Get(t, at+"/connect").Follow("Personal tokens").Count("tbody tr", 1)
	page = page.Submit("Make token", F{"name": " ", "days": "7"}).Want(http.StatusUnprocessableEntity, "Name is required.")
	token := page.Submit("Make token", F{"name": "Laptop"}).Text("#secret pre")
	client := harness.Client{URL: org.Server.URL, Token: token}
	client.Get(t, "/api/status").Want(http.StatusOK, "role", "viewer")
	page = viewer.Get(t, at+"/tokens").Count("tr:contains('Laptop'):contains(' days')", 1).Lacks(token)
	for range 2 {
		page.Submit("Revoke Laptop", nil).Want(http.StatusOK, "The token is revoked.").Lacks("Laptop")
	}
	client.Get(t, "/api/status").Want(http.StatusUnauthorized)
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = `"><img id=injected src=x> & 'it'`
	org, owner, at := start(t, "on")
	org.Server.Exec(t, `UPDATE orgs SET name = $1`, hostile)
	org.Server.Exec(t, `UPDATE accounts SET name = $1`, hostile)
	owner.Get(t, at+"/connect").Submit("Make key", F{"agent": hostile}).Want(http.StatusOK, "Key for "+hostile).Count("#injected", 0)
	agent := org.Owner.Key(t, hostile, "write")
	agent.Create(t, "notes/"+hostile, "A").Want(http.StatusOK)
	connection := "/connect/" + agent.ConnectionID
	for _, path := range []string{"/settings", "/connect", "/tokens", "/agents/" + agent.ID, connection + "/access", connection + "/undo", connection + "/revoke"} {
		owner.Get(t, at+path).Want(http.StatusOK).Count(`main:contains("id=injected")`, 1).Count("#injected", 0)
	}
	for _, name := range []string{"a\x00b", "a\u202eb", "a\xffb", strings.Repeat("a", 101)} {
		owner.Get(t, at+"/connect").Submit("Make key", F{"agent": name}).Want(http.StatusUnprocessableEntity).Count("#field-agent[aria-invalid]", 1)
	}
}
