package bench

import (
	"os"
	"testing"

	"countersign/e2e/harness"
)

// TestMain also serves the bare handlers, in a process of their own as the product has.
func TestMain(m *testing.M) {
	if url := os.Getenv(bareDatabase); url != "" {
		serveBare(url)
		return
	}
	harness.Main(m)
}
