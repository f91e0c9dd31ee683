package administration

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

func TestREST(t *testing.T) {
	t.Parallel()
	harness.Start(t).EachInAnOrg(t, map[string]func(*testing.T, *harness.Org){
		"a rule holds from adding to removal":    ruleLife,
		"rules are paged and belong to one org":  rulePages,
		"only administrators change the set-up":  whoAdministers,
		"folders say what holds and why":         folderGrid,
		"agents learn no hidden folder's name":   hiddenFolders,
		"a kind's schema holds for its records":  kindSchemas,
		"members change and never lose an owner": memberRoles,
	})
}

func ruleLife(t *testing.T, o *harness.Org) {
	agent := o.Owner.Key(t, "Writer", "write")
	added := o.Owner.Post(t, "/api/rules", J{"verdict": " Never", "path": "/Legal/"}).
		Want(http.StatusCreated, "says", "Agents may never change anything in Legal.")
	url := "/api/rules/" + added.Text("id")
	o.Owner.Post(t, "/api/rules", J{"verdict": "never", "path": "Legal"}).Want(http.StatusCreated, "id", added.Text("id"))
	agent.Create(t, "legal/a", "x").Want(http.StatusForbidden, "because", "never-rule")

	o.Owner.Do(t, http.MethodPut, url, harness.Raw(added.Body)).Want(http.StatusOK, "verdict", "never")
	o.Owner.Do(t, http.MethodPut, url, J{"verdict": "ask", "agent": "Writer"}).Want(http.StatusUnprocessableEntity, "field", "agent")
	o.Owner.Do(t, http.MethodPut, url, J{"verdict": "ask", "path": "legal", "agent_id": agent.ID}).Want(http.StatusOK, "agent", "Writer")
	agent.Create(t, "legal/a", "x").Want(http.StatusAccepted, "because", "ask-rule")

	o.Owner.Do(t, http.MethodDelete, url, nil).Want(http.StatusOK)
	o.Owner.Get(t, url).Want(http.StatusNotFound)
	agent.Create(t, "legal/b", "x").Want(http.StatusOK)
	o.Owner.Post(t, "/api/rules", J{"verdict": "ask", "when": "after.fields.total >"}).Want(http.StatusUnprocessableEntity, "field", "when")
	o.Owner.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "0")
}

func rulePages(t *testing.T, o *harness.Org) {
	for _, path := range []string{"a", "b", "c"} {
		o.Owner.Post(t, "/api/rules", J{"verdict": "ask", "path": path}).Want(http.StatusCreated)
	}
	first := o.Owner.Get(t, "/api/rules?limit=2").Want(http.StatusOK, "items.0.path", "c", "items.#", "2")
	o.Owner.Get(t, "/api/rules?limit=2&after="+first.Text("next")).Want(http.StatusOK, "items.0.path", "a", "next", "")
	o.Owner.Get(t, "/api/rules/not-an-id").Want(http.StatusNotFound)
	stranger := o.Server.NewOrg(t, "on").Owner
	stranger.Get(t, "/api/rules/"+first.Text("items.0.id")).Want(http.StatusNotFound)
	stranger.Do(t, http.MethodDelete, "/api/rules/"+first.Text("items.0.id"), nil).Want(http.StatusNotFound)
}

func whoAdministers(t *testing.T, o *harness.Org) {
	editor, agent := o.Member(t, change.Editor), o.Owner.Key(t, "Writer", "write")
	viewer := o.Member(t, change.Viewer)
	rule := o.Owner.Post(t, "/api/rules", J{"verdict": "ask", "path": "a"}).Text("id")
	for _, call := range []struct {
		method, path string
		body         any
	}{
		{http.MethodPost, "/api/rules", J{"verdict": "allow"}},
		{http.MethodPut, "/api/rules/" + rule, J{"verdict": "allow", "path": "a"}},
		{http.MethodDelete, "/api/rules/" + rule, nil},
		{http.MethodPut, "/api/folders/a/b", J{"capability": "read"}},
		{http.MethodPut, "/api/kinds/note", J{"structural": true}},
		{http.MethodPatch, "/api/members/" + viewer.ID, J{"role": "admin"}},
		{http.MethodDelete, "/api/members/" + viewer.ID, nil},
	} {
		editor.Do(t, call.method, call.path, call.body).Want(http.StatusForbidden, "because", "permission")
		agent.Do(t, call.method, call.path, call.body).Want(http.StatusAccepted, "because", "always-asks")
	}
	viewer.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "1", "items.0.verdict", "ask")
}

func setFolder(t *testing.T, o *harness.Org, path, capability string) *harness.Response {
	t.Helper()
	return o.Owner.Do(t, http.MethodPut, "/api/folders/"+path, J{"capability": capability})
}

