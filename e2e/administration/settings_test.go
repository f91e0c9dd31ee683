package administration

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func tab(o *harness.Org, name string) string { return "/o/" + o.ID + "/settings/" + name }

func TestSettingsTabs(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"a rule is built, edited and removed":   ruleForm,
		"a wrong rule keeps what was typed":     wrongRules,
		"rules are paged and picked by agent":   ruleList,
		"folders and the default are set":       folderForms,
		"loosening shows the past first":        replayBeforeSaving,
		"kinds are added and altered":           kindForms,
		"members are changed, removed or leave": memberForms,
		"other members read, and see who helps": readOnlyTabs,
	})
}

func ruleForm(t *testing.T, o *harness.Org) {
	agent, s := o.Owner.Key(t, "Writer", "write"), pages.SignIn(t, o.Owner)
	list := s.Get(t, tab(o, "rules")).Want(http.StatusOK, "No rules yet").Follow("Add a rule").Submit("Save rule", pages.Fields{
		"agent_id": agent.ID, "kind": " Invoice ", "field": "total", "operator": "is_more_than", "value": "1000",
		"approvers": "2", "other_person": "on", "ends_at": "2999-01-31T09:30",
	}).Want(http.StatusOK, "Writer must ask 2 people", "after.fields.total > 1000", "until 31 January 2999, 09:30 UTC")
	invoice := func(total int) *harness.Response {
		return agent.Change(t, J{"op": "create", "path": fmt.Sprint("invoices/", total), "kind": "invoice", "fields": J{"total": total}})
	}
	invoice(1000).Want(http.StatusOK)
	invoice(1001).Want(http.StatusAccepted, "because", "ask-rule")

	stored := o.Owner.Get(t, "/api/rules").Body
	list = list.Follow("Edit").Submit("Save rule", nil).Want(http.StatusOK, "The rule is saved")
	if again := o.Owner.Get(t, "/api/rules").Body; string(again) != string(stored) {
		t.Errorf("saving the form untouched changed\n%s\nto\n%s", stored, again)
	}
	edit := list.Follow("Edit").Submit("Save rule", pages.Fields{"verdict": "never", "field": "total", "operator": "is_less_than", "value": "5000", "ends_at": ""})
	confirmed(edit).Want(http.StatusOK, "Writer may never", "(after.fields.total > 1000) && after.fields.total < 5000.")
	invoice(4999).Want(http.StatusForbidden, "because", "never-rule")

	confirmed(s.Get(t, tab(o, "rules")).Follow("Remove").Want(http.StatusOK, "Writer may never").Submit("Remove rule", nil)).
		Want(http.StatusOK, "No rules yet")
	invoice(4999).Want(http.StatusOK)
}

// confirmed goes on past the replay, if the page is one.
func confirmed(page *pages.Page) *pages.Page {
	if form := page.Find("form:has([name=replayed])"); form.Length() > 0 {
		return page.Press(form.Find("button").First(), nil)
	}
	return page
}

func wrongRules(t *testing.T, o *harness.Org) {
	form := pages.SignIn(t, o.Owner).Get(t, tab(o, "rules/new"))
	for field, typed := range map[string]pages.Fields{
		"when":      {"when": "after.fields.total >"},
		"value":     {"field": "total", "operator": "is_more_than", "value": "1,000"},
		"field":     {"value": "5"},
		"ends_at":   {"ends_at": "2001-01-01T00:00"},
		"tool":      {"tool": "send_mail"},
		"approvers": {"approvers": "many"},
	} {
		typed["path"] = "kept/<b>"
		form.Submit("Save rule", typed).Want(http.StatusUnprocessableEntity).
			Count("[name="+field+"][aria-invalid]", 1).Count(`[name=path][value="kept/<b>"]`, 1)
	}
	form.Submit("Save rule", pages.Fields{"agent_id": "nobody"}).Want(http.StatusNotFound)
	o.Owner.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "0")
}

