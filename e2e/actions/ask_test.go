package actions

import (
	"net/http"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

func TestAsking(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	t.Run("the registered effect decides, or a stricter one", func(t *testing.T) {
		b := newBilling(t, s)
		for _, effect := range []string{"create", "edit", "final", "destructive"} {
			b.register(t, "Does-"+effect, effect)
		}
		cautious := b.Owner.Key(t, "Cautious", "write", J{"write_mode": "creates_only"})
		autopilot := b.Owner.Key(t, "Autopilot", "write", J{"posting_mode": "autopilot"})
		for _, c := range []struct {
			by                    *harness.Agent
			name, effect, because string
			status                int
		}{
			{b.app, "does-create", "", "write-mode", 200},
			{b.app, " DOES-EDIT ", " Edit", "write-mode", 200},
			{b.app, "does-final", "", "approval-required", 202},
			{b.app, "does-destructive", "", "always-asks", 202},
			{b.app, "does-edit", "final", "approval-required", 202},
			{b.app, "does-create", "destructive", "always-asks", 202},
			{b.app, "unregistered", "", "always-asks", 202},
			{b.app, "unregistered", "create", "always-asks", 202},
			{b.app, "does-final", "edit", "", 422},
			{b.app, "does-destructive", "final", "", 422},
			{cautious, "does-create", "", "write-mode", 200},
			{cautious, "does-edit", "", "creates-only", 202},
			{autopilot, "does-final", "", "write-mode", 200},
		} {
			c.by.Change(t, J{"op": "action", "action": c.name, "effect": c.effect}).Want(c.status, "because", c.because)
		}
		b.Owner.Do(t, http.MethodDelete, "/api/actions/DOES-EDIT", nil).Want(http.StatusOK, "items.#", "3")
		b.app.Change(t, J{"op": "action", "action": "does-edit"}).Want(http.StatusAccepted, "because", "always-asks")
		b.Owner.Patch(t, "/api/orgs/"+b.ID+"/agent-writes", J{"mode": "off"}).Want(http.StatusOK)
		b.app.Change(t, J{"op": "action", "action": "does-create"}).Want(http.StatusAccepted, "because", "agent-writes-off")
	})

	t.Run("naming an effect neither escapes a rule nor earns one", func(t *testing.T) {
		b := newBilling(t, s)
		b.register(t, "refund", "edit")
		b.register(t, "note", "create")
		held := b.Owner.Key(t, "Held", "write", J{"write_mode": "ask_first"})
		for _, rule := range []J{
			{"verdict": "never", "tool": "Refund", "effect": "edit", "when": "args.cents > 5000"},
			{"verdict": "allow", "agent_id": held.ID, "effect": "edit"},
		} {
			b.Owner.Post(t, "/api/rules", rule).Want(http.StatusCreated)
		}
		held.Change(t, J{"op": "action", "action": "refund", "payload": J{"cents": 1}}).Want(http.StatusOK, "because", "allow-rule")
		held.Change(t, J{"op": "action", "action": "REFUND", "effect": "final", "payload": J{"cents": 5001}}).Want(http.StatusForbidden, "because", "never-rule")
		held.Change(t, J{"op": "action", "action": "note", "effect": "edit"}).Want(http.StatusAccepted, "because", "ask-first")
	})

	t.Run("only an owner or admin registers", func(t *testing.T) {
		b := newBilling(t, s)
		b.app.Do(t, http.MethodPut, "/api/actions/refund", J{"effect": "create"}).Want(http.StatusForbidden, "because", "person-only")
		b.Member(t, change.Editor).Do(t, http.MethodPut, "/api/actions/refund", J{"effect": "create"}).Want(http.StatusForbidden)
		b.Owner.Do(t, http.MethodPut, "/api/actions/refund", J{}).Want(http.StatusUnprocessableEntity, "field", "effect")
		b.register(t, "billing/Refund", "edit")
		b.register(t, "billing/refund", "final")
		b.app.Get(t, "/api/actions").Want(http.StatusOK, "items.#", "1", "items.0.name", "billing/Refund", "items.0.effect", "final")
		b.Owner.Get(t, "/api/audit").Want(http.StatusOK, "items.0.action", "action_effect_changed", "items.0.detail.before", "edit")
		newBilling(t, s).app.Get(t, "/api/actions").Want(http.StatusOK, "items.#", "0")
	})

	t.Run("the reviewer sees it all, and the trail none of it", func(t *testing.T) {
		b := newBilling(t, s)
		proposal := b.app.Change(t, J{"op": "action", "action": "deploy", "payload": J{"to": "far-host"}, "before": "v: one", "after": "v: two"}).Text("proposal_id")
		b.Owner.Get(t, "/api/proposals/"+proposal).Want(http.StatusOK, "summary", "carry out deploy",
			"preview.sections.0.rows.0.after", "far-host", "preview.sections.1.text.before", "v: one", "preview.sections.1.text.after", "v: two")
		digest := b.Owner.Digest(t, proposal)
		b.register(t, "deploy", "destructive")
		b.Owner.Post(t, "/api/proposals/"+proposal+"/approve", J{"digest": digest}).Want(http.StatusConflict, "code", "stale-digest")
		b.Owner.Approve(t, proposal).Want(http.StatusOK)
		b.Owner.Get(t, "/api/audit").Has("deploy").Lacks("far-host", "v: one")
	})

	t.Run("bad input names its field and creates nothing", func(t *testing.T) {
		b := newBilling(t, s)
		for _, c := range []struct {
			field string
			value any
			code  int
		}{
			{"action", " ", 422}, {"action", "a\r\nb", 422}, {"action", strings.Repeat("a", 101), 422}, {"effect", "gentle", 422},
			{"payload", []int{1}, 422}, {"path", "notes/a", 422}, {"before", "a\x00", 422}, {"after", strings.Repeat("a", 1<<20+1), 413},
		} {
			asked := J{"op": "action", "action": "refund"}
			asked[c.field] = c.value
			b.app.Change(t, asked).Want(c.code, "field", c.field)
		}
		b.Owner.Get(t, "/api/proposals").Want(http.StatusOK, "items.#", "0")
	})
}
