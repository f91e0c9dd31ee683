package administration

import (
	"net/http"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
	"countersign/internal/change"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	s := startSignOn(t, mailtest.Start(t).Flags()...)
	o := s.NewOrg(t, "on")
	editor, agent := o.Member(t, change.Editor), o.Owner.Key(t, "Bookkeeper", "write")
	o.Administer(t, "set_rule", J{"verdict": "never", "path": "legal/contracts"})
	o.Administer(t, "set_rule", J{"verdict": "allow", "agent_id": agent.ID, "op": "update", "path": "notes", "ends_at": "2999-01-01T00:00:00Z"})
	o.Administer(t, "define_kind", J{"name": "ticket", "schema": J{"properties": J{"title": J{"type": "string"}}, "required": []string{"title"}}})
	for _, path := range []string{"notes/2027/plan", "finance/payroll/january", "finance/a-folder-whose-name-goes-on-and-on-without-any-space/a"} {
		o.Owner.Create(t, path, "x").Want(http.StatusOK)
	}
	setFolder(t, o, "finance", "propose").Want(http.StatusOK)
	setFolder(t, o, "finance/payroll", "never").Want(http.StatusOK)

	b := browser.SignIn(t, o.Owner)
	b.Go(s.URL + tab(o, "rules/new"))
	b.Type("[name=field]", "total")
	b.Type("[name=value]", "1000")
	b.Look("rule-form")
	b.Press("Save rule")
	b.Want("Agents must ask to change anything when after.fields.total == 1000.")
	b.Go(s.URL + tab(o, "members/invite"))
	b.Look("invite")
	b.Press("Create link")
	b.Look("invitation-link")
	link := b.Text("pre")
	look := func(pages map[string]string) {
		for name, path := range pages {
			if status := b.Go(s.URL + path); status != http.StatusOK {
				t.Fatalf("%s: status %d", path, status)
			}
			b.Look(name)
		}
	}
	look(map[string]string{
		"rules": tab(o, "rules"), "folders": tab(o, "folders"), "kinds": tab(o, "kinds"), "kind": tab(o, "kinds/edit?name=ticket"),
		"members": tab(o, "members"), "remove-member": tab(o, "members/"+editor.ID+"/remove"), "account": "/account",
	})

	b.Click(".account-menu summary")
	b.Press("Sign out")
	b.Look("sign-in")
	b.EnterPassword(editor.Email, harness.Password)
	look(map[string]string{"folders-read-only": tab(o, "folders")})
	b.Click(".account-menu summary")
	b.Press("Sign out")

	b.Go(link)
	b.Look("join")
	s.provider.QueueUser(verified("guest", "guest@example.com"))
	b.Press("Continue with Staff login")
	b.Look("first-sign-on")
	b.Press("Create account")
	o.Owner.Get(t, "/api/members").Want(http.StatusOK, "items.0.email", "guest@example.com", "items.0.role", "editor")
}
