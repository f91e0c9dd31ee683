package agents

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/policy"
)

const threeBlocks = "# Title\n\nFirst paragraph.\n\nSecond paragraph.\n"

// stage is an org with Agent writes on, an editor's agent that may write, and the owner's record docs/a.
type stage struct {
	*testing.T
	org    *harness.Org
	person *harness.Person
	agent  *harness.Agent
	sha    string
}

func newStage(t *testing.T, server *harness.Server) *stage {
	t.Helper()
	s := &stage{T: t, org: server.NewOrg(t, "on")}
	s.person = s.org.Member(t, "editor")
	s.agent = s.person.Key(t, "Writer", "write")
	s.sha = s.org.Owner.Create(t, "docs/a", threeBlocks).Want(200).Text("sha")
	return s
}

// own has the owner change docs/a, or whatever path the change names.
func (s *stage) own(change J) {
	s.Helper()
	s.sha = s.org.Owner.Change(s.T, with(J{"path": "docs/a"}, change)).Want(200).Text("sha")
}

func (s *stage) rule(rule J)    { s.org.Administer(s.T, "set_rule", rule) }
func (s *stage) set(settings J) { s.org.Set(s.T, settings) }
func (s *stage) setAgent(changes J) {
	s.org.Owner.Patch(s.T, "/api/agents/"+s.agent.ID, changes).Want(200)
}
func (s *stage) access(access J) {
	s.org.Owner.Patch(s.T, "/api/tokens/"+s.agent.ConnectionID, access).Want(200)
}
func (s *stage) role(role string) {
	s.org.Administer(s.T, "set_member", J{"account_id": s.person.ID, "role": role})
}
func (s *stage) block(i string) string {
	return s.org.Owner.Read(s.T, "docs/a").Text("blocks." + i + ".id")
}
func (s *stage) on(op string, more J) J { return with(J{"op": op, "path": "docs/a"}, more) }
func (s *stage) edit() J                { return s.on("update", J{"expected_sha": s.sha, "body": "Edited.\n"}) }
func (s *stage) status(status string) J {
	return s.on("set_status", J{"status": status, "expected_sha": s.sha})
}
func (s *stage) folder(path, cap string) {
	s.org.Administer(s.T, "set_folder", J{"path": path, "capability": cap})
}
func (s *stage) accept() { s.own(J{"op": "set_status", "status": "accepted"}) }

func (s *stage) splice(block string, more J) J {
	return s.on("splice", with(J{"splices": []J{{"action": "replace", "block": block, "text": "Spliced."}}}, more))
}

func with(base, more J) J {
	joined := maps.Clone(base)
	maps.Copy(joined, more)
	return joined
}

func superseding(path string) J {
	return J{"op": "create", "path": "other/new", "body": "---\r\nSupersedes: " + path + "\r\n---\r\nNew."}
}

func administer(op string, payload J) J { return J{"op": op, "payload": payload} }

type scenario struct {
	name    string
	status  policy.Outcome
	because policy.Because
	arrange func(s *stage) J
}

const applied, proposed, refused = policy.Applied, policy.Proposed, policy.Refused

var fresh = create("docs/new")

