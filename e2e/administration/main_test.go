// Package administration tests rules, folders, kinds, members and accounts, through REST and the console.
package administration

import (
	"testing"

	"countersign/e2e/harness"
)

type J = harness.J

func TestMain(m *testing.M) { harness.Main(m) }
