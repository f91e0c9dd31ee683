package agents

import (
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
)

// stages runs subtests, each on a stage of its own.
func stages(t *testing.T) func(name string, test func(t *testing.T, s *stage, owner *harness.Person)) {
	t.Helper()
	t.Parallel()
	server := harness.Start(t)
	return func(name string, test func(t *testing.T, s *stage, owner *harness.Person)) {
		t.Run(name, func(t *testing.T) { s := newStage(t, server); test(t, s, s.org.Owner) })
	}
}

// propose has the agent ask for a change that waits, and returns the proposal's id.
func (s *stage) propose(change J) string {
	s.Helper()
	return s.agent.Change(s.T, change).Want(202).Text("proposal_id")
}

func (s *stage) request(proposal string) *harness.Response {
	s.Helper()
	return s.org.Owner.Get(s.T, "/api/proposals/"+proposal)
}

func (s *stage) reject(proposal string) {
	s.Helper()
	s.org.Owner.Post(s.T, "/api/proposals/"+proposal+"/reject", J{}).Want(200)
}

func (s *stage) approveEdited(proposal string, edit J) *harness.Response {
	s.Helper()
	return s.org.Owner.Post(s.T, "/api/proposals/"+proposal+"/approve", J{"digest": s.org.Owner.Digest(s.T, proposal), "edit": edit, "overwrite": true})
}

func TestPurgeReachesItsRecordAndNoOther(t *testing.T) {
	run := stages(t)
	run("a new record that waits at a path it has left", func(_ *testing.T, s *stage, _ *harness.Person) {
		s.set(J{"agent_writes": "off"})
		edit := s.edit()
		s.own(J{"op": "move", "to": "docs/b"})
		stale, unrelated := s.propose(edit), s.propose(create("docs/a"))
		s.own(J{"op": "purge", "path": "docs/b"})
		s.request(stale).Want(200, "state", "withdrawn", "change", "")
		s.request(unrelated).Want(200, "state", "pending")
	})
	run("the record that is to supersede it", func(t *testing.T, s *stage, owner *harness.Person) {
		successor := s.propose(superseding("docs/a"))
		s.own(J{"op": "purge"})
		owner.Approve(t, successor).Want(200)
	})
	run("a path that only another record had", func(_ *testing.T, s *stage, _ *harness.Person) {
		s.set(J{"agent_writes": "off"})
		s.own(J{"op": "move", "to": "docs/b"})
		s.own(J{"op": "delete", "path": "docs/b"})
		unrelated := s.propose(create("docs/a"))
		s.own(create("docs/b"))
		s.own(J{"op": "purge", "path": "docs/b"})
		s.request(unrelated).Want(200, "state", "pending")
	})
	run("an edit of it that was decided once another had its path", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off"})
		proposal := s.propose(with(s.edit(), J{"body": threeBlocks + "More."}))
		s.own(J{"op": "move", "to": "docs/b"})
		owner.Create(t, "docs/a", "Another.").Want(200)
		s.reject(proposal)
		s.own(J{"op": "purge", "path": "docs/b"})
		s.request(proposal).Want(200).Lacks("paragraph")
	})
	run("a reviewer's edit that brought it in", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off"})
		owner.Create(t, "docs/b", "xyzzy").Want(200)
		proposal := s.propose(s.edit())
		s.approveEdited(proposal, s.on("merge", J{"to": "docs/b"})).Want(200)
		s.request(proposal).Want(200, "op", "merge", "summary", "merge docs/a into docs/b")
		s.own(J{"op": "purge", "path": "docs/b"})
		s.request(proposal).Want(200).Lacks("xyzzy")
	})
}

func TestTextThatWasRestrictedStaysSo(t *testing.T) {
	run := stages(t)
	restrict := func(s *stage) {
		s.own(J{"op": "set_visibility", "visibility": "restricted"})
		s.own(J{"op": "update", "body": threeBlocks + "\nxyzzy\n"})
	}
	redact := func(s *stage) {
		s.own(J{"op": "update", "body": "Redacted.\n"})
		s.own(J{"op": "set_visibility", "visibility": "open"})
	}
	run("in the preview of a decided Request", func(t *testing.T, s *stage, _ *harness.Person) {
		proposal := s.propose(s.on("delete", nil))
		restrict(s)
		s.reject(proposal)
		redact(s)
		s.request(proposal).Want(200).Has("xyzzy")
		s.person.Get(t, "/api/proposals/"+proposal).Lacks("xyzzy").Want(404)
		s.agent.Get(t, "/api/proposals/"+proposal).Want(404)
	})
	run("as the base of a stale splice", func(t *testing.T, s *stage, _ *harness.Person) {
		restrict(s)
		splice := s.splice(s.block("1"), J{"expected_sha": s.sha})
		redact(s)
		s.agent.Post(t, "/api/changes?rehearse=true", splice).Lacks("xyzzy").Want(422, "field", "splices.block")
	})
}

