// Package records tests search, the Records pages, import and export.
package records

import (
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }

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