var rows = []scenario{
	{"a viewer's agent", refused, "permission", func(s *stage) J { s.role("viewer"); return fresh }},
	{"someone else's restricted record", refused, "permission", func(s *stage) J {
		s.own(J{"op": "set_visibility", "visibility": "restricted"})
		return s.edit()
	}},
	{"an editor's agent administers", refused, "permission", func(*stage) J { return administer("set_setting", J{"agent_writes": "off"}) }},
	{"scope read", refused, "read-only", func(s *stage) J { s.access(J{"scope": "read"}); return fresh }},
	{"a read folder", refused, "capability", func(s *stage) J { s.folder("docs", "read"); return s.edit() }},
	{"a default of none", refused, "capability", func(s *stage) J { s.set(J{"default_capability": nil}); return fresh }},
	{"nothing widens never", refused, "capability", func(s *stage) J {
		s.folder("docs", "never")
		s.folder("docs/open", "write")
		return create("docs/open/x")
	}},
	{"administration not given", refused, "capability", func(s *stage) J {
		s.role("admin")
		s.setAgent(J{"administration": false})
		return administer("set_setting", J{"agent_writes": "off"})
	}},
	{"Never beats Allow", refused, "never-rule", func(s *stage) J {
		s.rule(J{"verdict": "allow", "path": "docs/**"})
		s.rule(J{"verdict": "never", "path": "docs/**"})
		return fresh
	}},
	{"a Never condition that fails", refused, "never-rule", func(s *stage) J {
		s.rule(J{"verdict": "never", "when": "after.fields.total > 10"})
		return fresh
	}},
	{"verifying", refused, "person-only", func(s *stage) J { return s.on("verify", J{"expected_sha": s.sha}) }},
	{"loosening", refused, "person-only", func(s *stage) J { s.role("admin"); return administer("set_setting", J{"verification": "off"}) }},
	{"editing a posted record", refused, "posted", func(s *stage) J { s.own(J{"op": "post", "expected_sha": s.sha}); return s.edit() }},
	{"editing accepted text", refused, "accepted-text", func(s *stage) J { s.accept(); return s.edit() }},
	{"an update that alters nothing", applied, "unchanged", func(s *stage) J {
		s.set(J{"agent_writes": "off"})
		return s.on("update", J{"body": threeBlocks})
	}},
	{"off", proposed, "agent-writes-off", func(s *stage) J {
		s.rule(J{"verdict": "allow"})
		s.set(J{"agent_writes": "off"})
		return fresh
	}},
	{"a stored value that is not on", proposed, "agent-writes-off", func(s *stage) J {
		s.org.Server.Exec(s.T, `UPDATE orgs SET agent_writes = 'ON' WHERE id = $1`, s.org.ID)
		return fresh
	}},
	{"scope propose", proposed, "propose-only", func(s *stage) J { s.access(J{"scope": "propose"}); return fresh }},
	{"a propose folder", proposed, "folder", func(s *stage) J { s.folder("docs", "propose"); return fresh }},
	{"a nearer folder widens", applied, "write-mode", func(s *stage) J {
		s.set(J{"default_capability": "read"})
		s.folder("docs", "write")
		return fresh
	}},
	{"restricted", proposed, "above-open", func(*stage) J { return with(fresh, J{"visibility": "restricted"}) }},
	{"an untrusted connection", proposed, "untrusted-origin", func(s *stage) J { s.access(J{"untrusted": true}); return fresh }},
	{"an external origin", proposed, "untrusted-origin", func(*stage) J { return with(fresh, J{"origin": "external"}) }},
	{"an Ask condition that holds", proposed, "ask-rule", func(s *stage) J {
		s.rule(J{"verdict": "ask", "when": "after.fields.total > 1000"})
		return with(fresh, J{"fields": J{"total": 1000.5}})
	}},
	{"an Ask condition that does not", applied, "write-mode", func(s *stage) J {
		s.rule(J{"verdict": "ask", "when": "after.fields.total > 1000"})
		return with(fresh, J{"fields": J{"total": 1000}})
	}},
	{"Ask first", proposed, "ask-first", func(s *stage) J { s.set(J{"default_write_mode": "ask_first"}); return fresh }},
	{"Creates only, an edit", proposed, "creates-only", func(s *stage) J { s.setAgent(J{"write_mode": "creates_only"}); return s.edit() }},
	{"Creates only, a create", applied, "write-mode", func(s *stage) J { s.setAgent(J{"write_mode": "creates_only"}); return fresh }},
	{"Allow lifts the default mode", applied, "allow-rule", func(s *stage) J {
		s.set(J{"default_write_mode": "ask_first"})
		s.rule(J{"verdict": "allow", "op": "create"})
		return fresh
	}},
	{"an org's Allow leaves an agent's own mode", proposed, "ask-first", func(s *stage) J {
		s.setAgent(J{"write_mode": "ask_first"})
		s.rule(J{"verdict": "allow", "op": "create"})
		return fresh
	}},
	{"an agent's budget", proposed, "session-budget", func(s *stage) J {
		s.setAgent(J{"session_budget": 1})
		s.agent.Create(s.T, "docs/first", "").Want(200)
		return fresh
	}},
	{"a daily limit set after the writes", proposed, "daily-limit", func(s *stage) J {
		s.agent.Create(s.T, "docs/first", "").Want(200)
		s.set(J{"daily_limit": 1})
		return fresh
	}},
	{"rejected today", refused, "already-rejected", func(s *stage) J {
		proposal := s.agent.Change(s.T, s.on("delete", nil)).Want(202).Text("proposal_id")
		s.org.Owner.Post(s.T, "/api/proposals/"+proposal+"/reject", J{"note": "Keep it."}).Want(200, "state", "rejected")
		return J{"op": "delete", "path": "DOCS/a", "note": "Please?"}
	}},
	{"a full queue", refused, "queue-full", func(s *stage) J { s.set(J{"pending_limit": 0}); return s.on("delete", nil) }},
	{"tightening a switch", applied, "write-mode", func(s *stage) J {
		s.role("admin")
		return administer("set_setting", J{"agent_posting": "review_only"})
	}},
}

