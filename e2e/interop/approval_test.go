//go:build interop

package interop

import (
	"path/filepath"
	"testing"

	"countersign/e2e/doctest"
	"countersign/e2e/harness"
)

func TestApprovalExampleInTypeScript(t *testing.T) {
	t.Parallel()
	tsx := filepath.Join(harness.Root(), "e2e", "interop", "node_modules", ".bin", "tsx")
	doctest.ApprovalExample(t, harness.Start(t), tsx, doctest.Extract(t, "approval-api.md", "ts", "example.mts"))
}
