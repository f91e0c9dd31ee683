package insight

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

const samplePolicy = `settings:
  agent_writes: on
  session_budget: none
folders:
  Finance: propose
  "null": never
  Büro/2027: read
agents:
  - name: Writer
    write_mode: creates_only
    posting: false
    session_budget: 5
rules:
  - verdict: ask
    path: "**/invoices"
    when: |
      after.fields.total > 1000 &&
        after.kind == "invoice"
    approvers: 2
    other_person: true
  - verdict: allow
    agent: Writer
    op: update
    path: notes
    ends_at: 2999-01-31T09:00:00Z
`

func TestPolicyFile(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	newOrg := func(t *testing.T) (*harness.Org, *harness.Agent) {
		org := server.NewOrg(t, "off")
		return org, org.Owner.Key(t, "Writer", "propose")
	}

	t.Run("a file applies whole, and its export changes nothing", func(t *testing.T) {
		org, agent := newOrg(t)
		org.Administer(t, "set_rule", J{"verdict": "never", "path": "old"})
		org.Administer(t, "set_folder", J{"path": "old", "capability": "none"})
		printed := run(t, org, "policy", "apply", harness.TempFile(t, "policy.yaml", samplePolicy))
		for _, want := range []string{"Remove rule: Agents may never change anything in old.", "Clear folder old", "write_mode from default to creates_only", "Applied."} {
			if !strings.Contains(printed, want) {
				t.Errorf("apply did not say %q:\n%s", want, printed)
			}
		}
		agent.Get(t, "/api/status").Want(http.StatusOK, "agent_writes", "on", "write_mode", "creates_only", "budget_left", "5")
		agent.Create(t, "NULL/x", "Text").Want(http.StatusForbidden, "because", "capability")
		agent.Create(t, "old/x", "Text").Want(http.StatusAccepted)
		org.Owner.Get(t, "/api/audit?action=policy_file_applied").Want(http.StatusOK, "items.0.detail.changes", "9")
		org.Owner.Get(t, "/api/audit?action=org_agent_writes_changed").Want(http.StatusOK, "items.0.detail.after", "on")
		org.Owner.Get(t, "/api/audit?action=agent_changed").Want(http.StatusOK, "items.0.detail.target", "Writer")

		rules := org.Owner.Get(t, "/api/rules").Want(http.StatusOK, "items.#", "2").Body
		exported := run(t, org, "policy", "export")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(exported, "\n", "\r\n"))
		ending := func(when string) string { return strings.Replace(samplePolicy, "2999-01-31T09:00:00Z", when, 1) }
		for _, file := range []string{
			exported, samplePolicy, utf16, "\ufeff" + exported, "settings: {Agent_Writes: ' ON '}", "---\n" + samplePolicy + "---\n",
			ending("2999-01-31 09:00:00+00:00"), ending("2999-01-31T10:00:00+0100"), ending("2999-01-31t09:00z"),
		} {
			if printed := run(t, org, "policy", "apply", harness.TempFile(t, "policy.yaml", file)); !strings.HasPrefix(printed, "No changes") {
				t.Errorf("applying %q said %q", file, printed)
			}
		}
		org.Owner.Get(t, "/api/rules").Has(string(rules))
	})

	t.Run("names that mean something in YAML survive the round trip", func(t *testing.T) {
		org, _ := newOrg(t)
		for _, name := range []string{"~", "<<", "!tag", "&a", "# c", "a: b", "- x", "2027", "1e3", "true", "'q", `"q`, "“q”", "%x", "? y", "日本語 ✅", strings.Repeat("long ", 19) + "x"} {
			agent := org.Owner.Key(t, name, "read")
			org.Administer(t, "set_folder", J{"path": name, "capability": "read"})
			org.Administer(t, "set_rule", J{"verdict": "ask", "agent_id": agent.ID, "path": name, "when": "after.body == '# a:\tb \u2028' // \n  && true"})
		}
		diff(t, org.Owner, exportPolicy(t, org)).Want(http.StatusOK, "changes.#", "0")
	})

	t.Run("a mistake is reported with its line, and changes nothing", func(t *testing.T) {
		org, _ := newOrg(t)
		org.Member(t, change.Editor).Key(t, "Twin", "read")
		org.Owner.Key(t, "Twin", "read")
		before := exportPolicy(t, org)
		for _, c := range [][3]string{
			{"agent_writes: on", "agent_writes: maybe", "line 2: agent_writes must be one of: off, on."},
			{"session_budget: none", "sesion_budget: 3", `line 3: "sesion_budget" is not a part of settings`},
			{"session_budget: none", "agent_writes: off", "line 3: agent_writes is already given on line 2."},
			{"session_budget: none", "session_budget: 1,000", "line 3: session_budget must be a whole number"},
			{"session_budget: none", "session_budget: -1", "line 3: session_budget must be a whole number from 0"},
			{"Finance: propose", "fin*: propose", "line 5: path names one folder"},
			{`"null": never`, "finance/: never", "line 6: the folder finance is already set on line 5."},
			{"name: Writer", "name: Nobody", "line 9: the org has no agent named Nobody."},
			{"name: Writer", "name: Twin", "line 9: more than one person has an agent named Twin."},
			{"    posting: false", "\tposting: false", "this is not valid YAML"},
			{`"**/invoices"`, "*invoices", "line 15: this is not valid YAML: unknown anchor"},
			{`"**/invoices"`, "**/invoices", "line 15: this is not valid YAML"},
			{"> 1000 &&", "> > 1000 &&", "line 16: when is not a usable condition"},
			{"approvers: 2", "approvers: 9", "line 19: approvers must be from 1 to 5."},
			{"agent: Writer", "agent: Nobody", "line 22: the org has no agent named Nobody."},
			{"path: notes", "path:", "line 24: path has no value."},
			{"path: notes", "path: “notes”", "line 24: path starts with a curly quotation mark."},
			{"T09:00:00Z", "", "line 25: ends_at must be a time with its zone"},
			{"path: notes", "path: !notes x", "line 24: path must be one value."},
			{"path: notes", "path: \x01", "line 24: this is not UTF-8 text."},
			{"2999-01", "2001-01", "line 21: this rule's ends_at has already passed."},
			{"rules:", "---\nrules:", "line 13: a second document"},
			{samplePolicy, "settings: {agent_writes: on}\nrules:", "line 2: rules must be a list"},
			{samplePolicy, "", "line 1: the file is empty."},
		} {
			file := strings.Replace(samplePolicy, c[0], c[1], 1)
			for _, answer := range []*harness.Response{apply(t, org, file), org.Owner.Change(t, J{"op": "set_policy", "body": file})} {
				if answer.Status != http.StatusUnprocessableEntity || !strings.Contains(answer.Text("detail"), c[2]) {
					t.Errorf("with %q: %d %s, want %q", c[1], answer.Status, answer.Text("detail"), c[2])
				}
			}
		}
		out := harness.Run(t, org.Owner.Env(), "policy", "apply", harness.TempFile(t, "policy.yaml", "folders:\n  B\xfcro: read\n"))
		if out.Exit == 0 || !strings.Contains(out.Stderr, "policy.yaml: line 2: this is not UTF-8") {
			t.Errorf("a file in Latin-1: %+v", out)
		}
		if after := exportPolicy(t, org); after != before {
			t.Errorf("the policy became:\n%s", after)
		}
	})

	t.Run("a failure in the last write undoes the first", func(t *testing.T) {
		org, _ := newOrg(t)
		before := exportPolicy(t, org)
		server.MayLogErrors = true
		server.Exec(t, `ALTER TABLE rules ADD CHECK (path <> 'breaks')`)
		apply(t, org, strings.Replace(samplePolicy, "path: notes", "path: breaks", 1)).Want(http.StatusInternalServerError)
		if after := exportPolicy(t, org); after != before {
			t.Errorf("the policy became:\n%s", after)
		}
	})

	t.Run("only an owner or admin applies one", func(t *testing.T) {
		org, agent := newOrg(t)
		org.Member(t, change.Editor).Do(t, http.MethodPut, "/api/policy", J{"yaml": samplePolicy}).Want(http.StatusForbidden, "because", "permission")
		agent.Change(t, J{"op": "set_policy", "body": samplePolicy}).Want(http.StatusForbidden, "because", "person-only")
		agent.Get(t, "/api/policy").Want(http.StatusForbidden)
		agent.Get(t, "/api/status").Want(http.StatusOK, "agent_writes", "off")
	})
}
