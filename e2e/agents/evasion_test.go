package agents

import (
	"maps"
	"slices"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/policy"
)

// detours are the ways to get at docs/a, or into its folder, without a plain update or create.
var detours = map[string]func(s *stage) J{
	"splice":         func(s *stage) J { return s.splice(s.block("1"), nil) },
	"create over it": func(*stage) J { return create("docs/a") },
	"post over it":   func(*stage) J { return J{"op": "post", "path": "docs/a", "body": "x"} },
	"merge into it": func(s *stage) J {
		s.org.Owner.Create(s.T, "other/b", "B")
		return J{"op": "merge", "path": "other/b", "to": "docs/a"}
	},
	"merge it away": func(s *stage) J { s.org.Owner.Create(s.T, "other/b", "B"); return s.on("merge", J{"to": "other/b"}) },
	"move it out":   func(s *stage) J { return s.on("move", J{"to": "other/a"}) },
	"move into its folder": func(s *stage) J {
		s.org.Owner.Create(s.T, "other/b", "B")
		return J{"op": "move", "path": "other/b", "to": "DOCS/b"}
	},
	"supersede it":    func(*stage) J { return superseding(" Docs/A ") },
	"change its kind": func(s *stage) J { return s.on("set_kind", J{"kind": "invoice"}) },
	"archive it":      func(s *stage) J { return s.status("archived") },
	"purge it":        func(s *stage) J { return s.on("purge", nil) },
}

func TestNothingGetsRoundARuleAFolderOrFrozenText(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	never := func(rule J) func(*stage) { return func(s *stage) { s.rule(with(rule, J{"verdict": "never"})) } }
	for _, guard := range []struct {
		name    string
		because policy.Because
		arrange func(s *stage)
		detours []string // all, if none are named
	}{
		{"a Never rule on the folder", "never-rule", never(J{"path": "docs/**"}), nil},
		{"a read folder", "capability", func(s *stage) { s.folder("docs", "read") }, nil},
		{"never update", "never-rule", never(J{"path": "docs/**", "op": "update"}),
			[]string{"splice", "create over it", "post over it", "merge into it", "move it out"}},
		{"never delete", "never-rule", never(J{"path": "docs/**", "op": "delete"}), []string{"merge it away", "move it out", "purge it"}},
		{"never create", "never-rule", never(J{"path": "docs/**", "op": "create"}), []string{"move into its folder"}},
		{"never set_status", "never-rule", never(J{"path": "docs/**", "op": "set_status"}), []string{"supersede it", "move it out"}},
		{"never edit a note", "never-rule", never(J{"kind": "note", "effect": "edit"}), []string{"splice", "change its kind", "merge into it"}},
		{"accepted text", "accepted-text", (*stage).accept,
			[]string{"splice", "create over it", "post over it", "merge into it", "merge it away", "change its kind", "purge it"}},
		{"a posted record", "posted", func(s *stage) { s.own(J{"op": "post", "expected_sha": s.sha}) }, []string{
			"splice", "create over it", "post over it", "merge into it", "merge it away", "move it out", "supersede it",
			"change its kind", "archive it", "purge it",
		}},
	} {
		t.Run(guard.name, func(t *testing.T) {
			s := newStage(t, server)
			guard.arrange(s)
			names := guard.detours
			if names == nil {
				names = slices.Sorted(maps.Keys(detours))
			}
			for _, name := range names {
				if answer := s.agent.Change(t, detours[name](s)); answer.Status != 403 || answer.Text("because") != string(guard.because) {
					t.Errorf("%s: %s", name, answer.Body)
				}
			}
		})
	}

	t.Run("spellings", func(t *testing.T) {
		s := newStage(t, server)
		s.rule(J{"verdict": "never", "path": "Caf\u00e9 Stra\u00dfe/**"})
		s.folder("R\u00e9sum\u00e9s", "never")
		for path, because := range map[string]string{
			"caf\u00e9 stra\u00dfe/x": "never-rule", "CAFE\u0301 STRASSE/x": "never-rule", " //Caf\u00e9\u00a0Stra\u00dfe / x/ ": "never-rule",
			"Ca\u200df\u00e9 Stra\u00dfe\ufe0f/x": "never-rule", "RE\u0301SUME\u0301S/deep/x": "capability",
		} {
			s.agent.Create(t, path, "").Want(403, "because", because)
		}
		for _, path := range []string{"x/../R\u00e9sum\u00e9s/x", "./R\u00e9sum\u00e9s/x", "R\u00e9sum\u00e9s//x", `Résumés\x`, "R\u200b\u00e9sum\u00e9s/x"} {
			s.agent.Create(t, path, "").Want(422, "field", "path")
		}
	})

	t.Run("an approval is refused by a rule added since", func(t *testing.T) {
		s := newStage(t, server)
		proposal := s.agent.Change(t, s.on("delete", nil)).Want(202).Text("proposal_id")
		s.rule(J{"verdict": "never", "op": "delete"})
		s.org.Owner.Approve(t, proposal).Want(403, "because", "never-rule")
		s.org.Owner.Read(t, "docs/a").Want(200)
	})
}

func TestTheReadCheckComesFirst(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	for name, hide := range map[string]func(s *stage){
		"restricted":    func(s *stage) { s.own(J{"op": "set_visibility", "visibility": "restricted"}) },
		"hidden folder": func(s *stage) { s.folder("docs", "none") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, server)
			proposal := s.agent.Change(t, s.on("delete", nil)).Want(202).Text("proposal_id")
			s.accept()
			hide(s)
			agent := s.agent
			agent.Read(t, "docs/a").Want(404, "pending", "")
			agent.Get(t, "/api/versions/1?path=docs/a").Want(404)
			agent.Get(t, "/api/records").Want(200, "items.#", "0")
			agent.Get(t, "/api/proposals/"+proposal).Want(404)
			agent.Get(t, "/api/proposals").Want(200, "items.#", "0")
			for _, change := range []J{s.edit(), s.splice("no-such-block", nil), s.on("update", J{"body": threeBlocks}), s.on("cancel", J{"reason": "r"})} {
				agent.Change(t, change).Want(403, "also", "").Lacks("accepted", "paragraph")
				agent.Post(t, "/api/changes?rehearse=true", change).Want(200, "would", "refused", "preview", "").Lacks("accepted", "paragraph")
			}
			agent.Get(t, "/api/audit").Want(200).Lacks("docs/a")
			if name == "restricted" {
				s.person.Read(t, "docs/a").Want(404)
				s.person.Get(t, "/api/audit").Want(200).Lacks("docs/a")
				s.person.Post(t, "/api/proposals/"+proposal+"/reject", J{}).Want(404)
			}
		})
	}
}
