package faults

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"countersign/e2e/harness"
	"countersign/internal/change"
	"countersign/internal/policy"
)

// marker is in the names and texts of a sample's things. No answer to an outsider may hold it.
const marker = "heliotrope"

// sampleFlags turn on every route.
func sampleFlags(t *testing.T) []string {
	t.Helper()
	provider, err := mockoidc.Run()
	check(t, err)
	t.Cleanup(func() { check(t, provider.Shutdown()) })
	return append([]string{"--allow-private", "127.0.0.0/8", "--oidc-issuer", provider.Issuer(), "--oidc-client-id", provider.ClientID}, withMetrics...)
}

// sample is an org with one of each thing that a route can name.
type sample struct {
	*harness.Org
	// values are by the path segment that comes before a parameter, and by the names in a route's body.
	values map[string]string
}

func newSample(t *testing.T, s *harness.Server) *sample {
	t.Helper()
	endpoint := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(endpoint.Close)
	o := s.NewOrg(t, policy.On)
	agent := o.Owner.Key(t, marker, "write")
	created := agent.Create(t, "notes/plan", marker).Want(http.StatusOK)
	proposal := agent.Create(t, "notes/plan", marker+" again").Want(http.StatusAccepted).Text("proposal_id")
	o.Owner.Do(t, http.MethodPut, "/api/actions/note", J{"effect": "edit"}).Want(http.StatusOK)
	old := o.Owner.Create(t, "notes/old", marker).Want(http.StatusOK).Text("sha")
	archived := o.Owner.Change(t, J{"op": "set_status", "path": "notes/old", "status": "archived", "expected_sha": old}).Want(http.StatusOK)
	action := agent.Change(t, J{"op": "action", "action": "note", "payload": J{"text": marker}, "origin": "external"}).Want(http.StatusAccepted)
	execution := o.Owner.Approve(t, action.Text("proposal_id")).Want(http.StatusOK).Text("change_id")
	o.Owner.Do(t, http.MethodPut, "/api/folders/shelf", J{"capability": "read"}).Want(http.StatusOK)
	made := func(path string, body J) string {
		return o.Owner.Post(t, path, body).Want(http.StatusCreated).Text("id")
	}
	channel := made("/api/channels", J{"kind": "webhook", "name": marker, "url": endpoint.URL})
	o.Owner.Post(t, "/api/channels/"+channel+"/test", nil).Want(http.StatusOK)
	stored := func(query string) (text string) {
		check(t, s.DB.People.QueryRow(t.Context(), query+` AND org_id = $1 LIMIT 1`, o.ID).Scan(&text))
		return text
	}
	return &sample{Org: o, values: map[string]string{
		"o": o.ID, "orgs": o.ID, "agents": agent.ID, "tokens": agent.ConnectionID, "connect": agent.ConnectionID,
		"proposals": proposal, "review": proposal, "executions": execution, "activity": created.Text("change_id"), "channels": channel,
		"records": "notes/plan", "versions": "1", "history": "1", "folders": "shelf", "kinds": "note", "actions": "note",
		"record":      stored(`SELECT id FROM records WHERE status = 'draft'`),
		"archived":    stored(`SELECT id FROM records WHERE status = 'archived'`),
		"deliveries":  stored(`SELECT id FROM deliveries WHERE true`),
		"members":     o.Member(t, change.Viewer).ID,
		"rules":       made("/api/rules", J{"verdict": "never", "path": marker + "/**"}),
		"invitations": made("/api/invitations", J{"role": "viewer", "name": marker}),
		"upstreams":   made("/api/upstreams", J{"name": marker, "url": endpoint.URL}),

		"archived_sha": archived.Text("sha"),
		"personal":     stored(`SELECT id FROM tokens WHERE name = 'Tests' AND account_id = '` + o.Owner.ID + `'`),
		"proposal":     proposal, "digest": o.Owner.Digest(t, proposal), "sha": created.Text("sha"), "endpoint": endpoint.URL,
		"policy": `settings: {daily_limit: 7}\nfolders: {}\nagents: []\nrules: []`,
	}}
}

var parameter = regexp.MustCompile(`(\w*)/(:\w+|\{\w+\}|\*)`)

// address fills in a pattern.
func (s *sample) address(pattern string) string {
	pattern = strings.Replace(pattern, "/o/:org/tokens/:id", "/o/:org/tokens/"+s.values["personal"], 1)
	pattern = strings.Replace(pattern, ":id/restore", s.values["archived"]+"/restore", 1)
	filled := parameter.ReplaceAllStringFunc(pattern, func(match string) string {
		before, _, _ := strings.Cut(match, "/")
		return before + "/" + s.values[before]
	})
	switch {
	case strings.HasPrefix(pattern, "/api/versions"):
		return filled + "?path=notes/plan"
	case strings.HasSuffix(pattern, "/kinds/edit"):
		return filled + "?name=note"
	}
	return filled
}

func (s *sample) expand(text string) string {
	return os.Expand(text, func(name string) string { return s.values[name] })
}

// usualForm has the fields of most forms in the console, so that it would act if a caller with the right sent it.
const usualForm = "name=note&path=notes/other&body=Text.&kind=note&version=1&sha=$sha&expected_sha=$sha&digest=$digest" +
	"&decision=approve&item=$proposal:$digest&agent=Caller&scope=read&untrusted=on&write_mode=ask_first&mode=off&agent_writes=off" +
	"&role=editor&verdict=never&effect=create&capability=propose&url=$endpoint&mail=none&days=1&daily_limit=9"

// state is a digest of what the routes can change, short of the trail and of new proposals.
func (s *sample) state(t *testing.T) (digest string) {
	t.Helper()
	parts := []string{`SELECT o::text FROM orgs o WHERE id = $1`, `SELECT state FROM proposals WHERE id = $2`}
	for _, table := range []string{
		"members", "agents", "connections", "budgets", "tokens", "rules", "folders", "kinds", "records", "versions", "approvals",
		"channels", "invitations", "upstreams", "actions", "executions",
	} {
		parts = append(parts, `SELECT (to_jsonb(r) - $3::text[])::text FROM `+table+` r WHERE org_id = $1`)
	}
	changeByThemselves := []string{
		"pending", "last_used_at", "indexed", "busy_until", "quiet_until", "quiet_for", "reminded_at", "checked_at", "check_due_at", "health", "problem",
	}
	check(t, s.Server.DB.People.QueryRow(t.Context(),
		`SELECT md5(string_agg(line, '' ORDER BY line)) FROM (`+strings.Join(parts, " UNION ALL ")+`) lines (line)`,
		s.ID, s.values["proposal"], changeByThemselves).Scan(&digest))
	return digest
}
