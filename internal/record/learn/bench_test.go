package learn

import (
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
)

func reportMemory(b *testing.B) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapSys)/1e6, "heap-MB")
}

// BenchmarkHAR reads 500 MB: one body of 250 MB, and 100,000 small entries.
func BenchmarkHAR(b *testing.B) {
	small := string(must(json.Marshal(entry("POST https://app.test/orders/1", 200, strings.Repeat("a", 2300))))) + ","
	body, entries := strings.Repeat("a", 1e6), strings.Repeat(small, 400)
	for b.Loop() {
		parts := []io.Reader{strings.NewReader(`{"log":{"entries":[`)}
		for range 250 {
			parts = append(parts, strings.NewReader(entries))
		}
		parts = append(parts, strings.NewReader(`{"request":{"method":"GET","url":"https://app.test/"},"response":{"content":{"text":"`))
		for range 250 {
			parts = append(parts, strings.NewReader(body))
		}
		must(0, new(Evidence).ReadHAR("big.har", io.MultiReader(append(parts, strings.NewReader(`"}}}]}}`))...)))
	}
	reportMemory(b)
}

// BenchmarkRecord verifies and reads a million lines.
func BenchmarkRecord(b *testing.B) {
	state := b.TempDir()
	w := must(audit.Create(state, run, encode.Event))
	for i := range 1_000_000 {
		store := w.Record
		if i%5000 == 0 {
			store = w.Commit // So that the writer's buffer never fills.
		}
		must(store(sent(fmt.Sprintf("POST https://h%d.test/orders/%d", i%100, i), "empty", "")))
	}
	must(0, w.Close())
	for b.Loop() {
		must(0, new(Evidence).ReadRun(state, run))
	}
	reportMemory(b)
}