func folderGrid(t *testing.T, o *harness.Org) {
	o.Owner.Create(t, "notes/2027/plan", "x").Want(http.StatusOK)
	o.Owner.Create(t, "top", "x").Want(http.StatusOK)
	o.Owner.Change(t, J{"op": "create", "path": "private/pay", "body": "x", "visibility": "restricted"}).Want(http.StatusOK)
	setFolder(t, o, "notes", "propose").Want(http.StatusOK, "effective", "propose", "why", "Set on this folder.")
	setFolder(t, o, "notes-old", "never").Want(http.StatusOK, "effective", "none")
	setFolder(t, o, "notes-old/open", "write").Want(http.StatusOK, "effective", "none", "from", "notes-old")
	setFolder(t, o, "notes", "").Want(http.StatusUnprocessableEntity, "field", "capability")

	editor := o.Member(t, change.Editor)
	first := editor.Get(t, "/api/folders?limit=2").
		Want(http.StatusOK, "items.1.path", "notes/2027", "items.1.effective", "propose", "items.1.why", "Follows notes.")
	editor.Get(t, "/api/folders?after="+first.Text("next")).Want(http.StatusOK, "items.#", "2", "items.0.path", "notes-old", "next", "")
	o.Owner.Get(t, "/api/folders").Want(http.StatusOK, "items.4.path", "private")
	o.Owner.Do(t, http.MethodDelete, "/api/folders/NOTES", nil).Want(http.StatusOK, "effective", "write", "why", "Follows the org's default.")
}

func hiddenFolders(t *testing.T, o *harness.Org) {
	agent := o.Owner.Key(t, "Writer", "write")
	o.Owner.Create(t, "open/a", "x").Want(http.StatusOK)
	o.Owner.Create(t, "hr/layoffs/list", "x").Want(http.StatusOK)
	byPath := o.Owner.Post(t, "/api/rules", J{"verdict": "never", "path": "**/layoffs"}).Text("id")
	o.Owner.Post(t, "/api/rules", J{"verdict": "ask", "when": `after.path == "hr/layoffs/list"`}).Want(http.StatusCreated)
	o.Owner.Post(t, "/api/rules", J{"verdict": "ask", "op": "update"}).Want(http.StatusCreated)
	agent.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "3")

	setFolder(t, o, "hr/layoffs", "none").Want(http.StatusOK)
	if paths := agent.Get(t, "/api/folders").Each("items", "path"); !slices.Equal(paths, []string{"open"}) {
		t.Errorf("the agent sees the folders %q, want only open", paths)
	}
	agent.Get(t, "/api/folders/hr/layoffs").Want(http.StatusNotFound)
	agent.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "1").Lacks("layoffs")
	agent.Get(t, "/api/rules/"+byPath).Want(http.StatusNotFound)
	agent.Post(t, "/api/changes?rehearse=true", J{"op": "set_rule", "payload": J{"id": byPath, "remove": true}}).
		Want(http.StatusNotFound).Lacks("layoffs")
	o.Owner.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "3")
}

func kindSchemas(t *testing.T, o *harness.Org) {
	o.Owner.Do(t, http.MethodPut, "/api/kinds/Ticket", J{"schema": J{"type": "object", "required": []string{"title"}}}).
		Want(http.StatusOK, "name", "ticket", "schema.required.0", "title")
	o.Owner.Get(t, "/api/kinds").Want(http.StatusOK, "items.#", "8")
	ticket := J{"op": "create", "path": "t/1", "kind": "ticket", "fields": J{}}
	o.Owner.Change(t, ticket).Want(http.StatusUnprocessableEntity, "field", "fields")
	o.Owner.Do(t, http.MethodPut, "/api/kinds/ticket", J{"schema": nil}).Want(http.StatusOK, "schema", "")
	o.Owner.Change(t, ticket).Want(http.StatusOK)
	for _, name := range []string{"Maßnahme", "Re\u0301sume\u0301", strings.Repeat("Ж", 100)} {
		o.Administer(t, "define_kind", J{"name": name})
		o.Owner.Change(t, J{"op": "create", "path": name, "kind": name}).Want(http.StatusOK)
		o.Owner.Get(t, "/api/records?kind="+url.QueryEscape(name)).Want(http.StatusOK, "items.#", "1")
	}
	o.Owner.Get(t, "/api/kinds/other").Want(http.StatusNotFound)
}

func memberRoles(t *testing.T, o *harness.Org) {
	admin := o.Member(t, change.Admin)
	agent := admin.Key(t, "Writer", "write")
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.#", "2", "items.0.email", admin.Email)
	admin.Patch(t, "/api/members/"+admin.ID, J{"role": "owner"}).Want(http.StatusForbidden)
	admin.Do(t, http.MethodDelete, "/api/members/"+o.Owner.ID, nil).Want(http.StatusForbidden)
	o.Owner.Patch(t, "/api/members/"+o.Owner.ID, J{"role": "admin"}).Want(http.StatusConflict, "code", "last-owner")
	o.Owner.Do(t, http.MethodDelete, "/api/members/"+o.Owner.ID, nil).Want(http.StatusConflict, "code", "last-owner")
	o.Owner.Patch(t, "/api/members/"+admin.ID, J{"role": "Viewer"}).Want(http.StatusOK, "role", "viewer")
	agent.Create(t, "a/b", "x").Want(http.StatusForbidden, "because", "permission")
	admin.Do(t, http.MethodDelete, "/api/members/"+admin.ID, nil).Want(http.StatusOK)
	agent.Get(t, "/api/status").Want(http.StatusUnauthorized)
}
