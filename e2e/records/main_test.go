// Package records tests search, the Records pages, import and export.
package records

import (
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

// scenarios runs each on an org of its own, with Agent writes on, on one server.
func scenarios(t *testing.T, tests map[string]func(*testing.T, *harness.Org)) {
	t.Parallel()
	server := harness.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewOrg(t, "on"))
		})
	}
}

// do makes a change that must apply, and returns the new sha.
func do(t *testing.T, c harness.Client, change J) string {
	t.Helper()
	return c.Change(t, change).Want(200).Text("sha")
}

// edit gives a record a new body, from its present version.
func edit(t *testing.T, c harness.Client, path, body string) {
	t.Helper()
	c.Update(t, path, c.Read(t, path).Want(200).Text("sha"), body).Want(200)
}
