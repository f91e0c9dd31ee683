package review

import (
	"net/http"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// outdate has a stored change say something else, as if an earlier release had accepted that.
func (d *desk) outdate(proposal, from, to string) {
	d.t.Helper()
	d.Server.Exec(d.t, `UPDATE proposals SET change = convert_to(replace(convert_from(change, 'UTF8'), $2, $3), 'UTF8') WHERE id = $1`, proposal, from, to)
}

func TestARequestThatIsNoLongerValidCanOnlyBeRejected(t *testing.T) {
	d := newDesk(t, harness.Start(t), "off")
	editor := d.Member(t, "editor")
	note := waits(d.agent.Create(t, "notes/a", "The text"))
	folder := waits(d.agent.Change(t, J{"op": "set_folder", "payload": J{"path": "plans", "capability": "read"}}))
	unreadable := waits(d.agent.Change(t, J{"op": "ask", "body": "May I?"}))
	restricted := waits(d.agent.Change(t, J{"op": "create", "path": "notes/secret", "visibility": "restricted"}))
	decided := waits(d.agent.Create(t, "notes/b", "Approved text"))
	d.Owner.Approve(t, decided).Want(http.StatusOK)
	for _, proposal := range []string{note, restricted, decided} {
		d.outdate(proposal, "notes/", "notes/../")
	}
	d.outdate(folder, `"read"`, `"browse"`)
	d.outdate(unreadable, `"May I?"`, `7`)

	d.open("").Want(http.StatusOK, "notes/a")
	d.Owner.Get(t, "/api/proposals?state=pending").Want(http.StatusOK, "items.#", "4")
	d.open("/"+decided).Want(http.StatusOK, "Approved text")
	d.open("/"+note).Want(http.StatusOK, "no longer valid", "path has a segment", "The text")
	editor.Get(t, "/api/proposals/"+restricted).Want(http.StatusNotFound)
	for _, proposal := range []string{note, folder, unreadable} {
		d.Owner.Approve(t, proposal).Want(http.StatusConflict, "code", "cannot-apply")
	}
	d.Owner.Post(t, "/api/proposals/"+note+"/approve", J{"digest": d.Owner.Digest(t, note), "edit": J{"op": "create", "path": "notes/a"}}).
		Want(http.StatusConflict, "code", "cannot-apply")

	if status := editor.Post(t, "/api/proposals/"+folder+"/reject", nil).Status; status != http.StatusForbidden && status != http.StatusNotFound {
		t.Errorf("an editor's rejection of an administrative change answers %d", status)
	}
	pages.SignIn(t, editor).Get(t, d.path("/"+note)).Submit("Reject", nil).Want(http.StatusOK)
	editor.Post(t, "/api/proposals/"+unreadable+"/reject", nil).Want(http.StatusOK)
	d.Owner.Post(t, "/api/proposals/"+folder+"/reject", nil).Want(http.StatusOK)
	for _, proposal := range []string{note, folder, unreadable} {
		d.wantState(proposal, "rejected")
		d.open("/" + proposal)
	}
	d.agent.Read(t, "notes/a").Want(http.StatusNotFound)
}
