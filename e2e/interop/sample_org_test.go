//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
	"countersign/internal/change"
)

const launchPlan = "---\nowner: sales\n---\n# Launch plan\n\nWe ship to **Globex** in March. See the [offer](https://example.com/offer).\n\n" +
	"#### Steps\n\n- [x] Draft the offer\n- [ ] Book the café\n\n##\n\n## Who does what\n\n|  | Task | Hours |\n| --- | --- | --: |\n| Sales | `offer.pdf` | 4 |\n| Support | Answers | 12 |\n\n" +
	"> Nothing goes out on a Friday.\n\n```sh\nmake release VERSION=2027.03 CHANNEL=stable NOTES=notes/launch-plan-for-the-spring-release.md\n```\n\n![](https://example.com/chart.png) [](https://example.com/empty)\n"

const returnsPolicy = "# Returns\n\nWe want every bag to be one you would buy again.\n\n## Coffee\n\nSend an unopened bag back within 14 days.\n\n" +
	"## Equipment\n\nGrinders carry their maker's warranty.\nWe handle the claim for you.\n\n## Wholesale\n\nOrders follow each contract.\nRefunds take five days.\n"

// sampleOrg has something of every kind that a page can show.
type sampleOrg struct {
	*harness.Org
	viewer   *harness.Person
	writer   *harness.Agent
	requests map[string]string // ids, by what each shows
}

func invoiceChange(op, path string) harness.J {
	return harness.J{"op": op, "path": path, "kind": "invoice", "fields": harness.J{
		"customer": "Harbour Street Cafe", "currency": "EUR", "total": 1176, "lines": []harness.J{
			{"description": "House blend, kg", "quantity": 48, "unit_price": 18.5}, {"description": "Single origin, kg", "quantity": 12, "unit_price": 24},
		},
	}}
}

func newSampleOrg(t *testing.T, server *harness.Server) *sampleOrg {
	t.Helper()
	o := &sampleOrg{Org: server.NewOrg(t, "on"), requests: map[string]string{}}
	o.viewer, o.writer = o.Member(t, change.Viewer), o.Owner.Key(t, "Handbook writer", "write")
	o.viewer.Key(t, "Research", "read")
	triage := o.Owner.Key(t, "Support triage", "propose", harness.J{"untrusted": true})
	o.addSettings(t, triage)
	o.addRecords(t)
	o.addRequests(t, triage)
	o.Owner.Get(t, "/api/audit/checkpoint").Want(http.StatusOK)
	return o
}

func (o *sampleOrg) addSettings(t *testing.T, triage *harness.Agent) {
	t.Helper()
	o.Administer(t, "set_rule", harness.J{"verdict": "ask", "kind": "invoice", "when": "after.fields.total > 1000", "approvers": 2})
	o.Administer(t, "set_rule", harness.J{"verdict": "never", "path": "legal/contracts"})
	o.Administer(t, "set_rule", harness.J{"verdict": "allow", "agent_id": o.writer.ID, "op": "update", "path": "notes", "ends_at": "2999-01-01T00:00:00Z"})
	o.Administer(t, "set_folder", harness.J{"path": "policies", "capability": "propose"})
	o.Administer(t, "set_folder", harness.J{"path": "finance/payroll", "capability": "never"})
	o.Administer(t, "define_kind", harness.J{"name": "ticket", "schema": harness.J{"properties": harness.J{"title": harness.J{"type": "string"}}}})
	o.Owner.Do(t, http.MethodPut, "/api/actions/refund", harness.J{"effect": "final"}).Want(http.StatusOK)
	upstreamtest.Front(t, o.Owner, harness.J{"name": "mail", "url": upstreamtest.Start(t, upstreamtest.Options{}).URL}, triage)
	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	o.Owner.Post(t, "/api/channels", harness.J{"kind": "slack", "name": "#approvals", "url": broken.URL}).Want(http.StatusCreated)
	o.Owner.Post(t, "/api/invitations", harness.J{"role": "editor"}).Want(http.StatusCreated)
}

