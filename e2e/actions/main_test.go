// Package actions tests the Approval API.
package actions

import (
	"net/http"
	"os/exec"
	"testing"

	"countersign/e2e/doctest"
	"countersign/e2e/harness"
	"countersign/internal/policy"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// billing is an org with Agent writes on, and an app's key in it.
type billing struct {
	*harness.Org
	app *harness.Agent
}

func newBilling(t *testing.T, s *harness.Server) billing {
	t.Helper()
	o := s.NewOrg(t, policy.On)
	return billing{o, o.Owner.Key(t, "Billing", "write")}
}

func (b billing) register(t *testing.T, name, effect string) {
	t.Helper()
	b.Owner.Do(t, http.MethodPut, "/api/actions/"+name, J{"effect": effect}).Want(http.StatusOK)
}

// propose returns the id of a new Request for an action that is not registered.
func (b billing) propose(t *testing.T, name string) string {
	t.Helper()
	return b.app.Change(t, J{"op": "action", "action": name, "payload": J{"order": "A-17"}}).Want(http.StatusAccepted).Text("proposal_id")
}

// approved returns the path of a new approved action.
func (b billing) approved(t *testing.T, name string) string {
	t.Helper()
	proposal := b.propose(t, name)
	b.Owner.Approve(t, proposal).Want(http.StatusOK)
	return "/api/proposals/" + proposal
}

func TestExamplesInTheDocs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	t.Run("curl", func(t *testing.T) {
		for _, program := range []string{"curl", "jq"} {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
		}
		doctest.ApprovalExample(t, s, "sh", doctest.Extract(t, "approval-api.md", "sh", "example.sh"))
	})
	t.Run("Go", func(t *testing.T) {
		doctest.ApprovalExample(t, s, "go", "run", doctest.Extract(t, "approval-api.md", "go", "main.go"))
	})
}
