//go:build interop

// Package interop runs outside clients, from npm, against the real server.
package interop

import (
	"testing"

	"countersign/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