func (o *sampleOrg) addRecords(t *testing.T) {
	t.Helper()
	sha := o.Owner.Create(t, "Launch plan", launchPlan).Want(http.StatusOK).Text("sha")
	o.writer.Update(t, "Launch plan", sha, strings.Replace(launchPlan, "March", "April", 1)).Want(http.StatusOK)
	o.writer.Create(t, "handbook/cleaning", "# Cleaning\n\nEmpty the chaff collector after **every** session.\n").Want(http.StatusOK)
	for _, path := range []string{"policies/returns", "handbook/returns", "notes/old-prices", "notes/suppliers"} {
		o.Owner.Create(t, path, returnsPolicy).Want(http.StatusOK)
	}
	o.Owner.Change(t, invoiceChange("post", "invoices/2027-013")).Want(http.StatusOK)
	o.writer.Create(t, "legal/contracts/globex", "Signed.").Want(http.StatusForbidden)
}

func (o *sampleOrg) addRequests(t *testing.T, triage *harness.Agent) {
	t.Helper()
	propose := func(name string, agent *harness.Agent, asked harness.J) {
		t.Helper()
		o.requests[name] = agent.With("X-Agent-Session", "month end").Change(t, asked).Want(http.StatusAccepted).Text("proposal_id")
	}
	returns, edited := o.Owner.Read(t, "policies/returns").Text("sha"), strings.Replace(returnsPolicy, "14 days", "30\u200b days", 1)
	propose("update", o.writer, harness.J{"op": "update", "path": "policies/returns", "expected_sha": returns, "body": edited, "note": "The checkout page already promises 30 days."})
	stale := o.Owner.Read(t, "handbook/returns").Text("sha")
	o.Owner.Update(t, "handbook/returns", stale, strings.Replace(returnsPolicy, "14 days", "21 days", 1)).Want(http.StatusOK)
	propose("conflict", o.writer, harness.J{"op": "update", "path": "handbook/returns", "expected_sha": stale, "body": edited})
	for _, name := range []string{"approved", "rejected"} {
		propose(name, triage, harness.J{"op": "create", "path": "support/" + name, "body": "# Late deliveries\n\nSend a fresh bag.\n"})
	}
	o.Owner.Approve(t, o.requests["approved"]).Want(http.StatusOK)
	o.Owner.Post(t, "/api/proposals/"+o.requests["rejected"]+"/reject", harness.J{"note": "Hand those tickets over instead."}).Want(http.StatusOK)

	asked := map[change.Op]harness.J{
		change.OpCreate:        {"path": "plans/spring", "body": launchPlan, "note": "As agreed on Monday."},
		change.OpSplice:        {"path": "notes/suppliers", "splices": []harness.J{{"action": "insert_after", "text": "Checked in January."}}},
		change.OpMove:          {"path": "notes/suppliers", "to": "wholesale/suppliers"},
		change.OpSetStatus:     {"path": "notes/suppliers", "status": "archived"},
		change.OpDelete:        {"path": "notes/old-prices"},
		change.OpPurge:         {"path": "notes/old-prices"},
		change.OpMerge:         {"path": "notes/old-prices", "to": "notes/suppliers"},
		change.OpSetVisibility: {"path": "notes/suppliers", "visibility": "restricted"},
		change.OpSetKind:       {"path": "notes/suppliers", "kind": "ticket"},
		change.OpPost:          invoiceChange("post", "invoices/2027-014"),
		change.OpCancel:        {"path": "invoices/2027-013", "reason": "Sent twice."},
		change.OpDefineKind:    {"payload": harness.J{"name": "contract", "schema": harness.J{"required": []string{"party"}}}},
		change.OpSetSetting:    {"payload": harness.J{"session_budget": 100}},
		change.OpSetMember:     {"payload": harness.J{"account_id": o.viewer.ID, "role": "editor"}},
		change.OpSetAgent:      {"payload": harness.J{"agent_id": o.writer.ID, "write_mode": "ask_first"}},
		change.OpSetRule:       {"payload": harness.J{"verdict": "ask", "path": "wholesale"}},
		change.OpSetFolder:     {"payload": harness.J{"path": "wholesale", "capability": "read"}},
		change.OpAsk:           {"body": "### Tidy the support folder\n\n1. Merge the notes about subscriptions.\n2. Archive old answers.\n"},
		change.OpCall:          {"action": "mail_send", "payload": harness.J{"text": "Your order has shipped."}},
		change.OpAction:        {"action": "refund", "payload": harness.J{"order": "A-17", "amount": 18.5}, "before": "Paid\n", "after": "Refunded\n"},
	}
	for _, op := range change.AgentOps {
		if o.requests[string(op)] == "" {
			asked[op]["op"] = op
			propose(string(op), triage, asked[op])
		}
	}
}
