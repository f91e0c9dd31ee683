package agents

import (
	"fmt"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/oauthtest"
	"countersign/internal/policy"
)

type poster struct {
	credential string // review key, autopilot key, oauth, or oauth allowed
	header     string
}

// expectedPosting is the Posting rules, written out apart from the code that they test.
func expectedPosting(setting string, p poster, approved bool) (status policy.Outcome, because policy.Because, mode string) {
	choice := ""
	switch {
	case p.credential == "autopilot key", p.credential == "oauth allowed" && p.header == "autopilot":
		choice = "autopilot"
	case p.header == "review" && (p.credential == "oauth" || p.credential == "oauth allowed"):
		choice = "review"
	}
	mode = "review"
	if choice == "autopilot" && setting != "review_only" || choice == "" && setting == "autopilot" {
		mode = "autopilot"
	}
	switch {
	case choice == "autopilot" && setting == "review_only":
		return refused, "autopilot-forbidden", mode
	case approved:
		return applied, "approved", mode
	case mode == "review":
		return proposed, "approval-required", mode
	}
	return applied, "write-mode", mode
}

func TestEveryWayOfPostingThroughBothDoors(t *testing.T) {
	t.Parallel()
	org := harness.Start(t).NewOrg(t, "on")
	owner := org.Owner
	org.Set(t, J{"session_budget": nil})
	agents := map[string]*harness.Agent{
		"review key":    owner.Key(t, "Books", "write"),
		"autopilot key": owner.Key(t, "Books", "write", J{"posting_mode": "autopilot"}),
		"oauth":         oauthtest.Connect(t, owner, "Chat", "write"),
		"oauth allowed": oauthtest.Connect(t, owner, "Trusted chat", "write"),
	}
	owner.Patch(t, "/api/tokens/"+agents["oauth allowed"].ConnectionID, J{"session_autopilot": true}).Want(200)

	n := 0
	attempt := func(t *testing.T, setting string, p poster, op string, approved bool, doorName string) {
		n++
		path, agent := fmt.Sprint("invoices/", n), agents[p.credential]
		change := J{"op": "cancel", "path": path, "reason": "Sent twice."}
		if op == "cancel" {
			owner.Change(t, J{"op": "post", "path": path, "body": "x"}).Want(200)
		} else {
			change = J{"op": "post", "path": path, "expected_sha": owner.Create(t, path, "x").Text("sha")}
		}
		if approved {
			owner.Post(t, "/api/approvals", J{"path": path, "sha": change["expected_sha"]}).Want(200)
		}
		status, because, mode := expectedPosting(setting, p, approved)
		caller := agent.With("X-Agent-Posting", p.header).With("X-Agent-Session", "month end")
		answer := doors[doorName](t, caller, change).Want(httpStatus[doorName][status], "because", string(because), "posting_mode", mode)
		if p.header == "autopilot" && (p.credential == "oauth" || p.credential == "review key") {
			answer.Has("counted as no choice")
		}
		switch status {
		case refused:
			return
		case proposed:
			owner.Approve(t, answer.Text("proposal_id")).Want(200)
		default:
		}
		event := owner.Get(t, "/api/audit?limit=1").Want(200, "items.0.action", "document_posted_by_agent", "items.0.detail.mode", mode,
			"items.0.detail.setting", setting, "items.0.detail.session", "month end", "items.0.detail.connection_id", agent.ConnectionID)
		if rests := event.Text("items.0.detail.approved_by") == owner.ID && event.Text("items.0.detail.approval_id") != ""; rests != (because != "write-mode") {
			t.Errorf("the approval that it rests on: %s", event.Body)
		}
	}
	for _, setting := range []string{"review", "autopilot", "review_only"} {
		org.Set(t, J{"agent_posting": setting})
		for credential := range agents {
			for _, header := range []string{"", "review", "autopilot", "yolo"} {
				t.Run(fmt.Sprintf("%s/%s/%s", setting, credential, header), func(t *testing.T) {
					for doorName := range doors {
						attempt(t, setting, poster{credential, header}, "post", false, doorName)
						attempt(t, setting, poster{credential, header}, "post", true, doorName)
						attempt(t, setting, poster{credential, header}, "cancel", false, doorName)
					}
				})
			}
		}
	}
}

