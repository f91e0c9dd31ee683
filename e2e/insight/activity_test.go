package insight

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

const eventRows = ".activity-events tbody tr"

// busyOrg has one agent that wrote three times directly, proposed twice and was refused once.
func busyOrg(t *testing.T, server *harness.Server) (*harness.Org, *harness.Agent) {
	t.Helper()
	org := server.NewOrg(t, "on")
	agent := org.Owner.Key(t, "Writer", "write")
	org.Administer(t, "set_rule", J{"verdict": "ask", "path": "finance"})
	org.Administer(t, "set_folder", J{"path": "finance", "capability": "propose"})
	org.Administer(t, "set_folder", J{"path": "hr", "capability": "read"})
	sha := agent.Create(t, "notes/Plan", "First line\n").Want(http.StatusOK).Text("sha")
	agent.Update(t, "notes/Plan", sha, "Second line\n").Want(http.StatusOK)
	careless := org.Owner.Key(t, "Writer", "write")
	careless.Create(t, "notes/mistake", "Text").Want(http.StatusOK)
	org.Owner.Post(t, "/api/tokens/"+careless.ConnectionID+"/undo", nil).Want(http.StatusOK)
	org.Owner.Approve(t, propose(t, agent, "finance/budget")).Want(http.StatusOK)
	reject(t, org, propose(t, agent, "finance/forecast"))
	agent.Create(t, "hr/salaries", "Text").Want(http.StatusForbidden)
	settle(t, org)
	return org, agent
}

func TestActivity(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org, agent := busyOrg(t, server)
	owner, activity := pages.SignIn(t, org.Owner), "/o/"+org.ID+"/activity"

	t.Run("charts count per day and per agent", func(t *testing.T) {
		page := owner.Get(t, activity).Want(http.StatusOK).Count(`.charts svg[role=img][aria-label] rect`, 5).Count("#per-agent svg rect", 3)
		for selector, want := range map[string]string{
			"#per-agent td[data-label]": "3 2 1 1 ", "#per-day td[data-label]": "3 2 1 1 ", ".charts strong": "3 2 1 1 ",
		} {
			if got := strings.Join(page.Find(selector).Map(text), " "); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, " s") {
				t.Errorf("%s is %q, want %q and a time", selector, got, want)
			}
		}
	})

	t.Run("filters live in the address", func(t *testing.T) {
		today := time.Now().UTC()
		page := owner.Get(t, activity).Submit("Filter", pages.Fields{"target": " NOTES/plan ", "agent_id": agent.ID}).Count(eventRows, 2).Want(http.StatusOK, "1 → became 2")
		owner.Get(t, page.URL.String()).Count(eventRows, 2).Follow("notes/Plan").Want(http.StatusOK, "Second line")
		owner.Get(t, activity+"?outcome=Refused").Count(eventRows, 1).Want(http.StatusOK, "hr/salaries", "capability").Count(".activity-target a", 0)
		owner.Get(t, activity+"?because=folder&until="+today.Format(time.DateOnly)).Count(eventRows, 2).Follow("Request").Want(http.StatusOK, "Text of finance/forecast")
		owner.Get(t, activity+"?action=folder_capability_changed").Count(eventRows, 2).Want(http.StatusOK, "propose")
		owner.Get(t, activity+"?since="+today.AddDate(0, 0, 2).Format(time.DateOnly)).Want(http.StatusOK, "No events match")
		owner.Get(t, activity+"?target=%25").Want(http.StatusOK, "No events match")
		owner.Get(t, activity+"?since=yesterday&agent_id=7").Want(http.StatusUnprocessableEntity, "such as 2027-01-31", "must be an id")
		org.Owner.Get(t, "/api/audit?outcome=maybe").Want(http.StatusUnprocessableEntity, "field", "outcome")
	})

	t.Run("Why lists each row that held", func(t *testing.T) {
		owner.Get(t, activity+"?outcome=proposed").Follow("Why?").Count(".rows-held li", 2).
			Want(http.StatusOK, "Why it was proposed", "Agents may only propose in this folder", "An Ask rule in Acme matches", "Agents must ask to change anything in finance.").
			Follow("All its events").Count(eventRows, 2).Want(http.StatusOK, "Request rejected")
		owner.Get(t, activity+"?target=notes/plan").Follow("Why?").Want(http.StatusOK, "write-mode", "First line", "Second line")
		org.Owner.Get(t, "/api/audit?outcome=proposed").Want(http.StatusOK, "items.0.because", "folder", "items.0.also.0", "ask-rule")
	})

	t.Run("everything holds to the read check", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent, editor := org.Owner.Key(t, "Writer", "write"), org.Member(t, change.Editor)
		agent.Change(t, J{"op": "create", "path": "secret/born", "body": "Text", "visibility": "restricted"}).Want(http.StatusAccepted)
		event := org.Owner.Create(t, "secret/later", "Text").Want(http.StatusOK).Text("change_id")
		org.Owner.Change(t, J{"op": "set_visibility", "path": "secret/later", "visibility": "restricted"}).Want(http.StatusOK)
		settle(t, org)
		owner.Get(t, activity+"/"+event).Want(http.StatusNotFound) // of another org
		session, activity := pages.SignIn(t, editor), "/o/"+org.ID+"/activity"
		session.Get(t, activity).Want(http.StatusOK).Lacks("secret/", "Sealed trail").Count(".charts rect", 0)
		session.Get(t, activity+"/"+event).Want(http.StatusNotFound)
		session.Get(t, activity+"/export?format=csv").Lacks("secret/")
		editor.Get(t, "/api/audit/export").Want(http.StatusOK).Has("org_created").Lacks("secret/")
		agent.Get(t, "/api/audit/export").Want(http.StatusOK).Has("secret/born").Lacks("secret/later")
	})

	t.Run("a spreadsheet runs nothing in the CSV", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := org.Owner.Key(t, "@Writer", "write").With("X-Agent-Session", "+1")
		paths := map[string]string{`=SUM(1,"2")`: `'=SUM(1,"2")`, "-2+3": "'-2+3", "a; =1": "a;' =1", "＝1": "'＝1", "notes/Ünï-code": "notes/Ünï-code"}
		for path := range paths {
			agent.Create(t, path, "Text").Want(http.StatusOK)
		}
		file := org.Owner.Get(t, "/api/audit/export?format=CSV&action=change_applied").Want(http.StatusOK)
		rows, err := csv.NewReader(strings.NewReader(string(file.Body))).ReadAll()
		if err != nil || len(rows) != len(paths)+1 || rows[0][0] != "\ufeffid" {
			t.Fatalf("%v in %q", err, file.Body)
		}
		for _, row := range rows[1:] {
			if row[4] != "'@Writer" || row[13] != "'+1" || paths[strings.Replace(row[6], "'", "", 1)] != row[6] {
				t.Errorf("unsafe row %q", row)
			}
		}
		download := pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/activity?action=change_applied").Follow("These events as CSV")
		if download.Body != string(file.Body) {
			t.Errorf("the console's export is %q, and REST's %q", download.Body, file.Body)
		}
		org.Owner.Get(t, "/api/audit/export").Has(`"target":"-2+3"`)
		org.Owner.Get(t, "/api/audit/export?format=xls").Want(http.StatusUnprocessableEntity, "field", "format")
	})

	t.Run("pages and exports miss nothing in a long trail", func(t *testing.T) { walkALongTrail(t, server) })
}

