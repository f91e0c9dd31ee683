// Package review tests the Review page, and deciding Requests over REST and the command line.
package review

import (
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/policy"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// desk is an org with an agent, and its owner signed in with no JavaScript.
type desk struct {
	*harness.Org
	t       *testing.T
	agent   *harness.Agent
	session *pages.Session
}

// run gives a subtest a desk of its own. With Agent writes on, the agent's scope is write.
func run(t *testing.T, server *harness.Server, name string, agentWrites policy.Switch, test func(t *testing.T, d *desk)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { test(t, newDesk(t, server, agentWrites)) })
}

func newDesk(t *testing.T, server *harness.Server, agentWrites policy.Switch) *desk {
	t.Helper()
	org, scope := server.NewOrg(t, agentWrites), "propose"
	if agentWrites == policy.On {
		scope = "write"
	}
	return &desk{Org: org, t: t, agent: org.Owner.Key(t, "Writer", scope), session: pages.SignIn(t, org.Owner)}
}

func (d *desk) path(rest string) string { return "/o/" + d.ID + "/review" + rest }

func (d *desk) open(rest string) *pages.Page {
	d.t.Helper()
	return d.session.Get(d.t, d.path(rest)).Want(http.StatusOK)
}

// write has the owner create a record, and returns its sha.
func (d *desk) write(path, body string) string {
	d.t.Helper()
	return d.Owner.Create(d.t, path, body).Want(http.StatusOK).Text("sha")
}

func (d *desk) wantBody(path, body string) {
	d.t.Helper()
	d.Owner.Read(d.t, path).Want(http.StatusOK, "body", body)
}

func (d *desk) wantState(proposal, state string, pairs ...string) {
	d.t.Helper()
	d.Owner.Get(d.t, "/api/proposals/"+proposal).Want(http.StatusOK, append(pairs, "state", state)...)
}

// waits is the id of the Request that a change became.
func waits(answer *harness.Response) string {
	return answer.Want(http.StatusAccepted).Text("proposal_id")
}

// listed is the titles of a list's rows.
func listed(page *pages.Page) string {
	return strings.Join(page.Find("[data-open]").Map(func(_ int, link *goquery.Selection) string { return link.Text() }), " ")
}

const poem = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"
