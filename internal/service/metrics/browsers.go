package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// browsers adds up what one policy's browsers use. They are read at a scrape, and not otherwise.
type browsers struct {
	memoryDesc, largestDesc, cpuDesc *prometheus.Desc

	mu   sync.Mutex
	live map[*watched]struct{}
	cpu  time.Duration // of every browser so far, ended ones included
}

type watched struct {
	usage func() (memoryBytes int64, cpu time.Duration)
	cpu   time.Duration // the highest reading: one that fails, or follows a process's end, is lower
}

func newBrowsers(policy prometheus.Labels) *browsers {
	describe := func(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, nil, policy) }
	return &browsers{
		memoryDesc:  describe("sallyport_browser_memory_bytes", "Memory of all live browsers."),
		largestDesc: describe("sallyport_browser_memory_largest_bytes", "Memory of the largest live browser."),
		cpuDesc:     describe("sallyport_browser_cpu_seconds_total", "CPU time of all browsers, ended ones included."),
		live:        map[*watched]struct{}{},
	}
}

// WatchBrowser counts a browser's memory and CPU time until release, which reads usage one last time
// and may be called more than once. usage is never called twice at once, nor after release.
func (c *Counters) WatchBrowser(usage func() (memoryBytes int64, cpu time.Duration)) (release func()) {
	b, w := c.browsers, &watched{usage: usage}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.live[w] = struct{}{}
	return sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.read(w)
		delete(b.live, w)
	})
}

func (b *browsers) read(w *watched) (memoryBytes int64) {
	memoryBytes, cpu := w.usage()
	if cpu > w.cpu {
		b.cpu, w.cpu = b.cpu+cpu-w.cpu, cpu
	}
	return max(memoryBytes, 0)
}

func (b *browsers) Describe(descs chan<- *prometheus.Desc) {
	descs <- b.memoryDesc
	descs <- b.largestDesc
	descs <- b.cpuDesc
}

func (b *browsers) Collect(series chan<- prometheus.Metric) {
	var total, largest int64
	b.mu.Lock()
	for w := range b.live {
		used := b.read(w)
		total, largest = total+used, max(largest, used)
	}
	cpu := b.cpu
	b.mu.Unlock()
	series <- prometheus.MustNewConstMetric(b.memoryDesc, prometheus.GaugeValue, float64(total))
	series <- prometheus.MustNewConstMetric(b.largestDesc, prometheus.GaugeValue, float64(largest))
	series <- prometheus.MustNewConstMetric(b.cpuDesc, prometheus.CounterValue, cpu.Seconds())
}
