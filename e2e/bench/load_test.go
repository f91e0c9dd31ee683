package bench

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/e2e/harness"
)

// serial makes every call's number new, so that no path is used twice.
var serial atomic.Int64

// load is one way of calling, by several clients at once.
type load struct {
	clients []harness.Client
	path    string
	body    func(n int64) string
	expect  string // what every answer holds
	keyed   bool   // whether each call has an Idempotency-Key

	calls int
	spent time.Duration
}

// run has each client make so many calls.
func (l *load) run(b *testing.B, each int) {
	b.Helper()
	var clients errgroup.Group
	start := time.Now()
	for _, client := range l.clients {
		clients.Go(func() error {
			for range each {
				n, client := serial.Add(1), client
				if l.keyed {
					client = client.With("Idempotency-Key", rand.Text())
				}
				response, err := client.Try(b.Context(), http.MethodPost, l.path, harness.Raw(l.body(n)))
				if err != nil {
					return err
				}
				if !bytes.Contains(response.Body, []byte(l.expect)) {
					return fmt.Errorf("%s answered %d %.300s", l.path, response.Status, response.Body)
				}
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	l.calls, l.spent = l.calls+each*len(l.clients), l.spent+time.Since(start)
}

func (l *load) perSecond() float64 { return float64(l.calls) / l.spent.Seconds() }

// alternate warms the loads up and then runs them in turns, so that drift in the machine and the tables hits all alike.
func alternate(b *testing.B, turns, each int, loads ...*load) {
	b.Helper()
	for _, l := range loads {
		l.run(b, each)
		l.calls, l.spent = 0, 0
	}
	for b.Loop() {
		for range turns {
			for _, l := range loads {
				l.run(b, each)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
}

// atLeast reports a ratio, and fails if it misses its target.
func atLeast(b *testing.B, unit string, ratio, target float64) {
	b.Helper()
	b.ReportMetric(ratio, unit)
	if ratio < target {
		b.Errorf("%s is %.2f; the target is at least %.2f", unit, ratio, target)
	}
}

// atMost reports a ratio, and fails if it misses its target.
func atMost(b *testing.B, unit string, ratio, target float64) {
	b.Helper()
	b.ReportMetric(ratio, unit)
	if ratio > target {
		b.Errorf("%s is %.2f; the target is at most %.2f", unit, ratio, target)
	}
}
