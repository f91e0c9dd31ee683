package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by heapHeadroom between collections, within these shares of what is live.
const (
	heapHeadroom                = 24 << 20
	leastPercent, utmostPercent = 50, 300
)

// paceCollector sets the collector's pace anew after each collection, unless the operator has chosen one.
// No fixed pace will do: a quiet server's few megabytes would be collected dozens of times a second,
// or those of a thousand waiting agents would grow fourfold.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(100*heapHeadroom/live, leastPercent), utmostPercent)))
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}
