package console

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

// save sends a form, and confirms it if the page first shows what it would have changed.
func save(page *pages.Page, label string, fields F) *pages.Page {
	page = page.Submit(label, fields)
	if confirm := page.Find("form:has([name=replayed]) button"); confirm.Length() > 0 {
		return page.Press(confirm.First(), nil)
	}
	return page
}

func TestTheOutcomeTableForetellsWhatTheGateDoes(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "on")
	org.Set(t, J{"default_write_mode": "creates_only", "agent_posting": "autopilot"})
	scribe := org.Owner.Key(t, "Scribe", "write")
	org.Owner.Key(t, "Scribe", "read")
	for _, mode := range []string{"normal", "creates_only", "ask_first", ""} {
		page := owner.Get(t, at+"/agents/"+scribe.ID).Count("#overrides", 0)
		foretold := page.Find(`[data-when="` + mode + `"] [data-because]`).Map(func(_ int, cell *goquery.Selection) string { return cell.AttrOr("data-because", "") })
		save(page, "Save write mode", F{"write_mode": mode}).Want(http.StatusOK, "Write mode saved.").Count(`[name=write_mode][value="`+mode+`"][checked]`, 1)

		path := "notes/mode-" + mode
		sha := func(name string) string { return org.Owner.Create(t, path+name, "A").Text("sha") }
		edited, posted := sha("-edited"), sha("-posted")
		answers := []*harness.Response{
			scribe.Create(t, path, "A"), scribe.Update(t, path+"-edited", edited, "B"), scribe.Update(t, path+"-edited", "", "C"),
			scribe.Change(t, J{"op": "delete", "path": path + "-edited"}), scribe.Change(t, J{"op": "post", "path": path + "-posted", "expected_sha": posted}),
		}
		equal(t, "rows", len(foretold), len(answers))
		for i, answer := range answers {
			equal(t, "the reason under "+mode, answer.Text("because"), foretold[i])
		}
	}
	owner.Get(t, at+"/agents/"+scribe.ID).Submit("Save write mode", F{"write_mode": "normal"}).Want(http.StatusOK, "Confirm and save")
	scribe.Get(t, "/api/status").Want(http.StatusOK, "write_mode", "creates_only")
	owner.Get(t, at+"/agents/"+scribe.ID).Count("#recent tbody tr", 15).Count("#connections tbody tr", 2)
}

func TestTheAgentPageSaysWhatOverridesTheWriteMode(t *testing.T) {
	t.Parallel()
	org, owner, at := start(t, "off")
	scribe := org.Owner.Key(t, "Scribe", "propose")
	org.Administer(t, "set_rule", J{"verdict": "never", "agent_id": scribe.ID, "path": "payroll"})
	org.Administer(t, "set_rule", J{"verdict": "never", "agent_id": org.Owner.Key(t, "Other", "read").ID, "path": "legal"})
	owner.Get(t, at+"/agents/"+scribe.ID).Count("#overrides:contains('Agent writes is off'):contains('scope is Read and propose')", 1).
		Count("#write-mode .badge:contains('Applied')", 0).Count("#rules li", 1).Count("#rules li:contains('payroll')", 1)
}

func TestCapabilitiesAndOwnBudget(t *testing.T) {
	t.Parallel()
	org, _, at := start(t, "on")
	person := org.Member(t, change.Editor)
	scribe, editor := person.Key(t, "Scribe", "write"), pages.SignIn(t, person)
	page := editor.Get(t, at+"/agents/"+scribe.ID).Submit("Save capabilities", F{"posting": pages.Untick, "session_budget": "many"}).
		Want(http.StatusUnprocessableEntity).Count("[name=posting][checked]", 0).Count("[name=administration][checked]", 1)
	page = page.Submit("Save capabilities", F{"session_budget": "None"}).Want(http.StatusForbidden, "owner or admin")
	page = save(page, "Save capabilities", F{"session_budget": "3"}).Want(http.StatusOK, "0 of 3 used")
	scribe.Change(t, J{"op": "post", "path": "notes/a", "body": "A"}).Want(http.StatusForbidden, "because", "capability")
	save(page, "Save capabilities", F{"session_budget": ""}).Want(http.StatusOK, "0 of 25 used")

	other := pages.SignIn(t, org.Member(t, change.Editor))
	other.Get(t, at+"/agents/"+scribe.ID).Want(http.StatusOK, "an owner or an admin can change this agent").Count("main button", 0)
	other.Post(t, at+"/agents/"+scribe.ID, url.Values{"write_mode": {"ask_first"}}).Want(http.StatusForbidden)
	scribe.Get(t, "/api/status").Want(http.StatusOK, "write_mode", "normal")
}
