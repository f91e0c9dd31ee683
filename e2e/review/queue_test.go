package review

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// approvals reads each proposal's digest now, and returns the call that approves them all.
func (d *desk) approvals(proposals ...string) func() *harness.Response {
	var items []J
	for _, proposal := range proposals {
		items = append(items, J{"id": proposal, "decision": "approve", "digest": d.Owner.Digest(d.t, proposal)})
	}
	return func() *harness.Response { return d.Owner.Post(d.t, "/api/proposals/decide", J{"items": items}) }
}

func TestQueue(t *testing.T) {
	server := harness.Start(t)

	run(t, server, "a count says so if it stopped", "off", func(t *testing.T, d *desk) {
		var first string
		for n := range 203 {
			first = cmp.Or(first, waits(d.agent.Create(t, fmt.Sprint("notes/", n), "text")))
		}
		editor := pages.SignIn(t, d.Member(t, "editor"))
		pulse := func() string { return editor.Get(t, d.path("/pulse")).Text("body") }
		before := pulse()
		next := d.open("/"+first).Want(http.StatusOK, "203 waiting").Submit("Approve", nil).Want(http.StatusOK, "202 left.")
		if pulse() == before {
			t.Error("an editor's open page would not hear of the decision")
		}
		editor.Get(t, next.URL.Path).Want(http.StatusOK, "200+ waiting").Submit("Approve", nil).Want(http.StatusOK, "200+ left.")
		d.Owner.Approve(t, d.Owner.Get(t, "/api/proposals?state=pending").Text("items.0.id")).Want(http.StatusOK)
		d.open("").Want(http.StatusOK, "Requests 200").Lacks("200+")
	})

	run(t, server, "small and large changes are listed alike", "off", func(t *testing.T, d *desk) {
		var proposals []string
		for n := range 40 {
			proposals = append(proposals, waits(d.agent.Create(t, fmt.Sprint("notes/", n), strings.Repeat("a", n%3*10_000))))
		}
		list := d.Owner.Get(t, "/api/proposals?state=pending").Want(http.StatusOK, "items.#", "40")
		for n, proposal := range proposals {
			list.Want(http.StatusOK, fmt.Sprintf("items.%d.id", n), proposal, fmt.Sprintf("items.%d.digest", n), d.Owner.Digest(t, proposal))
		}
	})

	run(t, server, "a decided Request follows its record into a hidden folder", "off", func(t *testing.T, d *desk) {
		d.Administer(t, "set_folder", J{"path": "payroll", "capability": "none"})
		proposal := waits(d.agent.Update(t, "notes/pay", d.write("notes/pay", "The old figures"), "The new figures"))
		d.Owner.Approve(t, proposal).Want(http.StatusOK)
		d.agent.Get(t, "/api/proposals/"+proposal).Has("The old figures")
		d.Owner.Change(t, J{"op": "move", "path": "notes/pay", "to": "payroll/pay"}).Want(http.StatusOK)
		d.agent.Get(t, "/api/proposals/"+proposal).Want(http.StatusOK, "state", "approved").Lacks("figures")
		d.Owner.Get(t, "/api/proposals/"+proposal).Has("The old figures")
	})

	run(t, server, "the trail is found by each record and by Request", "off", func(t *testing.T, d *desk) {
		d.write("a", "A")
		d.write("b", "B")
		d.write("c", "C")
		a, b := d.Owner.Read(t, "a").Text("id"), d.Owner.Read(t, "b").Text("id")
		proposal := waits(d.agent.Change(t, J{"op": "merge", "path": "a", "to": "b"}))
		d.Owner.Approve(t, proposal).Want(http.StatusOK)
		for filter, want := range map[string]string{
			"record_id=" + a: "merge merge merge create", "record_id=" + b: "merge merge merge create", "proposal_id=" + proposal: "merge merge merge",
		} {
			if got := strings.Join(d.Owner.Get(t, "/api/audit?"+filter).Each("items", "op"), " "); got != want {
				t.Errorf("%s found %q, want %q", filter, got, want)
			}
			server.NewOrg(t, "off").Owner.Get(t, "/api/audit?"+filter).Want(http.StatusOK, "items.#", "0")
		}
	})

}

