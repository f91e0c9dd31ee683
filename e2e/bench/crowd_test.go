package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/e2e/harness"
)

// peakMemory is the most that the server has had resident, in MB.
func peakMemory(b *testing.B, server *harness.Server) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid()))
	if err != nil {
		b.Skip("only Linux tells a process's peak memory")
	}
	var kibibytes float64
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(line, &kibibytes); err != nil {
		b.Fatal(err)
	}
	return kibibytes * 1024 / 1e6
}

// awaitRejection asks again when a wait runs out, as an agent does.
func awaitRejection(ctx context.Context, client harness.Client, proposal string, overREST bool) (err error) {
	method, path, body := http.MethodGet, "/api/proposals/"+proposal+"?wait=55", harness.Raw("")
	if !overREST {
		client, method, path = overMCP(client), http.MethodPost, "/mcp"
		body = harness.Raw(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"proposal","arguments":{"wait":55,"proposal_id":"` + proposal + `"}}}`)
	}
	var response *harness.Response
	for range 5 {
		if response, err = client.Try(ctx, method, path, body); err != nil || strings.Contains(string(response.Body), `"state":"rejected"`) {
			return err
		}
	}
	return fmt.Errorf("a wait ended with %d %.300s", response.Status, response.Body)
}

// BenchmarkMemory has sixteen agents write while a thousand wait for a decision, half over REST and half over MCP.
func BenchmarkMemory(b *testing.B) {
	server := harness.Start(b)
	org := server.NewOrg(b, "on")
	writes := load{clients: writersOf(b, org), path: "/api/changes", body: createArguments, expect: applied}
	waits := map[string]harness.Client{}
	for i := range manyAgents {
		key := org.Owner.Key(b, fmt.Sprint("Waiter ", i), "propose")
		waits[key.Create(b, fmt.Sprint("plans/", i), kilobyte).Want(http.StatusAccepted).Text("proposal_id")] = key.Client
	}
	var waiters errgroup.Group
	for proposal, client := range waits {
		overREST := serial.Add(1)%2 == 0
		waiters.Go(func() error { return awaitRejection(b.Context(), client, proposal, overREST) })
	}
	writes.run(b, 500)
	for proposal := range waits {
		org.Owner.Post(b, "/api/proposals/"+proposal+"/reject", harness.J{"note": "No."}).Want(http.StatusOK)
	}
	if err := waiters.Wait(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	atMost(b, "peak-MB", peakMemory(b, server), 150)
}

// BenchmarkFlood times one org's writes, and an owner's "off", while 256 clients of that owner's org write as fast as they can.
func BenchmarkFlood(b *testing.B) {
	const tries, mostFloodCalls = 200, 1000
	server := harness.Start(b)
	flooded, other := server.NewOrg(b, "on"), server.NewOrg(b, "on")
	flooded.Set(b, harness.J{"pending_limit": nil})
	flooders, neighbour := slices.Repeat(writersOf(b, flooded), 16), writersOf(b, other)[0]
	turn := func(mode string) {
		flooded.Owner.Patch(b, "/api/orgs/"+flooded.ID+"/agent-writes", harness.J{"mode": mode}).Want(http.StatusOK)
	}
	measure := func() (writes, offs []time.Duration) {
		for try := range tries {
			writes = append(writes, timed(func() {
				neighbour.Post(b, "/api/changes", harness.Raw(createArguments(serial.Add(1)))).Want(http.StatusOK)
			}))
			if try%10 == 9 {
				offs = append(offs, timed(func() { turn("off") }))
				turn("on")
			}
		}
		return writes, offs
	}
	quietWrites, quietOffs := measure()

	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var flood errgroup.Group
	for _, client := range flooders {
		flood.Go(func() (err error) {
			for calls := 0; calls < mostFloodCalls && err == nil && ctx.Err() == nil; calls++ {
				err = post{"/api/changes", createArguments(serial.Add(1))}.send(b.Context(), client, `"because"`)
			}
			return err
		})
	}
	writes, offs := measure()
	stop()
	if err := flood.Wait(); err != nil {
		b.Fatal(err)
	}
	b.Logf("another org's write, ms: median %.1f when quiet; in the flood, median %.1f and 99th percentile %.1f",
		percentile(quietWrites, 50), percentile(writes, 50), percentile(writes, 99))
	b.Logf(`the owner's "off", ms: median %.1f when quiet; in the flood, median %.1f and slowest %.1f`, percentile(quietOffs, 50), percentile(offs, 50), percentile(offs, 99))
	b.ReportMetric(0, "ns/op")
	atMost(b, "write-p99-ms", percentile(writes, 99), 250)
	atMost(b, "slowest-off-ms", percentile(offs, 99), 250)
}