func text(_ int, s *goquery.Selection) string { return strings.TrimSpace(s.Text()) }

func walkALongTrail(t *testing.T, server *harness.Server) {
	org := server.NewOrg(t, "on")
	server.Exec(t, `INSERT INTO events (org_id, id, at, action, session, op, target, outcome, because, tool)
			SELECT $1, lpad(to_hex(n), 32, '0')::uuid, now(), CASE WHEN n % 20 = 0 THEN 'rare' ELSE 'common' END, '', '',
				'n' || n || CASE WHEN n % 20 = 0 THEN '-few' WHEN n % 4 = 1 THEN '-many' ELSE '' END, '', '', ''
			FROM generate_series(1, 2400) n`, org.ID)
	// One filter has an index, one fills each page from its first stretch, and one must look further.
	for query, want := range map[string]int{"action=rare": 120, "target=-many": 600, "target=-few": 120} {
		seen := map[string]bool{}
		for page := pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/activity?"+query); ; page = page.Follow("Next page") {
			for _, target := range page.Find(".activity-target").Map(text) {
				if seen[target] {
					t.Errorf("%s: %s is on two pages", query, target)
				}
				seen[target] = true
			}
			if page.Find("a[rel=next]").Length() == 0 {
				break
			}
		}
		if len(seen) != want {
			t.Errorf("%s: the pages hold %d of %d events", query, len(seen), want)
		}
	}
	if lines := strings.Count(run(t, org, "audit", "export", "--format", "jsonl"), "\n"); lines != 2401 {
		t.Errorf("the export holds %d of 2401 events", lines)
	}
	verify(t, run(t, org, "audit", "export"), run(t, org, "audit", "checkpoint"), "")
}
