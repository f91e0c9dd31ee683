// Package administration tests rules, folders, kinds, members and accounts, through REST and the console.
package administration

import (
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// scenarios runs each in parallel, on one server, with an org of its own whose Agent writes is on.
func scenarios(t *testing.T, all map[string]func(t *testing.T, o *harness.Org)) {
	t.Helper()
	server := harness.Start(t)
	for name, run := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, server.NewOrg(t, "on"))
		})
	}
}
