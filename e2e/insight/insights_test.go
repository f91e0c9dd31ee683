package insight

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/change"
)

func approveMany(t *testing.T, org *harness.Org, agent *harness.Agent, folder string, n int) {
	t.Helper()
	for i := range n {
		org.Owner.Approve(t, propose(t, agent, folder+"/"+strconv.Itoa(i))).Want(http.StatusOK)
	}
}

// carelessAgent has had three direct writes undone.
func carelessAgent(t *testing.T, org *harness.Org) *harness.Agent {
	t.Helper()
	agent := org.Owner.Key(t, "Careless", "write")
	for i := range 3 {
		agent.Create(t, "drafts/"+strconv.Itoa(i), "Text").Want(http.StatusOK)
	}
	org.Owner.Post(t, "/api/tokens/"+agent.ConnectionID+"/undo", nil).Want(http.StatusOK)
	settle(t, org)
	return agent
}

func TestInsights(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	const offered = "#suggestions form"
	open := func(t *testing.T, org *harness.Org, person *harness.Person) *pages.Page {
		return pages.SignIn(t, person).Get(t, "/o/"+org.ID+"/settings/insights").Want(http.StatusOK)
	}

	t.Run("a narrow rule is offered only where reviewers never objected", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := org.Owner.Key(t, "Writer", "write", J{"write_mode": "ask_first"})
		approveMany(t, org, agent, "meetings", 10)
		approveMany(t, org, agent, "few", 9)
		approveMany(t, org, agent, "mixed", 10)
		reject(t, org, propose(t, agent, "mixed/inside/bad"))
		approveMany(t, org, agent, "m*", 10)

		editor := org.Member(t, change.Editor)
		open(t, org, editor).Count(offered, 0)
		page := open(t, org, org.Owner).Count(offered, 1).
			Want(http.StatusOK, "Writer may create records in meetings without asking.", "10 of 40 Requests would have applied directly").
			Count(".replay-examples a", 10)
		payload := page.Find("[name=payload]").AttrOr("value", "")
		pages.SignIn(t, editor).Post(t, page.URL.Path+"/apply", url.Values{"op": {"set_rule"}, "payload": {payload}}).Want(http.StatusForbidden)
		propose(t, agent, "meetings/before")
		page.Submit("Apply this suggestion", nil).Want(http.StatusOK, "No suggestions yet")
		agent.Create(t, "meetings/after", "Text").Want(http.StatusOK, "because", "allow-rule")
		propose(t, agent, "mixed/after")
	})

	t.Run("for an action, the rule names it", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := org.Owner.Key(t, "App", "write", J{"write_mode": "ask_first"})
		org.Owner.Do(t, http.MethodPut, "/api/actions/label", J{"effect": "edit"}).Want(http.StatusOK)
		for n := range 10 {
			asked := agent.Change(t, J{"op": "action", "action": "label", "payload": J{"n": n}}).Want(http.StatusAccepted)
			org.Owner.Approve(t, asked.Text("proposal_id")).Want(http.StatusOK)
		}
		open(t, org, org.Owner).Want(http.StatusOK, "App may carry out actions named label without asking.").Submit("Apply this suggestion", nil).
			Submit("See what would happen", pages.Fields{"op": "action", "path": "label"}).Want(http.StatusOK, "It would be Applied", "allow-rule")
	})

	t.Run("a mode is offered in place of many rules", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := org.Owner.Key(t, "Writer", "write", J{"write_mode": "ask_first"})
		for _, folder := range []string{"a", "b", "c", "d"} {
			approveMany(t, org, agent, folder, 10)
		}
		open(t, org, org.Owner).Count(offered, 1).Want(http.StatusOK, "Set the write mode of Writer to Creates only.", "25 of 40 Requests would have applied directly")
	})

	t.Run("writes that keep being undone suggest tightening", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := carelessAgent(t, org)
		open(t, org, org.Owner).Want(http.StatusOK, "Set the write mode of Careless to Ask first.", "3 of 3 applied changes would have waited in Review").
			Submit("Apply this suggestion", nil).Count(offered, 0)
		agent.Create(t, "drafts/next", "Text").Want(http.StatusAccepted, "because", "ask-first")
	})

	t.Run("an agent that the lists have no room for is chosen from its page", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		oldest := org.Owner.Key(t, "Zed", "write")
		for n := range 100 {
			org.Owner.Key(t, fmt.Sprint("Agent ", n), "read")
		}
		open(t, org, org.Owner).Want(http.StatusOK, "These are the newest.").Lacks(oldest.ConnectionID)
		its := pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/agents/"+oldest.ID)
		its.Follow("What would happen?").Count("[name=connection_id] option", 1).
			Submit("See what would happen", pages.Fields{"op": "create", "path": "notes/new"}).
			Want(http.StatusOK, "It would be Applied").Count("[name=connection_id] option", 1)
		its.Follow("Add a channel").Count(`[name=agent_id] [selected][value="`+oldest.ID+`"]`, 1)
	})

	t.Run("What would happen gives the gate's decision and keeps nothing", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		editor := org.Member(t, change.Editor)
		agent, editors := org.Owner.Key(t, "Writer", "write"), editor.Key(t, "Helper", "write")
		org.Administer(t, "set_rule", J{"verdict": "ask", "path": "invoices", "when": "after.fields.total > 1000"})
		org.Owner.Create(t, "notes/plan", "Text").Want(http.StatusOK)
		org.Owner.Change(t, J{"op": "create", "path": "notes/secret", "body": "Text", "visibility": "restricted"}).Want(http.StatusOK)
		events := server.Count(t, `SELECT count(*) FROM events WHERE org_id = $1`, org.ID)
		page := open(t, org, org.Owner)
		for _, c := range []struct {
			fields pages.Fields
			status int
			want   []string
		}{
			{pages.Fields{"op": "create", "path": "notes/new"}, 200, []string{"It would be Applied", "write-mode"}},
			{pages.Fields{"op": "create", "path": "notes/plan", "external": "on"}, 200, []string{"It would be Proposed", "taken-address", "untrusted-origin"}},
			{pages.Fields{"op": "update", "path": "notes/plan"}, 200, []string{"It would be Applied"}},
			{pages.Fields{"op": "update", "path": "notes/plan", "current": pages.Untick}, 200, []string{"stale-edit"}},
			{pages.Fields{"op": "create", "path": "invoices/1", "fields": `{"total": 900}`}, 200, []string{"It would be Applied"}},
			{pages.Fields{"op": "create", "path": "invoices/1", "fields": `{"total": 1200}`}, 200, []string{"ask-rule", "when after.fields.total > 1000"}},
			{pages.Fields{"op": "post", "path": "notes/plan"}, 200, []string{"approval-required"}},
			{pages.Fields{"op": "post", "path": "notes/new"}, 200, []string{"approval-required"}},
			{pages.Fields{"op": "delete", "path": "notes/plan"}, 200, []string{"always-asks"}},
			{pages.Fields{"op": "move", "path": "notes/plan", "to": "old/plan"}, 200, []string{"always-asks"}},
			{pages.Fields{"op": "set_status", "path": "notes/plan"}, 200, []string{"always-asks"}},
			{pages.Fields{"op": "set_visibility", "path": "notes/plan"}, 200, []string{"above-open"}},
			{pages.Fields{"op": "create", "path": "a", "fields": "{"}, 422, []string{"Fields is not valid JSON"}},
			{pages.Fields{"op": "call", "path": "a", "fields": "{"}, 422, []string{"Fields is not valid JSON"}},
			{pages.Fields{"op": "delete", "path": "notes/none"}, 404, []string{"There is no such record.", "What would happen?"}},
		} {
			c.fields["connection_id"] = agent.ConnectionID
			page.Submit("See what would happen", c.fields).Want(c.status, c.want...)
		}
		theirs := open(t, org, editor).Lacks(agent.ConnectionID)
		theirs.Submit("See what would happen", pages.Fields{"connection_id": editors.ConnectionID, "op": "delete", "path": "notes/secret"}).Want(http.StatusNotFound, "There is no such record.")
		pages.SignIn(t, editor).Post(t, page.URL.Path, url.Values{"connection_id": {agent.ConnectionID}, "op": {"create"}, "path": {"a"}}).Want(http.StatusUnprocessableEntity)
		if after := server.Count(t, `SELECT count(*) FROM events WHERE org_id = $1`, org.ID); after != events {
			t.Errorf("the form left %d events", after-events)
		}
	})
}