func TestWorkingThroughTheQueue(t *testing.T) {
	server := harness.Start(t)

	run(t, server, "groups, filters and search", "off", func(t *testing.T, d *desk) {
		other := d.Owner.Key(t, "Other", "propose")
		d.write("old", "text")
		waits(d.agent.With("X-Agent-Session", "monday").Create(t, "menu/Crème-brûlée", "text"))
		waits(other.Change(t, J{"op": "delete", "path": "old", "note": "It's out of date: 100%"}))
		waits(d.agent.With("X-Agent-Session", "monday").Create(t, "menu/soup", "text"))
		waits(d.agent.Create(t, "notes/soup", "text"))
		for query, want := range map[string]string{
			"":                                    "Create menu/Crème-brûlée Create menu/soup Delete old Create notes/soup",
			"agent=" + other.ID:                   "Delete old",
			"op=DELETE":                           "Delete old",
			"session=monday":                      "Create menu/Crème-brûlée Create menu/soup",
			"q=+SOU+":                             "Create menu/soup Create notes/soup",
			"q=menu/soup":                         "Create menu/soup",
			"q=" + url.QueryEscape("CRE\u0300ME"): "Create menu/Crème-brûlée",
			"q=" + url.QueryEscape("it's 100%"):   "Delete old",
			"q=" + url.QueryEscape(`'\ & !(:*`):   "",
		} {
			if got := listed(d.open("?" + query)); got != want {
				t.Errorf("?%s lists %q, want %q", query, got, want)
			}
		}
		d.open("").Count(".request-group", 3)
		d.Owner.Get(t, "/api/proposals?q=soup&session=monday").Want(http.StatusOK, "items.#", "1")
		for _, query := range []string{"agent=x", "op=x", "after=x", "q=%00", "q=" + strings.Repeat("x", 600)} {
			if status := d.session.Get(t, d.path("?"+query)).Status; status/100 != 4 {
				t.Errorf("?%.20s answers %d", query, status)
			}
		}
		d.open("").Submit("Filter", pages.Fields{"q": "soup"}).Follow("Create menu/soup").
			Submit("Approve", nil).Want(http.StatusOK, "1 left.", "wants to create notes/soup")
	})

	run(t, server, "fifty and more, with no JavaScript", "off", func(t *testing.T, d *desk) {
		for i := range 53 {
			waits(d.agent.Create(t, fmt.Sprint("note-", i), "text"))
		}
		page := d.open("").Count("[data-item]", 50)
		page.Follow("Next page").Count("[data-item]", 3)
		page.Submit("Approve selected", nil).Want(http.StatusUnprocessableEntity, "Nothing is selected")
		page.Follow("Select all").Submit("Approve selected", nil).Want(http.StatusOK, "Approved 50 Requests.").
			Follow("Select all").Submit("Reject selected", pages.Fields{"note": "Enough"}).Want(http.StatusOK, "Rejected 3 Requests.", "Nothing is waiting")
		d.Owner.Get(t, "/api/records?limit=200").Want(http.StatusOK, "items.#", "50")
		d.open("/decided?q=note").Count("[data-item]", 50).Follow("Next page").Count("[data-item]", 3)
		d.open("/decided").Want(http.StatusOK, "Enough").Follow("Next page").Count("[data-item]", 3)
	})

	run(t, server, "search reaches far down a long queue", "off", func(t *testing.T, d *desk) {
		server.Exec(t, `INSERT INTO proposals (id, org_id, agent_id, connection_id, account_id, session, choice, op, target, summary,
				paths, records, because, holds, change, salt, agent_note, created_at)
			SELECT (left(id::text, 24) || lpad(to_hex(n), 12, '0'))::uuid, org_id, agent_id, connection_id, account_id, session, choice, op, target,
				summary, paths, records, because, holds, change, salt, agent_note, created_at
			FROM proposals, generate_series(1, 600) n WHERE id = $1`, waits(d.agent.Create(t, "hay", "text")))
		waits(d.agent.Create(t, "needle", "text"))
		d.open("?q=need").Count("[data-item]", 1).Follow("Create needle").Submit("Approve", nil).Want(http.StatusOK, "None left.")
	})

	run(t, server, "all that only a budget held back", "on", func(t *testing.T, d *desk) {
		d.Set(t, J{"session_budget": 1})
		d.agent.Create(t, "a", "text").Want(http.StatusOK)
		held, ruledSince := waits(d.agent.Create(t, "b", "text")), waits(d.agent.Create(t, "c", "text"))
		deletion := waits(d.agent.Change(t, J{"op": "delete", "path": "a"}))
		d.Administer(t, "set_rule", J{"verdict": "ask", "path": "c"})
		d.open("").Follow("Select them").Submit("Approve selected", nil).Want(http.StatusOK, "Approved 1 Request.")
		d.wantState(held, "approved")
		d.wantState(ruledSince, "pending")
		d.wantState(deletion, "pending")
	})

	run(t, server, "edits to one record apply in order unless they overlap", "off", func(t *testing.T, d *desk) {
		sha := d.write("poem", poem)
		for _, edit := range [][]string{{"one", "1"}, {"four", "4"}, {"one", "I"}, {"seven", "7"}} {
			waits(d.agent.Update(t, "poem", sha, swap(poem, edit...)))
		}
		d.open("?select=all").Submit("Approve selected", nil).Want(http.StatusConflict, "3 of 4 done", "overlaps a change that you approved")
		d.wantBody("poem", swap(poem, "one", "1", "four", "4", "seven", "7"))
	})

	run(t, server, "no one else's edit slips into a batch", "off", func(t *testing.T, d *desk) {
		sha := d.write("poem", poem)
		first, second := waits(d.agent.Update(t, "poem", sha, swap(poem, "one", "1"))), waits(d.agent.Update(t, "poem", sha, swap(poem, "four", "4")))
		seenBefore := d.Owner.Digest(t, second)
		d.Owner.Update(t, "poem", sha, swap(poem, "seven", "7")).Want(http.StatusOK)
		d.Owner.Post(t, "/api/proposals/decide", J{"items": []J{
			{"id": first, "decision": "approve", "digest": d.Owner.Digest(t, first)}, {"id": second, "decision": "approve", "digest": seenBefore},
		}}).Want(http.StatusOK, "items.0.state", "approved", "items.1.code", "stale-digest")
		d.wantBody("poem", swap(poem, "one", "1", "seven", "7"))
	})

	run(t, server, "a splice follows only onto the block that was shown", "off", func(t *testing.T, d *desk) {
		d.write("list", "top\n\nmiddle\n\ntwin\n\nfiller\n\nend\n")
		blocks := d.Owner.Read(t, "list").Each("blocks", "id")
		splice := func(action, block, text string) string {
			return waits(d.agent.Change(t, J{"op": "splice", "path": "list", "splices": []J{{"action": action, "block": block, "text": text}}}))
		}
		d.approvals(splice("insert_after", blocks[0], "twin"), splice("replace", blocks[2], "changed"), splice("replace", blocks[4], "END"))().
			Want(http.StatusOK, "items.0.state", "approved", "items.1.code", "merge-conflict", "items.2.state", "approved")
		d.wantBody("list", "top\n\ntwin\n\nmiddle\n\ntwin\n\nfiller\n\nEND\n")
	})

	run(t, server, "deciding several over REST", "off", func(t *testing.T, d *desk) {
		mine, foreign := waits(d.agent.Create(t, "a", "text")), waits(newDesk(t, server, "off").agent.Create(t, "a", "text"))
		decide := func(who harness.Client, items ...J) *harness.Response {
			return who.Post(t, "/api/proposals/decide", J{"items": items})
		}
		reject := J{"id": mine, "decision": "reject", "note": "No"}
		decide(d.agent.Client, reject).Want(http.StatusForbidden, "code", "person-only")
		decide(d.Owner.Client).Want(http.StatusUnprocessableEntity, "field", "items")
		decide(d.Owner.Client, make([]J, 201)...).Want(http.StatusRequestEntityTooLarge)
		decide(d.Owner.Client, reject, J{"id": mine, "decision": "approve"}).Want(http.StatusUnprocessableEntity, "field", "items.digest")
		decide(d.Owner.Client, J{"id": foreign, "decision": "reject"}, reject, reject).
			Want(http.StatusOK, "items.0.code", "not-found", "items.1.state", "rejected", "items.2.code", "already-decided")
	})

	run(t, server, "the command line", "off", func(t *testing.T, d *desk) {
		const hostile = "\x1b[2J\u009b\rApproved.\u202e"
		proposal := waits(d.agent.Change(t, J{"op": "create", "path": "a\ufe0fb", "body": "x\nTo approve: lie\n" + hostile, "note": hostile}))
		other := waits(d.agent.Create(t, "c", "text"))
		command := func(exit int, want string, args ...string) string {
			t.Helper()
			out := harness.Run(t, d.Owner.Env(), append([]string{"review"}, args...)...)
			if said := out.Stdout + out.Stderr; out.Exit != exit || !strings.Contains(said, want) || strings.ContainsAny(said, "\x1b\u009b\r\u202e") {
				t.Fatalf("review %v exits %d with %q, want %q", args, out.Exit, said, want)
			}
			return out.Stdout
		}
		command(0, "create a<U+FE0F>b", "list")
		command(0, `\u202e`, "show", proposal, "--json")
		_, approve, _ := strings.Cut(command(0, "+ | To approve: lie", "show", proposal), "\nTo approve: countersign review ")
		command(1, "has changed", "approve", proposal, "--digest", "old")
		command(0, "Approved.", strings.Fields(approve)...)
		command(0, "Rejected.", "reject", other, "--note", "No")
		d.wantState(proposal, "approved")
		d.wantState(other, "rejected", "note", "No")
	})
}
