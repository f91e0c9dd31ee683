// Package connecting tests the ways in which an agent gets a connection.
package connecting

import (
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/internal/policy"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// scene is an org whose owner is signed in, and a registered client named Writer.
type scene struct {
	*harness.Org
	session *pages.Session
	client  *oauthtest.Client
}

func newScene(t *testing.T, server *harness.Server, agentWrites policy.Switch) *scene {
	t.Helper()
	org := server.NewOrg(t, agentWrites)
	return &scene{org, pages.SignIn(t, org.Owner), oauthtest.Register(t, server.URL, J{"client_name": "Writer"})}
}

func (s *scene) page(t *testing.T, pairs ...string) *pages.Page {
	t.Helper()
	return s.session.Get(t, s.client.AuthorizeURL(pairs...))
}

func (s *scene) code(t *testing.T, scope string) string {
	t.Helper()
	return oauthtest.Answer(t, s.page(t).Submit("Allow", pages.Fields{"scope": scope})).Get("code")
}

func (s *scene) tokens(t *testing.T, scope string) *harness.Response {
	t.Helper()
	return s.client.Exchange(t, s.code(t, scope)).Want(200, "scope", scope)
}

func (s *scene) wantRows(t *testing.T, table string, want int) {
	t.Helper()
	if got := s.Server.Count(t, `SELECT count(*) FROM `+table+` WHERE org_id = $1`, s.ID); got != want {
		t.Fatalf("%s has %d rows, want %d", table, got, want)
	}
}