func ruleList(t *testing.T, o *harness.Org) {
	one, other, s := o.Owner.Key(t, "One", "write"), o.Owner.Key(t, "Other", "write"), pages.SignIn(t, o.Owner)
	o.Administer(t, "set_rule", J{"verdict": "never", "path": "everyone"})
	o.Administer(t, "set_rule", J{"verdict": "never", "agent_id": one.ID})
	o.Server.Exec(t, `INSERT INTO rules (org_id, id, verdict, agent_id, path) SELECT $1, gen_random_uuid(), 'never', $2, n FROM generate_series(1, 50) n`, o.ID, other.ID)
	s.Get(t, tab(o, "rules")).Count(".rule", 50).Follow("Next page").Count(".rule", 2).Follow("First page").Count(".rule", 50)
	s.Get(t, tab(o, "rules?agent="+one.ID)).Count(".rule", 2).Follow("Add a rule").Count(`option[selected][value="`+one.ID+`"]`, 1)
	stranger := o.Server.NewOrg(t, "on").Owner.Key(t, "Stranger", "read")
	s.Get(t, tab(o, "rules/new?agent="+stranger.ID)).Want(http.StatusNotFound)
}

func folderForms(t *testing.T, o *harness.Org) {
	o.Owner.Create(t, "notes/2027/plan", "x").Want(http.StatusOK)
	page := pages.SignIn(t, o.Owner).Get(t, tab(o, "folders")).Count("tbody tr", 2).
		SubmitIn("tbody tr:first-child", "Save", pages.Fields{"capability": "never"}).Want(http.StatusOK, "Follows notes.").
		Submit("Set folder", pages.Fields{"path": " NOTES/2027/ ", "capability": "write"}).Want(http.StatusOK, "notes is set to Never").
		SubmitIn("section", "Save", pages.Fields{"default_capability": "read"}).Want(http.StatusOK, "Now: Read only.")
	page.Submit("Set folder", pages.Fields{"path": "notes"}).Want(http.StatusUnprocessableEntity, "Choose what agents may do")
	page.Submit("Set folder", pages.Fields{"path": "a/../b", "capability": "read"}).Want(http.StatusUnprocessableEntity).Count(`[value="a/../b"]`, 1)
	o.Owner.Get(t, "/api/folders/notes/2027").Want(http.StatusOK, "effective", "none")
	page.SubmitIn("tbody tr:first-child", "Save", pages.Fields{"capability": ""}).Want(http.StatusOK)
	o.Owner.Get(t, "/api/folders").Want(http.StatusOK, "items.0.effective", "read", "items.1.effective", "write")
}

func replayBeforeSaving(t *testing.T, o *harness.Org) {
	setFolder(t, o, "notes", "propose").Want(http.StatusOK)
	o.Owner.Key(t, "Writer", "write").Create(t, "notes/a", "x").Want(http.StatusAccepted)
	replay := pages.SignIn(t, o.Owner).Get(t, tab(o, "folders")).SubmitIn("tbody", "Save", pages.Fields{"capability": ""}).Count("[name=replayed]", 1)
	o.Owner.Get(t, "/api/folders/notes").Want(http.StatusOK, "effective", "propose")
	confirmed(replay).Want(http.StatusOK, "notes is saved")
	o.Owner.Get(t, "/api/folders/notes").Want(http.StatusOK, "effective", "write")
}

