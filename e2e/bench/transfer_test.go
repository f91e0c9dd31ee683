package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"countersign/e2e/harness"
)

// BenchmarkTransfer compares importing and exporting 5,000 files with doing so for 500.
func BenchmarkTransfer(b *testing.B) {
	server := harness.Start(b)
	transfer := func(files int) (imported, exported time.Duration) {
		org, from, to := server.NewOrg(b, "on"), b.TempDir(), b.TempDir()
		for n := range files {
			if err := os.WriteFile(filepath.Join(from, fmt.Sprint(n, ".md")), []byte(strings.ReplaceAll(kilobyte, `\n`, "\n")), 0o600); err != nil {
				b.Fatal(err)
			}
		}
		run := func(args ...string) time.Duration {
			return timed(func() {
				if output := harness.Run(b, org.Owner.Env(), args...); output.Exit != 0 {
					b.Fatal(output.Stderr)
				}
			})
		}
		imported, exported = run("import", from), run("export", to)
		if written, _ := filepath.Glob(filepath.Join(to, "*.md")); len(written) != files {
			b.Fatalf("%d of %d files came back", len(written), files)
		}
		return imported, exported
	}
	transfer(500)
	fewIn, fewOut := transfer(500)
	manyIn, manyOut := transfer(5000)
	b.Logf("import: 500 in %v, 5,000 in %v; export: %v and %v", fewIn, manyIn, fewOut, manyOut)
	b.ReportMetric(0, "ns/op")
	atMost(b, "import-5k/500", manyIn.Seconds()/fewIn.Seconds(), 15)
	atMost(b, "export-5k/500", manyOut.Seconds()/fewOut.Seconds(), 15)
}
