package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"capstan/rpc/wire"
)

const (
	// heapSlack is how much garbage may gather between two collections, as far as the percentages allow.
	heapSlack                   = 256 << 20
	leastGrowth, greatestGrowth = 50, 400
)

// paceCollector collects a small heap less often than Go would, which saves time, and a large one more often, which saves memory.
// A large state has few pointers, and so is cheap to collect. GOGC, if it is set, wins.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for growth := 0; os.Getenv("GOGC") == ""; {
		metrics.Read(live)
		// Setting it stops the world.
		if wanted := int(min(max(100*heapSlack/max(live[0].Value.Uint64(), 1), leastGrowth), greatestGrowth)); wanted != growth {
			growth = wanted
			debug.SetGCPercent(growth)
		}
		if !wire.Pause(ctx, 250*time.Millisecond) {
			return
		}
	}
}