func kindForms(t *testing.T, o *harness.Org) {
	const schema = "\ufeff{\n\"properties\": {\"title\": {\"type\": \"string\"}},\n\"required\": [\"title\"]}\n"
	form := pages.SignIn(t, o.Member(t, change.Editor)).Get(t, tab(o, "kinds")).Follow("Add a kind")
	form.Submit("Add kind", pages.Fields{"name": "ticket", "schema": `{"type": `}).Want(http.StatusUnprocessableEntity, `{"type":`, "not valid JSON")
	form.Submit("Add kind", pages.Fields{"name": " Playbook"}).Want(http.StatusUnprocessableEntity, "already a kind named playbook")
	for range 2 {
		form.Submit("Add kind", pages.Fields{"name": "Ticket", "schema": schema}).Want(http.StatusOK, "title (string, required)").
			Follow("ticket").Want(http.StatusOK, `"required"`).Lacks("Save kind")
	}
	edit := pages.SignIn(t, o.Owner).Get(t, tab(o, "kinds")).Follow("ticket")
	edit.Submit("Save kind", pages.Fields{"structural": "on"}).Want(http.StatusOK)
	o.Owner.Get(t, "/api/kinds/ticket").Want(http.StatusOK, "structural", "true", "schema.required.0", "title")
	edit.Submit("Save kind", pages.Fields{"schema": " "}).Want(http.StatusOK)
	o.Owner.Get(t, "/api/kinds/ticket").Want(http.StatusOK, "structural", "false", "schema", "")
}

func memberForms(t *testing.T, o *harness.Org) {
	editor, viewer := o.Member(t, change.Editor), o.Member(t, change.Viewer)
	agent, owner := editor.Key(t, "Writer", "write"), pages.SignIn(t, o.Owner)
	list := owner.Get(t, tab(o, "members"))
	list.SubmitIn(`form[action$="`+o.Owner.ID+`"]`, "Save", pages.Fields{"role": "admin"}).Want(http.StatusConflict, "is the only owner")
	list.Follow("Leave").Submit("Leave org", nil).Want(http.StatusConflict, "is the only owner")
	list.SubmitIn(`form[action$="`+editor.ID+`"]`, "Save", pages.Fields{"role": "admin"}).Want(http.StatusOK, "The role is saved")
	admin := pages.SignIn(t, editor)
	admin.Get(t, tab(o, "members")).Count("option[value=owner]", 0).Count("select", 2)
	admin.Get(t, tab(o, "members/"+o.Owner.ID+"/remove")).Want(http.StatusForbidden, o.Owner.Email)

	question := list.Follow("Remove").Want(http.StatusOK, editor.Email)
	agent.Get(t, "/api/status").Want(http.StatusOK)
	for range 2 {
		question.Submit("Remove member", nil).Want(http.StatusOK, "no longer a member").Lacks(editor.Email)
	}
	agent.Get(t, "/api/status").Want(http.StatusUnauthorized)
	admin.Get(t, tab(o, "members")).Want(http.StatusNotFound)
	pages.SignIn(t, viewer).Get(t, tab(o, "members")).Follow("Leave").Submit("Leave org", nil).Want(http.StatusOK, "You have left Acme")
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.#", "1")
}

func readOnlyTabs(t *testing.T, o *harness.Org) {
	viewer := o.Member(t, change.Viewer)
	rule := o.Owner.Post(t, "/api/rules", J{"verdict": "never", "path": "legal"}).Text("id")
	setFolder(t, o, "legal", "read").Want(http.StatusOK)
	s := pages.SignIn(t, viewer)
	for name, shows := range map[string]string{"rules": "Agents may never", "folders": "Set on this folder", "kinds": "invoice", "members": o.Owner.Email} {
		s.Get(t, tab(o, name)).Want(http.StatusOK, shows, "Only an owner or admin can", "The owner").Count("main form", 0)
	}
	for path, form := range map[string]url.Values{
		"rules/new": {"verdict": {"allow"}}, "rules/" + rule: {"verdict": {"allow"}}, "rules/" + rule + "/remove": nil,
		"folders": {"path": {"legal"}, "capability": {"write"}}, "folders/default": {"default_capability": {"none"}},
		"kinds/new": {"name": {"ticket"}}, "kinds/edit?name=role": {"schema": {""}},
		"members/" + viewer.ID: {"role": {"admin"}}, "members/" + o.Owner.ID + "/remove": nil, "members/invite": {"role": {"viewer"}},
	} {
		s.Post(t, tab(o, path), form).Want(http.StatusForbidden)
	}
}
