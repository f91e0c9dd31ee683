// Package insight tests the trail, its seal, replay and the policy file.
package insight

import (
	"net/http"
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// run runs a command as the org's owner, and returns what it printed.
func run(t *testing.T, org *harness.Org, args ...string) string {
	t.Helper()
	out := harness.Run(t, org.Owner.Env(), args...)
	if out.Exit != 0 {
		t.Fatalf("%v: exit %d: %s", args, out.Exit, out.Stderr)
	}
	return out.Stdout
}

// settle returns once all that the org has done is sealed and counted.
func settle(t *testing.T, org *harness.Org) {
	t.Helper()
	org.Owner.Get(t, "/api/audit/checkpoint").Want(http.StatusOK)
}

func propose(t *testing.T, agent *harness.Agent, path string) (proposal string) {
	t.Helper()
	return agent.Create(t, path, "Text of "+path).Want(http.StatusAccepted).Text("proposal_id")
}

func reject(t *testing.T, org *harness.Org, proposal string) {
	t.Helper()
	org.Owner.Post(t, "/api/proposals/"+proposal+"/reject", J{"note": "No."}).Want(http.StatusOK)
}

func diff(t *testing.T, person *harness.Person, yaml string) *harness.Response {
	t.Helper()
	return person.Post(t, "/api/policy/diff", J{"yaml": yaml})
}

func apply(t *testing.T, org *harness.Org, yaml string) *harness.Response {
	t.Helper()
	return org.Owner.Do(t, http.MethodPut, "/api/policy", J{"yaml": yaml})
}

func exportPolicy(t *testing.T, org *harness.Org) string {
	t.Helper()
	return org.Owner.Get(t, "/api/policy").Want(http.StatusOK).Text("yaml")
}