func TestRequestsAtTheirEdges(t *testing.T) {
	run := stages(t)
	run("an agent finds its Request at the path that it named", func(t *testing.T, s *stage, owner *harness.Person) {
		successor := s.propose(superseding("docs/a"))
		s.agent.Read(t, "other/new").Want(404, "pending.0.proposal_id", successor)
		owner.Create(t, "docs/b", "B").Want(200)
		merge := s.propose(J{"op": "merge", "path": "docs/b", "to": "docs/a"})
		s.agent.Read(t, "docs/b").Want(200, "pending.0.proposal_id", merge)
	})
	run("a merge that drops text of the record it merges into is an Overwrite", func(t *testing.T, s *stage, owner *harness.Person) {
		owner.Create(t, "docs/b", "B").Want(200)
		merge := J{"op": "merge", "path": "docs/b", "to": "docs/a", "body": threeBlocks + "\nB", "fields": J{"k": 1}}
		proposal := s.propose(merge)
		s.request(proposal).Want(200, "needs_overwrite", "")
		s.own(J{"op": "update", "fields": J{"mine": 1}})
		owner.Approve(t, proposal).Want(409, "code", "merge-conflict")
		s.own(J{"op": "update", "fields": J{}, "body": threeBlocks + "\nMine.\n"})
		owner.Approve(t, proposal).Want(409, "code", "merge-conflict")
		approveWhole(s, proposal)
	})
	run("an edit sheds no approver, however often it is approved", func(t *testing.T, s *stage, owner *harness.Person) {
		s.rule(J{"verdict": "ask", "when": "after.fields.total > 1000", "approvers": 2})
		proposal := s.propose(with(fresh, J{"fields": J{"total": 5000}}))
		s.approveEdited(proposal, with(fresh, J{"fields": J{"total": 999}})).Want(202, "state", "pending")
		owner.Approve(t, proposal).Want(202, "state", "pending")
		s.person.Approve(t, proposal).Want(200, "state", "approved")
	})
	run("a connection that only reads withdraws nothing", func(t *testing.T, s *stage, _ *harness.Person) {
		withdraw := "/api/proposals/" + s.propose(s.on("delete", nil)) + "/withdraw"
		s.agent.Key(t, "Writer", "read").Post(t, withdraw, nil).Want(403, "code", "read-only")
		s.agent.Post(t, withdraw, nil).Want(200, "state", "withdrawn")
	})
	run("a withdrawal is on the trail under its folder", func(t *testing.T, s *stage, owner *harness.Person) {
		s.agent.Post(t, "/api/proposals/"+s.propose(s.on("delete", nil))+"/withdraw", nil).Want(200)
		s.folder("docs", "none")
		owner.Get(t, "/api/audit?action=proposal_withdrawn").Want(200, "items.#", "1").Has("docs/a")
		s.agent.Get(t, "/api/audit").Want(200).Lacks("docs/a")
	})
	run("a viewer cannot allow autopilot", func(t *testing.T, s *stage, _ *harness.Person) {
		connection := "/api/tokens/" + oauthtest.Connect(t, s.person, "Chat", "write").ConnectionID
		s.role("viewer")
		s.person.Patch(t, connection, J{"session_autopilot": true}).Want(403, "code", "permission")
		s.person.Patch(t, connection, J{"scope": "read"}).Want(200)
	})
	run("a preview of nested fields stays near their size", func(t *testing.T, s *stage, _ *harness.Person) {
		nested := strings.Repeat("[", 60) + strings.Repeat("1,", 10000) + "1" + strings.Repeat("]", 60)
		change := harness.Raw(`{"op":"create","path":"docs/n","fields":{"a":` + nested + `}}`)
		if size := len(s.agent.Post(t, "/api/changes?rehearse=true", change).Want(200).Body); size > 2*len(change) {
			t.Errorf("the preview of %d bytes takes %d", len(change), size)
		}
	})
}
