package insight

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/internal/change"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomPolicy is a file for the agents that connectThree makes.
func randomPolicy(r *rand.Rand, conditions bool) string {
	var file strings.Builder
	fmt.Fprintf(&file, "settings: {agent_writes: %s, agent_posting: %s, default_write_mode: %s, session_budget: %s, daily_limit: %s}\n",
		pick(r, "on", "on", "on", "on", "off"), pick(r, "review", "autopilot", "review_only"), pick(r, "normal", "normal", "creates_only", "ask_first"),
		pick(r, "none", "3", "25"), pick(r, "none", "none", "6"))
	fmt.Fprintf(&file, "folders: {b: %s, b/deep: %s}\nagents:\n", pick(r, "write", "propose", "read", "never"), pick(r, "write", "propose", "none"))
	for _, name := range []string{"One", "Two", "Three"} {
		fmt.Fprintf(&file, "- {name: %s, write_mode: %s, posting: %t, session_budget: %s}\n",
			name, pick(r, "default", "default", "normal", "creates_only", "ask_first"), r.IntN(4) > 0, pick(r, "default", "default", "5"))
	}
	file.WriteString("rules:\n")
	for i, verdict := range []string{"allow", "allow", "ask", "never"} {
		when := ""
		if conditions {
			when = pick(r, "", ", when: after.fields.total > 50")
		}
		fmt.Fprintf(&file, "- {verdict: %s, path: %s, op: %s%s%s}\n", verdict, []string{"a", "b", pick(r, "a", "c"), "c"}[i],
			pick(r, "create", "update", "post"), pick(r, "", ", agent: One"), when)
	}
	return file.String()
}

func connectThree(t *testing.T, org *harness.Org) []*harness.Agent {
	t.Helper()
	return []*harness.Agent{
		org.Owner.Key(t, "One", "write"), org.Owner.Key(t, "One", "propose"), org.Owner.Key(t, "Two", "write", J{"posting_mode": "autopilot"}),
		org.Owner.Key(t, "Two", "write"), org.Owner.Key(t, "Three", "write"), org.Owner.Key(t, "Three", "write", J{"untrusted": true}),
	}
}

func randomChange(t *testing.T, r *rand.Rand, org *harness.Org, n int) J {
	t.Helper()
	path := func() string { return pick(r, "a/", "b/", "b/deep/", "c/") + strconv.Itoa(r.IntN(5)) }
	c := J{"op": pick(r, "create", "create", "update", "update", "update", "post", "delete", "move", "set_setting", "action"), "path": path()}
	switch sha := org.Owner.Read(t, fmt.Sprint(c["path"])).Text("sha"); c["op"] {
	case "create", "update":
		c["body"], c["fields"] = "Text "+strconv.Itoa(n), J{"total": r.IntN(100)}
		if c["op"] == "update" && r.IntN(4) > 0 {
			c["expected_sha"] = sha
		}
		if c["op"] == "create" && r.IntN(2) > 0 {
			c["path"] = path() + "-" + strconv.Itoa(n)
		}
	case "post":
		c["expected_sha"] = sha
	case "move":
		c["to"] = path() + "-moved"
	case "action":
		c = J{"op": "action", "action": pick(r, "refund", "unregistered"), "payload": J{"n": n}}
	case "set_setting":
		c = J{"op": "set_setting", "payload": J{"pending_limit": 100 + n}}
	}
	return c
}

