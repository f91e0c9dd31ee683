package review

import (
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

func swap(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

func TestOneRequest(t *testing.T) {
	server := harness.Start(t)

	run(t, server, "approve, reject, and on to the next", "off", func(t *testing.T, d *desk) {
		d.open("").Want(http.StatusOK, "Nothing is waiting")
		first := waits(d.agent.Change(t, J{"op": "create", "path": "a", "body": "<b>A</b>\u202e", "note": "Trust me"}))
		second := waits(d.agent.Create(t, "b", "B"))
		page := d.open("").Follow("Create a").
			Want(http.StatusOK, "Writer for The owner wants to create a", "own words", "Trust me", "Agent writes is off for Acme", "<b>A</b>U+202E")
		next := page.Submit("Approve", nil).Want(http.StatusOK, "Approved. 1 left.", "wants to create b")
		page.Submit("Approve", nil).Want(http.StatusOK, "Approved. 1 left.") // a double click
		next.Submit("Reject", pages.Fields{"note": "Not B"}).Want(http.StatusOK, "Rejected. None left.", "Nothing is waiting")
		d.wantBody("a", "<b>A</b>\u202e")
		d.wantState(first, "approved")
		d.wantState(second, "rejected", "note", "Not B")
		decided := d.open("/decided")
		if got := listed(decided); got != "Create b Create a" {
			t.Errorf("Decided lists %q", got)
		}
		decided.Follow("Create b").Want(http.StatusOK, "Rejected by The owner", "Not B").Count(".decision-bar", 0)
		d.open("/decided?state=approved").Count("[data-item]", 1)
	})

	run(t, server, "a target that moved shows its new diff, and a conflict needs Overwrite", "off", func(t *testing.T, d *desk) {
		sha := d.write("poem", poem)
		page := d.open("/" + waits(d.agent.Update(t, "poem", sha, swap(poem, "two", "agent's"))))
		d.Owner.Update(t, "poem", sha, swap(poem, "two", "owner's")).Want(http.StatusOK)
		page = page.Submit("Approve", nil).Want(http.StatusConflict, "has changed since you read it", "would be lost")
		if lost, buttons := page.Text("del"), page.Text(".decision-bar button"); lost != "owner's" || strings.Contains(buttons, "Approve") {
			t.Errorf("the page would lose %q, and offers %q", lost, buttons)
		}
		d.wantBody("poem", swap(poem, "two", "owner's"))
		page.Follow("Split").Count(".diff-pair", 5+2).Submit("Overwrite", nil).Want(http.StatusOK, "Approved.")
		d.wantBody("poem", swap(poem, "two", "agent's"))
	})

	run(t, server, "obstacles, roles and restricted records", "off", func(t *testing.T, d *desk) {
		open := waits(d.agent.Create(t, "open", "text"))
		secret := waits(d.agent.Change(t, J{"op": "create", "path": "salaries", "body": "text", "visibility": "restricted"}))
		viewer := pages.SignIn(t, d.Member(t, "viewer"))
		viewer.Get(t, d.path("/"+open)).Want(http.StatusOK, "An owner or admin can decide it").Count(".decision-bar", 0)
		viewer.Get(t, d.path("?q=salaries")).Count("[data-item]", 0)
		viewer.Get(t, d.path("")).Count("[data-item]", 1).Lacks("salaries")
		viewer.Get(t, d.path("/"+secret)).Want(http.StatusNotFound).Lacks("salaries")
		viewer.Post(t, d.path("/"+open), map[string][]string{"decision": {"approve"}, "digest": {d.Owner.Digest(t, open)}}).Want(http.StatusForbidden)
		other := newDesk(t, server, "off")
		other.session.Get(t, other.path("/"+open)).Want(http.StatusNotFound)

		page := d.open("/" + open)
		d.Administer(t, "set_rule", J{"verdict": "never", "path": "open"})
		page.Submit("Approve", nil).Want(http.StatusForbidden, "Nobody can approve this", "An owner or admin can change it").Count("[data-key=a]", 0)
		d.wantState(open, "pending")
	})

	run(t, server, "two approvers, neither the agent's person", "on", func(t *testing.T, d *desk) {
		d.Administer(t, "set_rule", J{"verdict": "ask", "approvers": 2, "other_person": true})
		proposal := waits(d.agent.Create(t, "deal", "first\n"))
		d.open("/"+proposal).Want(http.StatusOK, "0 of 2 approvals", "needs someone else's approval").Count("[data-key=a]", 0)
		editor, admin := pages.SignIn(t, d.Member(t, "editor")), pages.SignIn(t, d.Member(t, "admin"))
		editor.Get(t, d.path("/"+proposal)).Submit("Approve", nil).Want(http.StatusOK, "Your approval is recorded", "1 of 2 approvals")
		editor.Get(t, d.path("/"+proposal)).Want(http.StatusOK, "The editor approved").Count("[data-key=a]", 0)
		admin.Get(t, d.path("/"+proposal)).Follow("Edit").Want(http.StatusOK, "voids the 1 approval").
			Submit("Approve my version", pages.Fields{"body": "second\n"})
		d.wantState(proposal, "pending", "approvals", "1")
		editor.Get(t, d.path("/"+proposal)).Want(http.StatusOK, "The admin approved", "Edited by a reviewer").Lacks("The editor approved").Submit("Approve", nil)
		d.wantBody("deal", "second\n")
	})

	run(t, server, "allow changes like this", "on", func(t *testing.T, d *desk) {
		const offer = "allow changes like this"
		d.Set(t, J{"default_write_mode": "ask_first"})
		proposal := waits(d.agent.Create(t, "Notes [*]/a", "text"))
		pages.SignIn(t, d.Member(t, "editor")).Get(t, d.path("/"+proposal)).Lacks(offer)
		d.open("/" + waits(d.agent.Change(t, J{"op": "create", "path": "outside", "body": "text", "origin": "external"}))).Lacks(offer)
		d.open("/"+proposal).Want(http.StatusOK, offer, "Writer may create", "of the kind note").
			Submit("For an hour", nil).Want(http.StatusOK, "the Allow rule is added")
		d.wantBody("Notes [*]/a", "text")
		d.agent.Create(t, "Notes [*]/b", "text").Want(http.StatusOK, "because", "allow-rule")
		waits(d.agent.Create(t, "Notes [*]/deeper/c", "text"))
		waits(d.agent.Create(t, "Notes */d", "text"))
		waits(d.Owner.Key(t, "Another", "write").Create(t, "Notes [*]/e", "text"))
		if n := server.Count(t, `SELECT count(*) FROM rules WHERE org_id = $1 AND ends_at - now() BETWEEN '50 minutes' AND '1 hour'`, d.ID); n != 1 {
			t.Errorf("%d rules end in an hour", n)
		}
	})
}

func TestEditThenApprove(t *testing.T) {
	server := harness.Start(t)

	run(t, server, "line endings and a leading newline are kept, and the agent is told", "off", func(t *testing.T, d *desk) {
		proposal := waits(d.agent.Create(t, "windows", "\r\nfirst\r\nsecond\r\n"))
		d.open("/"+proposal).Follow("Edit").Submit("Approve my version", pages.Fields{"body": "\nfirst\n2nd\nthird\n"}).Want(http.StatusOK, "with your edit")
		const landed = "\r\nfirst\r\n2nd\r\nthird\r\n"
		d.wantBody("windows", landed)
		d.agent.Tool(t, "proposal", J{"proposal_id": proposal}).Want(http.StatusOK, "edited", "true", "change.body", landed)
		d.open("/"+proposal).Want(http.StatusOK, "Edited and approved", "second")
		d.Owner.Get(t, "/api/audit").Has("proposal_edited")

		const mixed = "\n\na\r\nb\nc\rd"
		untouched := waits(d.agent.Change(t, J{"op": "create", "path": "mixed", "body": mixed, "fields": J{"n": 1.5}}))
		d.open("/"+untouched+"/edit").Submit("Approve my version", nil)
		d.wantBody("mixed", mixed)
		d.wantState(untouched, "approved", "edited", "")
	})

	run(t, server, "bad input keeps what was typed", "off", func(t *testing.T, d *desk) {
		proposal := waits(d.agent.Change(t, J{"op": "create", "path": "a", "body": "text", "fields": J{"n": 1}}))
		page := d.open("/"+proposal+"/edit").Submit("Approve my version", pages.Fields{"body": "my words", "fields": "{oops"}).
			Want(http.StatusUnprocessableEntity, "Fields", "my words", "{oops")
		page.Submit("Approve my version", pages.Fields{"fields": `{"n": 2}`})
		d.Owner.Read(t, "a").Want(http.StatusOK, "body", "my words", "fields.n", "2")
	})

	run(t, server, "someone else's edit meanwhile is merged, not lost", "off", func(t *testing.T, d *desk) {
		sha := d.write("poem", poem)
		page := d.open("/" + waits(d.agent.Update(t, "poem", sha, swap(poem, "one", "1"))) + "/edit")
		d.Owner.Update(t, "poem", sha, swap(poem, "seven", "7")).Want(http.StatusOK)
		page.Submit("Approve my version", pages.Fields{"body": swap(poem, "one", "I")}).Want(http.StatusConflict).Submit("Approve my version", nil)
		d.wantBody("poem", swap(poem, "one", "I", "seven", "7"))
	})

	run(t, server, "a conflict is resolved by hand, with Overwrite", "off", func(t *testing.T, d *desk) {
		d.write("poem", poem)
		page := d.open("/" + waits(d.agent.Update(t, "poem", "", "blind\n")) + "/edit")
		page.Submit("Approve my version", pages.Fields{"body": "both\n"}).Want(http.StatusConflict, "Tick Overwrite").
			Submit("Approve my version", pages.Fields{"overwrite": "on"})
		d.wantBody("poem", "both\n")
	})

	run(t, server, "over REST, decided like any change", "off", func(t *testing.T, d *desk) {
		d.Administer(t, "set_rule", J{"verdict": "never", "when": `after.body.contains("secret")`})
		proposal := waits(d.agent.Create(t, "a", "text"))
		edit := func(path, body string) *harness.Response {
			return d.Owner.Post(t, "/api/proposals/"+proposal+"/approve",
				J{"digest": d.Owner.Digest(t, proposal), "edit": J{"op": "create", "path": path, "body": body}})
		}
		edit("elsewhere", "text").Want(http.StatusUnprocessableEntity, "field", "edit")
		edit("a", "a secret").Want(http.StatusForbidden, "code", "never-rule")
		edit("a", "better").Want(http.StatusOK, "state", "approved")
		d.wantBody("a", "better")
	})
}
