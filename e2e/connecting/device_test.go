package connecting

import (
	"net/url"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
)

const deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"

func startDevice(t *testing.T, server *harness.Server, pairs ...string) *harness.Response {
	t.Helper()
	return oauthtest.New(server.URL, "countersign").Post(t, "/oauth/device", pairs...).Want(200, "verification_uri", server.URL+"/device")
}

func poll(t *testing.T, server *harness.Server, device *harness.Response) *harness.Response {
	t.Helper()
	return oauthtest.New(server.URL, "countersign").Post(t, "/oauth/token", "grant_type", deviceGrant, "device_code", device.Text("device_code"))
}

func deviceIsAllowed(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "off")
	s.client.Post(t, "/oauth/device").Want(400, "error", "unauthorized_client")
	device := startDevice(t, server, "agent", "Codex", "computer", "laptop", "scope", "write", "write_mode", "creates_only")
	poll(t, server, device).Want(400, "error", "authorization_pending")
	harness.Eventually(t, "quick polls are slowed", func() bool { return poll(t, server, device).Text("error") == "slow_down" })

	typed := " " + strings.ToLower(strings.Replace(device.Text("user_code"), "-", " – ", 1))
	page := s.session.Get(t, "/device").Submit("Continue", pages.Fields{"user_code": "AAAA-AAAA"}).Want(422, "No computer is waiting").
		Submit("Continue", pages.Fields{"user_code": typed}).Want(200, "Connect Codex to Acme", "laptop", device.Text("user_code")).
		Count("[value=write][disabled]", 1).Count("[value=creates_only][checked]", 1)
	s.session.Post(t, device.Text("verification_uri_complete"), url.Values{"scope": {"write"}}).Want(400, "Agent writes is off for Acme, so")
	s.Owner.Get(t, "/api/audit?action=oauth_consent_refused").Want(200, "items.#", "1")
	for range 2 {
		page.Submit("Allow", nil).Want(200, "Codex is allowed")
	}
	s.wantRows(t, "connections", 1)

	s.client.Post(t, "/oauth/token", "grant_type", deviceGrant, "device_code", device.Text("device_code")).Want(400, "error", "invalid_grant")
	commandLine := oauthtest.New(server.URL, "countersign")
	commandLine.Exchange(t, device.Text("device_code")).Want(400, "error", "invalid_grant")
	commandLine.Agent(t, commandLine.Refresh(t, poll(t, server, device))).Get(t, "/api/status").
		Want(200, "agent", "Codex", "scope", "propose", "write_mode", "creates_only", "connection_kind", "oauth")
	poll(t, server, device).Want(400, "error", "invalid_grant")
}

func deviceIsDenied(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "on")
	s.Set(t, J{"default_write_mode": "ask_first"})
	denied, late := startDevice(t, server, "scope", "write", "write_mode", "normal"), startDevice(t, server)
	page := s.session.Get(t, denied.Text("verification_uri_complete")).Count("[value=write][checked], [value=normal][checked]", 0)
	page.Submit("Deny", nil).Want(200, "was denied")
	page.Submit("Allow", nil).Want(200, "was denied")
	poll(t, server, denied).Want(400, "error", "access_denied")

	server.Exec(t, `UPDATE oauth_devices SET expires_at = now() WHERE user_code = $1`, late.Text("user_code"))
	poll(t, server, late).Want(400, "error", "expired_token")
	s.session.Get(t, late.Text("verification_uri_complete")).Want(422, "No computer is waiting")
	s.wantRows(t, "connections", 0)
	for range 60 {
		page = s.session.Get(t, "/device?user_code=AAAA-AAAA")
	}
	page.Want(429, "too many codes tried")
}
