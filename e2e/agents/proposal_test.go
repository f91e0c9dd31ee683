package agents

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"countersign/e2e/harness"
)

func TestProposals(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run := func(name string, test func(t *testing.T, s *stage, owner *harness.Person)) {
		t.Run(name, func(t *testing.T) { s := newStage(t, server); test(t, s, s.org.Owner) })
	}
	swap := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(threeBlocks) }

	run("an approval names the digest that the reviewer saw", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off"})
		proposal := s.agent.Update(t, "docs/a", s.sha, swap("First", "1st")).Want(202).Text("proposal_id")
		seen := owner.Digest(t, proposal)
		s.own(J{"op": "update", "body": swap("Second", "2nd")})
		owner.Post(t, "/api/proposals/"+proposal+"/approve", J{"digest": seen}).Want(409, "code", "stale-digest")
		owner.Post(t, "/api/proposals/"+proposal+"/approve", J{}).Want(422, "field", "digest")
		owner.Approve(t, proposal).Want(200)
		owner.Read(t, "docs/a").Want(200, "body", swap("First", "1st", "Second", "2nd"))
		owner.Get(t, "/api/proposals/"+proposal).Want(200, "preview.sections.0.text.before", swap("Second", "2nd"))
		owner.Post(t, "/api/proposals/"+proposal+"/reject", J{}).Want(409, "code", "already-decided")
	})
	run("fields merge member by member", func(t *testing.T, s *stage, owner *harness.Person) {
		s.own(J{"op": "update", "fields": J{"a": 1, "b": 1, "c": 1}})
		change := s.on("update", J{"expected_sha": s.sha, "fields": J{"a": 2, "b": 1, "d": 1}})
		s.own(J{"op": "update", "fields": J{"a": 1, "b": 3, "c": 1}})
		owner.Approve(t, s.agent.Change(t, change).Want(202).Text("proposal_id")).Want(200)
		owner.Read(t, "docs/a").Has(`"fields":{"a":2,"b":3,"d":1}`)
	})
	for name, edits := range map[string]struct{ person, agent string }{
		"the same line":                 {swap("First", "Mine"), swap("First", "Theirs")},
		"an insertion in deleted lines": {"# Title\n", swap("Second", "Inserted.\n\nSecond")},
	} {
		run("overwrite is explicit: "+name, func(t *testing.T, s *stage, owner *harness.Person) {
			base := s.sha
			s.own(J{"op": "update", "body": edits.person})
			proposal := s.agent.Update(t, "docs/a", base, edits.agent).Want(202).Text("proposal_id")
			owner.Get(t, "/api/proposals/"+proposal).Want(200, "needs_overwrite", "true", "preview.sections.0.text.before", edits.person)
			owner.Approve(t, proposal).Want(409, "code", "merge-conflict")
			owner.Read(t, "docs/a").Want(200, "body", edits.person)
			approveWhole(s, proposal)
			owner.Read(t, "docs/a").Want(200, "body", edits.agent)
		})
	}
	run("a person's stale edit is a conflict", func(t *testing.T, s *stage, owner *harness.Person) {
		s.agent.Change(t, s.edit()).Want(200)
		owner.Update(t, "docs/a", s.sha, "Mine").Want(409, "code", "stale-edit")
		owner.Create(t, "docs/a", "Mine").Want(409, "code", "taken-address")
	})
	run("replaces keeps one Request", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off", "pending_limit": 1})
		first := s.agent.Change(t, s.edit()).Want(202).Text("proposal_id")
		s.agent.Read(t, "docs/a").Want(200, "pending.0.proposal_id", first)
		revised := with(s.edit(), J{"body": "Revised.", "replaces": first})
		s.person.Key(t, "Another", "propose").Change(t, revised).Want(404, "field", "replaces")
		second := s.agent.Change(t, revised).Want(202).Text("proposal_id")
		s.agent.Change(t, revised).Want(202, "proposal_id", second)
		owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "1", "items.0.id", second)
		s.agent.Get(t, "/api/proposals/"+first).Want(200, "state", "withdrawn")
		owner.Approve(t, second).Want(200)
		s.agent.Change(t, with(fresh, J{"replaces": second})).Want(409, "code", "already-decided")
	})
	run("a change that then applies directly leaves no Request behind", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off"})
		s.agent.Change(t, fresh).Want(202)
		s.set(J{"agent_writes": "on"})
		s.agent.Change(t, fresh).Want(200)
		owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "0")
	})
	run("a run of direct writes takes nothing for granted", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"session_budget": 6})
		s.org.Owner.Change(t, J{"op": "create", "path": "docs/private", "visibility": "restricted"}).Want(200)
		owner.Create(t, "docs/gone", "").Want(200)
		owner.Change(t, J{"op": "delete", "path": "docs/gone"}).Want(200)
		for i, next := range []struct {
			path, because string
			status        int
		}{{"docs/a", "taken-address", 202}, {"docs/private", "permission", 403}, {"docs/gone", "write-mode", 200}} {
			s.agent.Create(t, "run/"+next.because, "").Want(200)
			s.agent.Create(t, next.path, "Mine.").Want(next.status, "because", next.because)
			owner.Get(t, "/api/audit?agent_id="+s.agent.ID).Want(200, "items.#", strconv.Itoa(2*i+2))
		}
		owner.Post(t, "/api/proposals/"+owner.Get(t, "/api/proposals").Text("items.0.id")+"/reject", J{}).Want(200)
		// Another connection of the agent leaves a Request that this one knows nothing of.
		s.agent.Change(t, s.edit()).Want(200)
		twin := s.person.Key(t, "Writer", "propose").Change(t, fresh).Want(202).Text("proposal_id")
		s.agent.Change(t, fresh).Want(200)
		owner.Get(t, "/api/proposals/"+twin).Want(200, "state", "withdrawn")
		s.agent.Create(t, "run/last", "").Want(202, "because", "session-budget")
	})
	run("a rejection's note reaches the agent for a day", func(t *testing.T, s *stage, owner *harness.Person) {
		deletion := s.on("delete", nil)
		proposal := s.agent.Change(t, deletion).Text("proposal_id")
		s.agent.Post(t, "/api/proposals/"+proposal+"/reject", J{}).Want(403, "code", "person-only")
		owner.Post(t, "/api/proposals/"+proposal+"/reject", J{"note": "Keep it."}).Want(200)
		s.agent.Tool(t, "proposal", J{"proposal_id": proposal}).Want(200, "state", "rejected", "note", "Keep it.")
		s.agent.Change(t, deletion).Want(403, "because", "already-rejected", "note", "Keep it.")
		server.Exec(t, `UPDATE proposals SET decided_at = now() - interval '25 hours' WHERE id = $1`, proposal)
		again := s.agent.Change(t, deletion).Want(202).Text("proposal_id")
		s.agent.Tool(t, "proposal", J{"proposal_id": again, "withdraw": true}).Want(200, "state", "withdrawn")
	})
	run("a reviewer needs the right to make the change", func(t *testing.T, s *stage, owner *harness.Person) {
		viewer, editor := s.org.Member(t, "viewer"), s.org.Member(t, "editor")
		deletion := s.agent.Change(t, s.on("delete", nil)).Text("proposal_id")
		viewer.Approve(t, deletion).Want(403, "code", "permission")
		editor.Approve(t, deletion).Want(200)
		mode := s.agent.Patch(t, "/api/agents/"+s.agent.ID, J{"write_mode": "ask_first"}).Want(202).Text("proposal_id")
		s.person.Approve(t, mode).Want(403, "code", "permission")
		owner.Approve(t, mode).Want(200)
		s.agent.Get(t, "/api/status").Want(200, "write_mode", "ask_first")
		private := s.agent.Change(t, with(fresh, J{"visibility": "restricted"})).Text("proposal_id")
		editor.Get(t, "/api/proposals/"+private).Want(404)
		s.person.Approve(t, private).Want(200)
	})
	run("a waiting agent hears of a decision on another server", func(t *testing.T, s *stage, owner *harness.Person) {
		proposal := s.agent.Change(t, J{"op": "ask", "body": "May I?"}).Text("proposal_id")
		waiter, heard := s.agent.On(server.Another(t)), make(chan string)
		go func() {
			response, err := waiter.Try(t.Context(), http.MethodGet, "/api/proposals/"+proposal+"?wait=50", nil)
			if err != nil {
				heard <- err.Error()
				return
			}
			heard <- response.Text("state")
		}()
		waiter.Get(t, "/api/proposals/"+proposal+"?wait=1").Want(200, "state", "pending")
		owner.Approve(t, proposal).Want(200)
		if state := <-heard; state != "approved" {
			t.Errorf("the waiter heard %q", state)
		}
	})
	run("an idempotency key belongs to one connection and one request", func(t *testing.T, s *stage, _ *harness.Person) {
		keyed := s.agent.With("Idempotency-Key", "k")
		first := keyed.Change(t, s.edit()).Want(200)
		s.agent.Tool(t, "edit", with(s.edit(), J{"idempotency_key": "k"})).Want(200, "change_id", first.Text("change_id"))
		keyed.Change(t, fresh).Want(422, "code", "idempotency-key-reused")
		s.person.Key(t, "Writer", "write").With("Idempotency-Key", "k").Change(t, fresh).Want(200)
	})
	run("purge erases content everywhere", func(t *testing.T, s *stage, owner *harness.Person) {
		const secret = "xyzzy"
		s.set(J{"agent_writes": "off"})
		ask := func(change J) string {
			return s.agent.Change(t, with(change, J{"note": secret})).Want(202).Text("proposal_id")
		}
		rejected := ask(J{"op": "create", "path": "docs/s", "body": secret + "0"})
		owner.Post(t, "/api/proposals/"+rejected+"/reject", J{"note": secret}).Want(200)
		sha := owner.Approve(t, ask(J{"op": "create", "path": "docs/s", "body": secret, "fields": J{"f": secret}})).Text("sha")
		pending := ask(J{"op": "update", "path": "docs/s", "expected_sha": sha, "body": secret + "2"})
		owner.Change(t, J{"op": "move", "path": "docs/s", "to": "docs/moved"}).Want(200)
		owner.Approve(t, ask(J{"op": "purge", "path": "docs/moved"})).Want(200)
		owner.Get(t, "/api/proposals/"+pending).Want(200, "state", "withdrawn")
		owner.Get(t, "/api/versions?path=docs/moved").Want(404)
		if n := server.Count(t, `SELECT count(*) FROM (
			SELECT v::text FROM versions v UNION ALL SELECT p::text FROM proposals p UNION ALL SELECT e::text FROM events e) rows (text)
			WHERE text LIKE '%' || $1 || '%' OR text LIKE '%' || encode(convert_to($1, 'UTF8'), 'hex') || '%' OR text LIKE '%' || $2 || '%'`, secret, sha); n > 0 {
			t.Errorf("%d rows still hold the content or its plain digest", n)
		}
	})
	run("ops land as they say", func(t *testing.T, s *stage, owner *harness.Person) {
		land := func(change J) { approveWhole(s, s.agent.Change(t, change).Want(202).Text("proposal_id")) }
		land(superseding("docs/a"))
		owner.Read(t, "docs/a").Want(200, "status", "superseded", "body", threeBlocks)
		land(s.on("move", J{"to": "docs/B"}))
		owner.Read(t, "docs/a").Want(404)
		owner.Get(t, "/api/versions?path=docs/b").Want(200, "items.#", "3", "items.2.path", "docs/a")
		owner.Change(t, J{"op": "create", "path": "docs/c", "body": "Tail.", "fields": J{"k": 1}}).Want(200)
		s.agent.Change(t, J{"op": "move", "path": "docs/c", "to": "docs/b"}).Want(409, "field", "to")
		land(J{"op": "merge", "path": "docs/c", "to": "docs/b"})
		owner.Read(t, "docs/c").Want(404)
		owner.Read(t, "docs/b").Want(200, "body", threeBlocks+"\nTail.", "fields.k", "1")
	})
}
