// Package agents tests the gate through the two doors that agents use.
package agents

import (
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }
