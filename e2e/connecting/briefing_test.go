package connecting

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/e2e/upstreamtest"
)

func TestQuickConnect(t *testing.T) {
	t.Parallel()
	harness.Start(t, "--allow-private", "127.0.0.0/8").Each(t, map[string]func(*testing.T, *harness.Server){
		"the text leads to a briefing that works": textLeadsToBriefing,
		"every document follows a flip":           documentsFollowAFlip,
		"tools.json is the MCP tool list":         manifestIsTheToolList,
		"defaults fold in the ceilings":           defaultsFoldIn,
		"the pages fit a phone":                   quickPagesFit,
	})
}

func textLeadsToBriefing(t *testing.T, server *harness.Server) {
	s := newScene(t, server, "off")
	page := s.session.Get(t, "/o/"+s.ID+"/connect").Follow("Quick Connect").Count("[value=write][disabled]", 1)
	s.session.Post(t, page.URL.Path, url.Values{"agent": {"Script"}, "scope": {"write"}}).Want(403, "Agent writes is off for Acme, so").Count("[value=Script]", 1)
	text := page.Submit("Make the text", pages.Fields{"agent": "Script"}).Want(200).Text("#secret pre")
	if again := page.Submit("Make the text", pages.Fields{"agent": "Script"}).Text("#secret pre"); again != text {
		t.Error("a second submit made a second key")
	}
	call := regexp.MustCompile(`'Authorization: Bearer (\S+)' '(\S+)'`).FindStringSubmatch(text)
	briefing := harness.Client{Token: call[1]}.Get(t, call[2]).Want(200).Has(`the agent "Script" in Acme`).Lacks(call[1])
	if !strings.HasPrefix(briefing.Header.Get("Content-Type"), "text/markdown") {
		t.Errorf("the briefing is %s", briefing.Header.Get("Content-Type"))
	}
	example := regexp.MustCompile("(?s)```http\nPOST (\\S+).*?\n\n(.*?)\n```").FindStringSubmatch(string(briefing.Body))
	harness.Client{URL: server.URL, Token: call[1]}.Post(t, example[1], harness.Raw(example[2])).Want(202, "because", "agent-writes-off")
}

func documentsFollowAFlip(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "on")
	agent := org.Owner.Key(t, "Script", "write")
	for _, c := range [][3]string{{"on", "write", "applied"}, {"off", "propose", "proposed"}, {"on", "write", "applied"}} {
		org.Owner.Patch(t, "/api/orgs/"+org.ID+"/agent-writes", J{"mode": c[0]}).Want(200)
		for _, path := range []string{"/api/status", "/api/tools.json"} {
			agent.Get(t, path).Want(200, "agent_writes", c[0], "effective_scope", c[1], "scope", "write")
		}
		for _, path := range []string{"/api/briefing", "/api/SKILLS.md"} {
			agent.Get(t, path).Want(200).Has("`agent_writes`: "+c[0], "`effective_scope`: "+c[1], "| create | "+c[2]+" |", "The posting mode is review.")
		}
		agent.Get(t, "/api/orgs/"+org.ID+"/defaults").Want(200, "effective", c[1], "agent_writes", c[0])
	}
	agent.Get(t, "/api/tools.json").Want(200, "tools.3.name", "create", "tools.3.input_schema.properties.path.type", "string", "tools.3.http", "POST /api/changes")
	if skill := agent.Get(t, "/api/SKILLS.md").Lacks(agent.Token).Body; !strings.HasPrefix(string(skill), "---\nname: countersign\n") {
		t.Errorf("the skill file starts %.50q", skill)
	}
	org.Owner.Get(t, "/api/briefing").Want(200).Has("You act as yourself").Lacks("effective_scope")
	org.Owner.Get(t, "/api/openapi.json").Has(`"text/markdown"`)
	org.Owner.Do(t, "DELETE", "/api/tokens/"+agent.ConnectionID, nil).Want(200)
	for _, path := range []string{"/api/briefing", "/api/SKILLS.md", "/api/tools.json", "/api/orgs/" + org.ID + "/defaults"} {
		agent.Get(t, path).Want(401)
	}
}

func manifestIsTheToolList(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "on")
	given, other, mail := org.Owner.Key(t, "Mailer", "write"), org.Owner.Key(t, "Other", "write"), upstreamtest.Start(t, upstreamtest.Options{})
	upstreamtest.Front(t, org.Owner, J{"name": "mail", "url": mail.URL}, given)
	for _, agent := range []*harness.Agent{given, other} {
		listed, manifest := agent.RPC(t, "tools/list", J{}).Want(200), agent.Get(t, "/api/tools.json").Want(200)
		for mcp, rest := range map[string]string{"name": "name", "description": "description", "inputSchema": "input_schema"} {
			if want, got := listed.Each("result.tools", mcp), manifest.Each("tools", rest); !slices.Equal(got, want) {
				t.Errorf("%s is %q, want %q", rest, got, want)
			}
		}
	}
	given.Get(t, "/api/tools.json").Want(200, "tools.10.op", "call", "tools.10.http", "POST /api/changes").Has(`"mail_send"`)
	given.Get(t, "/api/briefing").Has(`"op": "call"`, "mail_send")
	other.Get(t, "/api/briefing").Lacks(`"op": "call"`, "mail_send")
}

func defaultsFoldIn(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "off")
	viewer, path := org.Member(t, "viewer"), "/api/orgs/"+org.ID+"/defaults"
	viewer.Get(t, path).Want(200, "effective", "propose", "default_capability", "write").Has("Agent writes is off for Acme")
	org.Set(t, J{"agent_writes": "on", "default_write_mode": "ask_first"})
	viewer.Get(t, path).Want(200, "effective", "propose", "because", "ask-first")
	for _, capability := range []string{"read", "none"} {
		org.Set(t, J{"default_capability": capability})
		viewer.Get(t, path).Want(200, "effective", capability, "because", "capability")
	}
	server.NewOrg(t, "on").Owner.Get(t, path).Want(404)
}

func quickPagesFit(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "off")
	b := browser.SignIn(t, org.Owner)
	b.Go(server.URL + "/o/" + org.ID + "/connect/quick")
	b.Type("[name=agent]", "Script")
	b.Look("quick")
	b.Press("Make the text")
	b.Want("Paste this to Script")
	b.Look("quick-text")
}
