package supervisor

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	memoryCheck = time.Second
	quietBytes  = 1 << 20 // allocated in one check, at most, when idle
	burstBytes  = 8 << 20 // allocated since the last release, at least, for another
)

// keepMemoryLow hands memory back once a burst is over. Left alone, an idle Go
// program holds the pages of a 100 MB screenshot for minutes. A memory limit would
// instead make the collector spin while such a message is live.
func keepMemoryLow() (stop func()) {
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(memoryCheck)
		defer ticker.Stop()
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		var atCheck, atRelease uint64
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			metrics.Read(sample)
			allocated := sample[0].Value.Uint64()
			if allocated-atCheck < quietBytes && allocated-atRelease > burstBytes {
				debug.FreeOSMemory()
				atRelease = allocated
			}
			atCheck = allocated
		}
	}()
	return func() { close(done) }
}