func TestPosting(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	run := func(name string, test func(t *testing.T, s *stage, owner *harness.Person)) {
		t.Run(name, func(t *testing.T) { s := newStage(t, server); test(t, s, s.org.Owner) })
	}

	run("a bookkeeper's day", func(t *testing.T, s *stage, owner *harness.Person) {
		invoice := J{"op": "post", "path": "invoices/1", "kind": "invoice", "fields": J{"currency": "EUR", "total": 44.5, "lines": []J{
			{"description": "Beans", "quantity": 2, "unit_price": 18.5}, {"description": "Delivery", "amount": 7.5},
		}}}
		shown := []string{"preview.sections.0.invoice.total", "44.50", "preview.sections.0.invoice.lines.0.amount", "37.00"}
		s.agent.Post(t, "/api/changes?rehearse=true", invoice).Want(200, "would", "proposed").Want(200, shown...).Has(`"after":"posted"`)
		proposal := s.agent.Change(t, invoice).Want(202, "because", "approval-required").Text("proposal_id")
		owner.Get(t, "/api/proposals/"+proposal).Want(200, shown...)
		owner.Approve(t, proposal).Want(200)
		posted := s.agent.Read(t, "invoices/1").Want(200, "status", "posted", "version", "1", "verified", "true")
		owner.Get(t, "/api/audit?action=document_approved").Want(200, "items.#", "1", "items.0.detail.record_id", posted.Text("id"))
		owner.Update(t, "invoices/1", posted.Text("sha"), "Fixed.").Want(403, "because", "posted")

		cancel := J{"op": "cancel", "path": "invoices/1", "reason": "Wrong customer."}
		owner.Approve(t, s.agent.Change(t, cancel).Want(202).Text("proposal_id")).Want(200)
		s.agent.Read(t, "invoices/1").Want(200, "sha", posted.Text("sha"), "cancelled_by", "invoices/1-credit-note")
		s.agent.Read(t, "invoices/1-credit-note").Want(200, "status", "posted", "cancels", posted.Text("id"), "fields.total", "44.5").Has("Wrong customer.")
		owner.Change(t, with(cancel, J{"to": "invoices/again"})).Want(409, "code", "already-cancelled")
		owner.Change(t, with(cancel, J{"path": "docs/a"})).Want(409, "code", "wrong-status")
	})
	run("an approval of a draft holds for that version only", func(t *testing.T, s *stage, owner *harness.Person) {
		s.set(J{"agent_writes": "off"})
		draft, post := J{"path": "docs/a", "sha": s.sha}, s.on("post", J{"expected_sha": s.sha})
		s.agent.Post(t, "/api/approvals", draft).Want(403, "because", "person-only")
		s.org.Member(t, "viewer").Post(t, "/api/approvals", draft).Want(403)
		owner.Post(t, "/api/approvals", J{"path": "docs/a", "sha": "old"}).Want(409)
		owner.Post(t, "/api/approvals", draft).Want(200)
		s.agent.Read(t, "docs/a").Want(200, "approved", "true")
		owner.Get(t, "/api/audit?limit=1").Want(200, "items.0.action", "document_approved", "items.0.detail.version", "1")
		owner.Change(t, undoOf(owner.Update(t, "docs/a", s.sha, "Other."))).Want(200)
		s.agent.Read(t, "docs/a").Want(200, "sha", s.sha, "approved", "")
		s.agent.Change(t, post).Want(202)
		owner.Post(t, "/api/approvals", draft).Want(200)
		s.agent.Change(t, post).Want(200, "because", "approved")
		owner.Get(t, "/api/proposals?state=pending").Want(200, "items.#", "0")
	})
	run("a draft needs the approvers that a Request would", func(t *testing.T, s *stage, owner *harness.Person) {
		s.rule(J{"verdict": "ask", "op": "post", "approvers": 2, "other_person": true})
		rehearse := func(would string) {
			s.agent.Post(t, "/api/changes?rehearse=true", s.on("post", J{"expected_sha": s.sha})).Want(200, "would", would)
		}
		for _, approver := range []*harness.Person{s.person, owner, owner} {
			approver.Post(t, "/api/approvals", J{"path": "docs/a", "sha": s.sha}).Want(200)
			rehearse("proposed")
		}
		s.org.Member(t, "editor").Post(t, "/api/approvals", J{"path": "docs/a", "sha": s.sha}).Want(200)
		rehearse("applied")
	})
	run("who issues an autopilot key", func(t *testing.T, s *stage, owner *harness.Person) {
		request := J{"agent": "Books", "scope": "write", "posting_mode": "autopilot"}
		s.person.Post(t, "/api/tokens", request).Want(403, "code", "permission")
		owner.Key(t, "Books", "write").Post(t, "/api/tokens", request).Want(403, "field", "posting_mode")
		owner.Key(t, "Books", "write", request).Post(t, "/api/tokens", request).Want(201)

		chat := oauthtest.Connect(t, owner, "Chat", "write")
		flying, allow := chat.With("X-Agent-Posting", "autopilot"), "/api/tokens/"+chat.ConnectionID
		flying.Post(t, "/api/tokens", with(request, J{"agent": "Chat"})).Want(403)
		chat.Patch(t, allow, J{"session_autopilot": true}).Want(403, "code", "person-only")
		owner.Patch(t, allow, J{"session_autopilot": true}).Want(200)
		issued := flying.Key(t, "Chat", "write", J{"posting_mode": "autopilot"})
		owner.Patch(t, allow, J{"session_autopilot": false}).Want(200)
		issued.Get(t, "/api/status").Want(200, "posting_mode", "review")

		s.set(J{"agent_posting": "review_only"})
		owner.Post(t, "/api/tokens", request).Want(403, "code", "autopilot-forbidden")
	})
	run("an agent tightens and never loosens, and is told which mode holds", func(t *testing.T, s *stage, _ *harness.Person) {
		settings := "/api/orgs/" + s.org.ID + "/settings"
		says := func(text string) {
			s.agent.Tool(t, "status", nil).Has(text)
			s.agent.RPC(t, "tools/list", J{}).Has(text)
		}
		s.role("admin")
		s.set(J{"agent_posting": "autopilot"})
		says("The posting mode is autopilot")
		s.agent.Patch(t, settings, J{"agent_posting": "review_only"}).Want(200, "agent_posting", "review_only")
		says("Autopilot is refused")
		s.agent.Patch(t, settings, J{"agent_posting": "review"}).Want(403, "because", "person-only")
	})
	run("the posting capability", func(t *testing.T, s *stage, _ *harness.Person) {
		s.setAgent(J{"posting": false})
		s.agent.Change(t, s.on("post", J{"expected_sha": s.sha})).Want(403, "because", "capability")
	})
}
