package agents

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
)

func undoOf(answer *harness.Response) J {
	return administer("undo", J{"change_id": answer.Text("change_id")})
}

func TestUndoAndVerification(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run := func(name string, test func(t *testing.T, s *stage, owner *harness.Person)) {
		t.Run(name, func(t *testing.T) { s := newStage(t, server); test(t, s, s.org.Owner) })
	}

	run("one change", func(t *testing.T, s *stage, owner *harness.Person) {
		first := s.agent.Change(t, s.edit()).Want(200)
		second := s.agent.Update(t, "docs/a", first.Text("sha"), "Again.").Want(200)
		s.agent.Change(t, undoOf(second)).Want(403, "because", "person-only")
		s.org.Member(t, "viewer").Change(t, undoOf(second)).Want(403, "because", "permission")
		owner.Change(t, undoOf(first)).Want(409, "code", "cannot-undo")
		undone := owner.Change(t, undoOf(second)).Want(200)
		owner.Read(t, "docs/a").Want(200, "body", "Edited.\n", "verified", "false")
		owner.Change(t, undoOf(second)).Want(409).Has("undone already")
		owner.Change(t, undoOf(undone)).Want(409)
		owner.Change(t, undoOf(first)).Want(200)
		owner.Read(t, "docs/a").Want(200, "sha", s.sha, "verified", "true", "version", "5")
	})
	run("undoing a create uncovers the archived record at its path", func(t *testing.T, s *stage, owner *harness.Person) {
		s.own(s.status("archived"))
		owner.Change(t, undoOf(s.agent.Create(t, "docs/a", "New.").Want(200))).Want(200)
		owner.Read(t, "docs/a").Want(200, "body", threeBlocks, "status", "archived")
	})
	run("a deletion comes back only to a free path", func(t *testing.T, s *stage, owner *harness.Person) {
		deletion := owner.Approve(t, s.agent.Change(t, s.on("delete", nil)).Text("proposal_id"))
		taker := owner.Create(t, "docs/a", "Mine.").Want(200)
		owner.Change(t, undoOf(deletion)).Want(409).Has("another record")
		owner.Change(t, undoOf(taker)).Want(200)
		owner.Change(t, undoOf(deletion)).Want(200)
		owner.Read(t, "docs/a").Want(200, "body", threeBlocks)
	})
	run("a connection's changes, since a time", func(t *testing.T, s *stage, owner *harness.Person) {
		undo := "/api/tokens/" + s.agent.ConnectionID + "/undo"
		s.agent.Create(t, "n/early", "").Want(200)
		since := time.Now()
		s.agent.Create(t, "n/late", "").Want(200)
		owner.Update(t, "docs/a", s.agent.Change(t, s.edit()).Text("sha"), "Mine.").Want(200)
		owner.Change(t, J{"op": "post", "path": "n/posted", "expected_sha": s.agent.Create(t, "n/posted", "").Text("sha")}).Want(200)
		s.agent.Post(t, undo, nil).Want(403, "code", "person-only")
		report := []string{"undone.#", "1", "undone.0.path", "n/late", "skipped.#", "2", "skipped.0.path", "n/posted", "skipped.1.path", "docs/a"}
		owner.Post(t, undo+"?rehearse=true", J{"since": since}).Want(200, report...)
		owner.Read(t, "n/late").Want(200)
		owner.Post(t, undo, J{"since": since}).Want(200, report...)
		if paths := owner.Get(t, "/api/records").Each("items", "path"); !slices.Equal(paths, []string{"docs/a", "n/early", "n/posted"}) {
			t.Errorf("records left: %v", paths)
		}
	})
	run("verifying is bound to the version seen", func(t *testing.T, s *stage, owner *harness.Person) {
		seen := s.agent.Change(t, s.edit()).Text("sha")
		latest := s.agent.Update(t, "docs/a", seen, "Slipped in.").Text("sha")
		owner.Change(t, s.on("verify", J{"expected_sha": seen})).Want(409, "code", "stale-edit")
		s.own(J{"op": "move", "to": "docs/b"})
		s.own(J{"op": "move", "path": "docs/b", "to": "docs/a"})
		s.agent.Read(t, "docs/a").Want(200, "verified", "false")
		owner.Change(t, s.on("verify", J{"expected_sha": latest})).Want(200)
		s.agent.Read(t, "docs/a").Want(200, "verified", "true", "sha", latest)
		s.set(J{"verification": "off"})
		s.agent.Change(t, fresh).Want(200)
		s.set(J{"verification": "on"})
		s.agent.Read(t, "docs/new").Want(200, "verified", "true")
	})
}

// Every edit adds a line that is its own. Undo may remove the agent's lines, and no others.
func TestUndoNeverLosesAPersonsText(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStage(t, server)
			s.set(J{"session_budget": nil})
			owner, random := s.org.Owner, rand.New(rand.NewPCG(seed, 0))
			for step := range 40 {
				randomEdit(s, random, step)
			}
			before := liveLines(s)
			undo := "/api/tokens/" + s.agent.ConnectionID + "/undo"
			preview := owner.Post(t, undo+"?rehearse=true", nil).Want(200)
			report := owner.Post(t, undo, nil).Want(200)
			if string(preview.Body) != string(report.Body) {
				t.Errorf("the preview was\n%s\nand the result\n%s", preview.Body, report.Body)
			}
			after := liveLines(s)
			for _, line := range before {
				if strings.HasPrefix(line, "person") && !slices.Contains(after, line) {
					t.Errorf("Undo lost %q", line)
				}
			}
			if report.Text("undone.#") == "0" && report.Text("skipped.#") == "0" {
				t.Error("the agent did nothing")
			}
			owner.Post(t, undo, nil).Want(200, "undone.#", "0", "skipped.#", report.Text("skipped.#"))
		})
	}
}

func randomEdit(s *stage, random *rand.Rand, step int) {
	pick := func() string { return fmt.Sprint("p/", random.IntN(5)) }
	who, name := s.agent.Client, "agent"
	if random.IntN(4) == 0 {
		who, name = s.org.Owner.Client, "person"
	}
	path, line := pick(), fmt.Sprintf("%s %d\n", name, step)
	record := s.org.Owner.Read(s.T, path)
	change := J{"op": "update", "path": path, "expected_sha": record.Text("sha"), "body": record.Text("body") + line}
	switch roll := random.IntN(10); {
	case record.Status == 404, roll == 0:
		change = J{"op": "create", "path": path, "body": line}
	case roll == 1:
		change = J{"op": "delete", "path": path}
	case roll == 2:
		change = J{"op": "move", "path": path, "to": pick()}
	case roll == 3:
		change = J{"op": "merge", "path": path, "to": pick()}
	}
	if answer := who.Change(s.T, change); answer.Status == 202 {
		approveWhole(s, answer.Text("proposal_id"))
	}
}

func liveLines(s *stage) (lines []string) {
	for _, path := range s.org.Owner.Get(s.T, "/api/records").Each("items", "path") {
		lines = slices.AppendSeq(lines, strings.Lines(s.org.Owner.Read(s.T, path).Text("body")))
	}
	return lines
}
