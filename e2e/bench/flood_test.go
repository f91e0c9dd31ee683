package bench

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/e2e/harness"
)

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
