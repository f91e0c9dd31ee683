package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
)

// The small org has just enough of each thing to fill a page of its list, so that both orgs give answers of one size.
const fewAgents = 55

// sampleOrg is an org and those who read it.
type sampleOrg struct {
	*harness.Org
	editor       *harness.Person
	agent        *harness.Agent
	sessions     map[role]*pages.Session
	placeholders *strings.Replacer
}

// newSampleOrg makes the small org through the product: rules, an upstream, and agents that each have
// three records, two pending Requests, a decided one and a refusal.
func newSampleOrg(b *testing.B, server *harness.Server) *sampleOrg {
	b.Helper()
	o := &sampleOrg{Org: server.NewOrg(b, "on")}
	o.editor = o.Member(b, "editor")
	o.editor.Key(b, "Helper", "propose")
	o.Administer(b, "set_folder", harness.J{"path": "archive", "capability": "read"})
	o.Administer(b, "set_folder", harness.J{"path": "payroll", "capability": "none"})
	rule := o.Owner.Post(b, "/api/rules", harness.J{"verdict": "ask", "path": "plans/**"}).Want(http.StatusCreated).Text("id")
	var proposal, event string
	for i := range fewAgents {
		o.agent = o.Owner.Key(b, fmt.Sprint("Agent ", i), "write")
		note, text := fmt.Sprint("notes/", i), strings.ReplaceAll(kilobyte, `\n`, "\n")
		event = o.agent.Create(b, note, text).Want(http.StatusOK).Text("change_id")
		o.agent.Create(b, fmt.Sprintf("team%d/minutes", i), text).Want(http.StatusOK)
		o.agent.Create(b, fmt.Sprint("archive/", i), text).Want(http.StatusForbidden)
		o.Owner.Approve(b, o.agent.Create(b, fmt.Sprint("plans/done-", i), text).Text("proposal_id")).Want(http.StatusOK)
		o.agent.Create(b, fmt.Sprint("plans/next-", i), text).Want(http.StatusAccepted)
		proposal = o.agent.Update(b, note, "", text+"One more line.").Want(http.StatusAccepted).Text("proposal_id")
	}
	upstreamtest.Front(b, o.Owner, harness.J{"name": "mail", "url": upstreamtest.Start(b, upstreamtest.Options{Stateless: true}).URL}, o.agent)
	started := time.Now()
	o.agent.Tool(b, "mail_note", harness.J{"n": 1}).Want(http.StatusOK)
	var record, execution string
	err := o.Server.DB.People.QueryRow(b.Context(), `SELECT (SELECT id::text FROM records WHERE org_id = $1 AND path = 'notes/1'),
		(SELECT id::text FROM executions WHERE org_id = $1)`, o.ID).Scan(&record, &execution)
	if err != nil {
		b.Fatal(err)
	}
	o.placeholders = strings.NewReplacer("{org}", o.ID, "{agent}", o.agent.ID, "{connection}", o.agent.ConnectionID, "{editor}", o.editor.ID,
		"{rule}", rule, "{proposal}", proposal, "{event}", event, "{record}", record, "{execution}", execution,
		"{consent}", oauthtest.Register(b, server.URL, harness.J{"client_name": "Client"}).AuthorizeURL(),
		"{upstream}", o.Owner.Get(b, "/api/upstreams").Text("items.0.id"), "{lately}", started.UTC().Format(time.RFC3339Nano))
	o.Owner.Get(b, "/api/audit/checkpoint").Want(http.StatusOK)
	harness.Eventually(b, "the records are indexed", func() bool { return o.Server.Count(b, `SELECT count(*) FROM records WHERE NOT indexed`) == 0 })
	o.sessions = map[role]*pages.Session{owner: pages.SignIn(b, o.Owner), editor: pages.SignIn(b, o.editor), nobody: pages.New(server.URL)}
	return o
}

func (o *sampleOrg) client(as role) harness.Client {
	return map[role]harness.Client{owner: o.Owner.Client, editor: o.editor.Client, agent: o.agent.Client}[as].On(o.Server)
}
