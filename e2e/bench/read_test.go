package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"countersign/e2e/harness"
	"countersign/e2e/upstreamtest"
)

const (
	largeTarget = 2 // times the small org
	bareTarget  = 5 // times the bare page

	// PostgreSQL moves to a generic plan after five runs of a statement.
	warmUps            = 7
	leastTries, tries  = 9, 61
	patienceForOneRead = 500 * time.Millisecond
)

// get returns a function that fetches an address whole, and fails unless that gives 200.
func get(b *testing.B, client *http.Client, address string) func() {
	b.Helper()
	return func() {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
		response, err := client.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Path != request.URL.Path {
			b.Fatalf("%s answered %d from %s: %v", address, response.StatusCode, response.Request.URL, err)
		}
	}
}

// on returns a function that makes the read once.
func (r read) on(b *testing.B, o *sampleOrg) func() {
	b.Helper()
	asked, client := o.placeholders.Replace(r.asks), o.client(r.as)
	switch r.door {
	case page:
		return get(b, o.sessions[r.as].HTTP, o.Server.URL+"/o/"+o.ID+asked)
	case outer:
		return get(b, o.sessions[r.as].HTTP, o.Server.URL+asked)
	case write:
		return func() {
			call := strings.SplitN(strings.ReplaceAll(asked, "{n}", fmt.Sprint(1000+serial.Add(1))), " ", 3)
			if answer := client.Do(b, call[0], "/api"+call[1], harness.Raw(call[2])); answer.Status >= 300 && answer.Text("because") != "capability" {
				b.Fatalf("%s answered %d %s", r.asks, answer.Status, answer.Body)
			}
		}
	case rest:
		return func() { client.Get(b, "/api"+asked).Want(http.StatusOK) }
	case tool:
		name, arguments, _ := strings.Cut(asked, " ")
		return func() {
			answer := overMCP(client).Post(b, "/mcp", harness.Raw(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","arguments":`+arguments+`}}`))
			answer.Has(`"structuredContent"`).Lacks(`"isError":true`)
		}
	default:
		return func() {
			if output := harness.Run(b, client.Env(), strings.Fields(asked)...); output.Exit != 0 {
				b.Fatalf("%s: %s", asked, output.Stderr)
			}
		}
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func percentile(times []time.Duration, percent int) (milliseconds float64) {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100].Seconds() * 1000
}

// medians runs the calls in turns, and gives each one's median in milliseconds.
func medians(calls ...func()) []float64 {
	for range warmUps {
		for _, call := range calls {
			call()
		}
	}
	times := make([][]time.Duration, len(calls))
	for try, start := 0, time.Now(); try < leastTries || try < tries && time.Since(start) < patienceForOneRead; try++ {
		for i, call := range calls {
			times[i] = append(times[i], timed(call))
		}
	}
	found := make([]float64, len(calls))
	for i := range times {
		found[i] = percentile(times[i], 50)
	}
	return found
}

// BenchmarkReads times every read, and the writes that no other benchmark has, on a small org, on a large one,
// and on a small one that shares the large one's database. It times every page beside a bare handler.
func BenchmarkReads(b *testing.B) {
	small, large := newSampleOrg(b, harness.Start(b, upstreamtest.Flags...)), newSampleOrg(b, harness.Start(b, upstreamtest.Flags...))
	large.enlarge(b)
	beside := newSampleOrg(b, large.Server)
	small.Server.Exec(b, `VACUUM ANALYZE`)
	large.Server.Exec(b, `ANALYZE`)
	bare := startBare(b, small.Server)
	for b.Loop() {
		compareReads(b, everyRead(), small, large, beside, bare)
	}
	b.ReportMetric(0, "ns/op")
}

func compareReads(b *testing.B, reads []read, small, large, beside *sampleOrg, bare *harness.Server) {
	b.Helper()
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "door\tread\tas\tsmall ms\tlarge ms\tlarge/small\tbeside/small\tlarge/bare\t")
	misses := 0
	judged := func(r read, ratio, target float64) string {
		switch {
		case r.grows:
			return fmt.Sprintf("(%.1f)", ratio)
		case ratio > target:
			misses++
			return fmt.Sprintf("%.1f MISS", ratio)
		}
		return fmt.Sprintf("%.1f", ratio)
	}
	for _, r := range reads {
		calls, isPage := []func(){r.on(b, small), r.on(b, large), r.on(b, beside)}, r.door == page || r.door == outer
		if isPage {
			calls = append(calls, get(b, small.sessions[owner].HTTP, bare.URL+"/o/"+small.ID))
		}
		ms, overBare := medians(calls...), ""
		if isPage {
			overBare = judged(r, ms[1]/ms[3], bareTarget)
		}
		fmt.Fprintf(table, "%s\t%.70s\t%s\t%.2f\t%.2f\t%s\t%s\t%s\t\n", r.door, r.asks, r.as, ms[0], ms[1],
			judged(r, ms[1]/ms[0], largeTarget), judged(r, ms[2]/ms[0], largeTarget), overBare)
	}
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
	_, _ = text.WriteTo(os.Stdout) // a benchmark's log is cut short after ten lines
	if misses > 0 {
		b.Errorf("%d ratios miss their targets: %d times the small org, and %d times the bare page", misses, largeTarget, bareTarget)
	}
}