var shapes = []scenario{
	{"new-doc", applied, "write-mode", func(*stage) J { return fresh }},
	{"new-doc where one was deleted", applied, "write-mode", func(s *stage) J { s.own(J{"op": "delete"}); return create("docs/a") }},
	{"new-doc that supersedes nothing live", applied, "write-mode", func(*stage) J { return superseding("docs/missing") }},
	{"current-edit", applied, "write-mode", (*stage).edit},
	{"current-edit, a splice with no sha", applied, "write-mode", func(s *stage) J { return s.splice(s.block("1"), nil) }},
	{"current-edit, a status", applied, "write-mode", func(s *stage) J { return s.status("superseded") }},
	{"delete", proposed, "always-asks", func(s *stage) J { return s.on("delete", nil) }},
	{"taken-address", proposed, "taken-address", func(*stage) J { return create("Docs/A") }},
	{"replaces-doc", proposed, "replaces-doc", func(*stage) J { return superseding("docs/a") }},
	{"replaces-doc, of accepted text", proposed, "replaces-doc", func(s *stage) J { s.accept(); return superseding("/DOCS/a") }},
	{"replaces-doc, by a splice", proposed, "replaces-doc", func(s *stage) J {
		s.org.Owner.Create(s.T, "docs/old", "")
		return s.on("splice", J{"splices": []J{{"action": "insert_after", "text": "---\nsupersedes: docs/old\n---"}}})
	}},
	{"stale-edit, an old sha", proposed, "stale-edit", func(s *stage) J { defer s.own(J{"op": "update", "body": "Moved on."}); return s.edit() }},
	{"stale-edit, a blind overwrite", proposed, "stale-edit", func(s *stage) J { return s.on("update", J{"body": "Blind."}) }},
	{"stale-edit, a blind status", proposed, "stale-edit", func(s *stage) J { return s.on("set_status", J{"status": "superseded"}) }},
	{"stale-edit, deleted", proposed, "stale-edit", func(s *stage) J { defer s.own(J{"op": "delete"}); return s.edit() }},
	{"stale-edit, archived", proposed, "stale-edit", func(s *stage) J { s.own(s.status("archived")); return s.edit() }},
	{"stale-edit, moved away", proposed, "stale-edit", func(s *stage) J { defer s.own(J{"op": "move", "to": "docs/b"}); return s.edit() }},
	{"stale-edit, a splice of a block that has gone", proposed, "stale-edit", func(s *stage) J {
		defer s.own(J{"op": "update", "body": "Moved on."})
		return s.splice(s.block("1"), J{"expected_sha": s.sha})
	}},
}

// asking are the changes that wait whatever the mode and the rules.
var asking = map[string]func(s *stage) J{
	"move":           func(s *stage) J { return s.on("move", J{"to": "docs/b"}) },
	"purge":          func(s *stage) J { return s.on("purge", nil) },
	"merge":          func(s *stage) J { s.org.Owner.Create(s.T, "docs/b", "B"); return s.on("merge", J{"to": "docs/b"}) },
	"archive":        func(s *stage) J { return s.status("archived") },
	"accept":         func(s *stage) J { return s.status("accepted") },
	"leave accepted": func(s *stage) J { s.accept(); return s.status("draft") },
	"set_visibility": func(s *stage) J { return s.on("set_visibility", J{"visibility": "restricted"}) },
	"set_kind":       func(s *stage) J { return s.on("set_kind", J{"kind": "invoice"}) },
	"structural":     func(*stage) J { return with(fresh, J{"kind": "automation"}) },
	"define_kind":    func(*stage) J { return administer("define_kind", J{"name": "recipe"}) },
	"set_setting":    func(*stage) J { return administer("set_setting", J{"session_budget": nil}) },
	"set_member":     func(s *stage) J { return administer("set_member", J{"account_id": s.person.ID, "role": "viewer"}) },
	"set_agent":      func(s *stage) J { return administer("set_agent", J{"agent_id": s.agent.ID, "write_mode": "normal"}) },
	"set_rule":       func(*stage) J { return administer("set_rule", J{"verdict": "never", "op": "purge"}) },
	"set_folder":     func(*stage) J { return administer("set_folder", J{"path": "docs", "capability": "read"}) },
	"ask":            func(*stage) J { return J{"op": "ask", "body": "May I?"} },
}

// door is one way of asking for a change. It answers with the body that REST would.
type door func(t *testing.T, agent harness.Client, change J) *harness.Response