func TestReplay(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)

	t.Run("the unchanged policy reproduces every outcome of a random history", func(t *testing.T) { reproduceRandomHistories(t, server) })

	t.Run("it foretells what the gate then does", func(t *testing.T) { foretellRandomPolicies(t, server) })

	t.Run("a Request counts once, and rejections are named", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		writer, proposer := org.Owner.Key(t, "Writer", "write"), org.Owner.Key(t, "Proposer", "propose")
		org.Set(t, J{"agent_writes": "off"})
		org.Owner.Approve(t, propose(t, writer, "notes/approved")).Want(http.StatusOK)
		reject(t, org, propose(t, writer, "notes/rejected"))
		propose(t, writer, "notes/twice")
		propose(t, writer, "notes/twice")
		propose(t, proposer, "notes/scope")
		writer.Change(t, J{"op": "delete", "path": "notes/approved"}).Want(http.StatusAccepted)

		printed := run(t, org, "policy", "diff", harness.TempFile(t, "policy.yaml", "settings: {agent_writes: on}"))
		for _, want := range []string{
			"agent_writes from off to on", "3 of 5 Requests would have applied directly, including 1 that a reviewer rejected.",
			"1 of 5 Requests would have applied directly if Read and propose connections were also raised to write.", "What replay cannot know",
		} {
			if !strings.Contains(printed, want) {
				t.Errorf("the diff lacks %q:\n%s", want, printed)
			}
		}
		org.Owner.Get(t, "/api/orgs/"+org.ID+"/agent-writes").Want(http.StatusOK, "mode", "off")
	})

	t.Run("it says what depends on a new condition, and what the policy has changed since", func(t *testing.T) {
		org := server.NewOrg(t, "on")
		agent := org.Owner.Key(t, "Writer", "write")
		agent.Create(t, "invoices/1", "Text").Want(http.StatusOK)
		agent.Create(t, "notes/1", "Text").Want(http.StatusOK)
		diff(t, org.Owner, "rules: [{verdict: ask, path: invoices, when: after.fields.total > 1000}]").Want(http.StatusOK,
			"replay.shifts.#", "1", "replay.shifts.0.if", "condition", "replay.shifts.0.count", "1", "replay.shifts.0.to", "")
		org.Administer(t, "set_rule", J{"verdict": "ask", "path": "invoices", "when": "after.fields.total > 1000"})
		diff(t, org.Owner, "rules: []").Want(http.StatusOK, "replay.shifts.0.if", "condition", "replay.shifts.0.count", "1")
		apply(t, org, "rules: []").Want(http.StatusOK)
		org.Set(t, J{"default_write_mode": "ask_first"})
		diff(t, org.Owner, "rules: [{verdict: allow, path: notes}]").Want(http.StatusOK,
			"replay.drifted", "2", "replay.shifts.0.to", "applied", "replay.shifts.0.count", "1", "replay.shifts.0.of", "2")
	})

	t.Run("it holds to the read check", func(t *testing.T) {
		org := server.NewOrg(t, "off")
		agent := org.Owner.Key(t, "Writer", "propose")
		propose(t, agent, "notes/open")
		agent.Change(t, J{"op": "create", "path": "notes/secret", "body": "Text", "visibility": "restricted"}).Want(http.StatusAccepted)
		const file = "rules: [{verdict: never, path: notes}]"
		diff(t, org.Owner, file).Want(http.StatusOK, "replay.changes", "2", "replay.shifts.0.examples.#", "2")
		diff(t, org.Member(t, change.Editor), file).Want(http.StatusOK, "replay.changes", "1", "replay.shifts.0.examples.#", "1")
		agent.Post(t, "/api/policy/diff", J{"yaml": file}).Want(http.StatusForbidden)
	})
}

func reproduceRandomHistories(t *testing.T, server *harness.Server) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 8))
		org := server.NewOrg(t, "on")
		agents := connectThree(t, org)
		apply(t, org, randomPolicy(r, true)).Want(http.StatusOK)
		org.Owner.Do(t, http.MethodPut, "/api/actions/refund", J{"effect": pick(r, "create", "edit", "final")}).Want(http.StatusOK)
		for i := range 12 {
			org.Owner.Create(t, []string{"a/", "b/", "b/deep/", "c/"}[i%4]+strconv.Itoa(i/4), "First").Want(http.StatusOK)
		}
		asked, requests := 0, map[string]bool{}
		for n := range 120 {
			agent := pick(r, agents...)
			answer := agent.Change(t, randomChange(t, r, org, n))
			proposal := answer.Text("proposal_id")
			if answer.Text("because") != "" && !requests[proposal] {
				asked++
			}
			switch luck := r.IntN(12); {
			case luck == 0:
				org.Owner.Post(t, "/api/tokens/"+agent.ConnectionID+"/reset-budget", nil)
			case proposal != "" && luck < 4:
				org.Owner.Approve(t, proposal)
			case proposal != "" && luck < 6:
				reject(t, org, proposal)
			}
			requests[proposal] = proposal != ""
		}
		diff(t, org.Owner, exportPolicy(t, org)).Want(http.StatusOK,
			"changes.#", "0", "replay.changes", strconv.Itoa(asked), "replay.drifted", "0", "replay.shifts.#", "0")
	}
	if codes := server.Count(t, `SELECT count(DISTINCT because) FROM events WHERE agent_id IS NOT NULL`); codes < 18 {
		t.Errorf("the histories met only %d codes", codes)
	}
}

func foretellRandomPolicies(t *testing.T, server *harness.Server) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 9))
		policies := []string{randomPolicy(r, false), randomPolicy(r, false)}
		orgs, outcomes := make([]*harness.Org, 2), make([][]string, 2)
		for i := range orgs {
			orgs[i] = server.NewOrg(t, "on")
			agents, script := connectThree(t, orgs[i]), rand.New(rand.NewPCG(seed, 10))
			apply(t, orgs[i], policies[i]).Want(http.StatusOK)
			for n := range 50 {
				c := J{"op": pick(script, "create", "create", "post"), "path": pick(script, "a/", "b/", "b/deep/", "c/") + strconv.Itoa(n), "body": "Text"}
				outcomes[i] = append(outcomes[i], map[int]string{200: "applied", 202: "proposed", 403: "refused"}[pick(script, agents...).Change(t, c).Status])
			}
		}
		want, got := map[string]int{}, map[string]int{}
		for n, from := range outcomes[0] {
			if to := outcomes[1][n]; to != from {
				want[from+" to "+to]++
			}
		}
		report := diff(t, orgs[0].Owner, policies[1]).Want(http.StatusOK)
		for i, from := range report.Each("replay.shifts", "from") {
			if shift := "replay.shifts." + strconv.Itoa(i); report.Text(shift+".if") == "" {
				got[from+" to "+report.Text(shift+".to")], _ = strconv.Atoi(report.Text(shift + ".count"))
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) || len(want) == 0 {
			t.Errorf("seed %d: replay says %v, and the gate did %v", seed, got, want)
		}
	}
}
