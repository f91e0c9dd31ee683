package review

import (
	"net/http"
	"net/url"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

func TestToVerify(t *testing.T) {
	server := harness.Start(t)
	applied := func(answer *harness.Response) string { return answer.Want(http.StatusOK).Text("sha") }

	run(t, server, "the diff since it was verified, then Verify or Undo", "on", func(t *testing.T, d *desk) {
		sha := applied(d.agent.Update(t, "poem", d.write("poem", poem), swap(poem, "one", "1")))
		applied(d.agent.Update(t, "poem", sha, swap(poem, "one", "1", "two", "2")))
		applied(d.agent.Create(t, "new", "fresh"))
		page := d.open("").Follow("To verify").Want(http.StatusOK, "Edited by Writer", "Created by Writer")
		if removed, added := page.Find("del").Text(), page.Find("ins").Text(); removed != "onetwo" || added != "12fresh" {
			t.Errorf("the diffs remove %q and add %q", removed, added)
		}
		page.Submit("Undo", nil).Want(http.StatusOK, "Undid what agents wrote to 1 record.").
			Submit("Verify", nil).Want(http.StatusOK, "Verified 1 record.", "Nothing to verify")
		d.wantBody("poem", poem)
		d.Owner.Read(t, "new").Want(http.StatusOK, "verified", "true")
	})

	run(t, server, "in bulk, bound to the version seen", "on", func(t *testing.T, d *desk) {
		for button, path := range map[string]string{"Verify selected": "v", "Undo selected": "u"} {
			applied(d.agent.Create(t, path+"/calm", "text"))
			sha := applied(d.agent.Create(t, path+"/moving", "text"))
			page := d.open("/verify").Follow("Select all")
			applied(d.agent.Update(t, path+"/moving", sha, "unseen"))
			page.Submit(button, nil).Want(http.StatusConflict, "1 of 2 done", "changed since you saw it")
			d.Owner.Read(t, path+"/moving").Want(http.StatusOK, "body", "unseen", "verified", "false")
			d.open("/verify").Submit("Verify", nil)
		}
		d.Owner.Read(t, "v/calm").Want(http.StatusOK, "verified", "true")
		d.Owner.Read(t, "u/calm").Want(http.StatusNotFound)
	})

	run(t, server, "only what the person may read and edit", "on", func(t *testing.T, d *desk) {
		sha := applied(d.agent.Create(t, "salaries", "text"))
		item := d.open("/verify").Find("[name=item]").AttrOr("value", "")
		viewer, editor := pages.SignIn(t, d.Member(t, "viewer")), pages.SignIn(t, d.Member(t, "editor"))
		viewer.Get(t, d.path("/verify")).Want(http.StatusOK, "salaries").Count("[name=verify]", 0)
		viewer.Post(t, d.path("/verify"), url.Values{"verify": {item}}).Want(http.StatusConflict, "0 of 1 done")
		d.Owner.Change(t, J{"op": "set_visibility", "path": "salaries", "visibility": "restricted", "expected_sha": sha}).Want(http.StatusOK)
		editor.Get(t, d.path("/verify")).Want(http.StatusOK, "Nothing to verify").Count(".tabs .count", 0)
		editor.Post(t, d.path("/verify"), url.Values{"undo": {item}}).Want(http.StatusConflict).Lacks("salaries")
		d.open("/verify").Want(http.StatusOK, "salaries")
		d.Set(t, J{"verification": "off"})
		d.open("/verify").Want(http.StatusOK, "Verification is off").Lacks("salaries")
	})
}