func overREST(t *testing.T, agent harness.Client, change J) *harness.Response {
	t.Helper()
	return agent.Change(t, change)
}

func overMCP(t *testing.T, agent harness.Client, change J) *harness.Response {
	t.Helper()
	op, _ := change["op"].(string)
	tool, own := map[string]string{"create": "create", "update": "edit", "splice": "edit", "post": "post", "cancel": "cancel", "ask": "ask"}[op]
	if !own {
		return agent.Tool(t, "change", change)
	}
	arguments := maps.Clone(change)
	delete(arguments, "op")
	return agent.Tool(t, tool, arguments)
}

var doors = map[string]door{"REST": overREST, "MCP": overMCP}

var httpStatus = map[string]map[policy.Outcome]int{
	"REST": {applied: 200, proposed: 202, refused: 403},
	"MCP":  {applied: 200, proposed: 200, refused: 400}, // only a refusal is an error result
}

// play rehearses a scenario and then asks for it, through each door on a stage of its own.
func play(t *testing.T, server *harness.Server, sc scenario) {
	t.Run(sc.name, func(t *testing.T) {
		var messages []string
		for name, ask := range doors {
			s := newStage(t, server)
			change := sc.arrange(s)
			const kept = `SELECT (SELECT count(*) FROM events WHERE org_id = $1) + (SELECT count(*) FROM proposals WHERE org_id = $1)`
			before, versions := server.Count(t, kept, s.org.ID), versionsIn(t, s.org)
			rehearsal := []string{"status", "rehearsed", "would", string(sc.status), "because", string(sc.because), "proposal_id", "", "sha", ""}
			s.agent.Post(t, "/api/changes?rehearse=true", change).Want(200, rehearsal...)
			overMCP(t, s.agent.Client, with(change, J{"rehearse": true})).Want(200, rehearsal...)
			if server.Count(t, kept, s.org.ID) != before || versionsIn(t, s.org) != versions {
				t.Fatal("a rehearsal kept something")
			}

			answer := ask(t, s.agent.Client, change).Want(httpStatus[name][sc.status], "status", string(sc.status), "because", string(sc.because))
			messages = append(messages, answer.Text("message")+answer.Text("also")+answer.Text("note"))
			s.org.Owner.Get(t, "/api/audit?limit=1").Want(200, "items.0.outcome", string(sc.status), "items.0.because", string(sc.because))
			if writes := sc.status == applied && sc.because != "unchanged" && change["path"] != nil; (versionsIn(t, s.org) > versions) != writes {
				t.Errorf("%s: %d versions before and %d after", name, versions, versionsIn(t, s.org))
			}
			if sc.status == proposed {
				approveWhole(s, answer.Text("proposal_id"))
			}
		}
		if messages[0] != messages[1] {
			t.Errorf("the doors disagree: %q", messages)
		}
	})
}

// approveWhole shows that a Request has something to show, and lands.
func approveWhole(s *stage, proposal string) {
	s.Helper()
	request := s.org.Owner.Get(s.T, "/api/proposals/"+proposal).Want(200, "state", "pending", "obstacle", "")
	if request.Text("summary") == "" || request.Text("preview.sections.0.title") == "" {
		s.Errorf("the Request shows nothing: %s", request.Body)
	}
	s.org.Owner.Post(s.T, "/api/proposals/"+proposal+"/approve", J{"digest": request.Text("digest"), "overwrite": true}).
		Want(200, "because", "approved", "state", "approved")
}

func TestEveryRowAndShapeAnswersAlikeThroughEveryDoor(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	all := slices.Concat(rows, shapes)
	for name, arrange := range asking {
		all = append(all, scenario{name, proposed, "always-asks", func(s *stage) J {
			s.role("admin")
			s.rule(J{"verdict": "allow", "agent_id": s.agent.ID})
			return arrange(s)
		}})
	}
	for _, sc := range all {
		play(t, server, sc)
	}
	operator := scenario{"the operator's write policy", proposed, "write-policy", func(*stage) J { return fresh }}
	play(t, server.Another(t, "--write-policy", "review"), operator)

	// Approval is shown by every proposed scenario; postings, people and tool calls have tests of their own.
	elsewhere := "approved approval-required autopilot-forbidden person read"
	for _, code := range policy.Codes() {
		if !slices.Contains(strings.Fields(elsewhere), string(code)) &&
			!slices.ContainsFunc(append(all, operator), func(sc scenario) bool { return sc.because == code }) {
			t.Errorf("no scenario answers %s", code)
		}
	}
}
