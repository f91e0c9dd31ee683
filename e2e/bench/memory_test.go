package bench

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"countersign/e2e/harness"
)

// peakMegabytes is the most memory that the server has had resident.
func peakMegabytes(b *testing.B, server *harness.Server) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid()))
	if err != nil {
		b.Skip("this needs Linux's /proc")
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		b.Fatal(err)
	}
	return kibibytes * 1024 / 1e6
}

// BenchmarkMemoryWithWaiters has sixteen agents write while a thousand wait for a decision, half over REST and half over MCP.
func BenchmarkMemoryWithWaiters(b *testing.B) {
	const waiting = 1000
	server := harness.Start(b, "--metrics-listen", "127.0.0.1:0")
	org := server.NewOrg(b, "on")
	rest := &load{clients: writersOf(b, org), path: "/api/changes", body: createArguments, expect: applied}
	asker := org.Owner.Key(b, "Asker", "propose").With("Accept", "application/json, text/event-stream").With("MCP-Protocol-Version", "2025-11-25")
	proposal := asker.Create(b, "asked", "Text.").Want(http.StatusAccepted).Text("proposal_id")
	var waiters errgroup.Group
	for i := range waiting {
		method, path, body := http.MethodGet, "/api/proposals/"+proposal+"?wait=55", ""
		if i%2 == 0 {
			method, path = http.MethodPost, "/mcp"
			body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"proposal","arguments":{"proposal_id":"` + proposal + `","wait":50}}}`
		}
		waiters.Go(func() error {
			for {
				answer, err := asker.Try(b.Context(), method, path, harness.Raw(body))
				if err != nil || strings.Contains(string(answer.Body), `"state":"approved"`) {
					return err
				}
				if !strings.Contains(string(answer.Body), `"state":"pending"`) {
					return fmt.Errorf("a wait was answered %d %.300s", answer.Status, answer.Body)
				}
			}
		})
	}
	_, address, _ := strings.Cut(server.Log(), "Metrics are at ")
	metrics := harness.Client{URL: strings.Fields(address)[0]}
	harness.Eventually(b, "all are waiting", func() bool {
		return strings.Contains(string(metrics.Get(b, "").Body), fmt.Sprintln("countersign_waiters", waiting))
	})
	alternate(b, 2, 100, rest)
	org.Owner.Approve(b, proposal).Want(http.StatusOK)
	if err := waiters.Wait(); err != nil {
		b.Fatal(err)
	}
	atMost(b, "peak-MB", peakMegabytes(b, server), 150)
}

// BenchmarkMemoryWithLargeBodies sends 64 bodies of a megabyte at once, of which the server works on only a few.
func BenchmarkMemoryWithLargeBodies(b *testing.B) {
	server := harness.Start(b)
	body := strings.Repeat(kilobyte, 950)
	large := &load{path: "/api/changes", expect: applied, body: func(n int64) string {
		return fmt.Sprintf(`{"op":"create","path":"large/%d","body":"%s"}`, n, body)
	}}
	for _, client := range writersOf(b, server.NewOrg(b, "on")) {
		large.clients = append(large.clients, client, client, client, client)
	}
	alternate(b, 1, 1, large)
	atMost(b, "peak-MB", peakMegabytes(b, server), 200)
}
