package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv/cdptest"
)

const memoryLoads = 20

// BenchmarkSupervisorMemory reports the peak resident size of `sallyport serve` with one busy browser.
func BenchmarkSupervisorMemory(b *testing.B) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		hosts := hostNames(memoryLoads)
		guard := startGuard(b, binary, newSite(b, 0), hosts)
		browser := guard.Connect(b)
		for _, host := range hosts {
			load(b, browser, host)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(peakResidentBytes(b, guard.Process.Pid)/1e6, "peak-MB")
	})
}

func peakResidentBytes(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		b.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		b.Fatalf("read VmHWM: %v", err)
	}
	return kibibytes * 1024
}

// browserFlags returns the guarded browser's flags, less those that tie it to its box.
func browserFlags(b *testing.B, guard *cdptest.Serve) []string {
	for queue := []string{fmt.Sprint(guard.Process.Pid)}; len(queue) > 0; queue = queue[1:] {
		// Chromium rewrites its command line with spaces in place of NULs.
		line, _ := os.ReadFile("/proc/" + queue[0] + "/cmdline")
		args := strings.Fields(strings.ReplaceAll(string(line), "\x00", " "))
		if slices.Contains(args, "--remote-debugging-pipe") {
			return slices.DeleteFunc(args, func(arg string) bool {
				name, _, _ := strings.Cut(arg, "=")
				return !strings.HasPrefix(arg, "--") || slices.Contains([]string{"--proxy-server", "--proxy-bypass-list",
					"--user-data-dir", "--ignore-certificate-errors-spki-list", "--no-startup-window"}, name)
			})
		}
		lists, _ := filepath.Glob("/proc/" + queue[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			queue = append(queue, strings.Fields(string(children))...)
		}
	}
	b.Fatal("found no browser beneath the supervisor")
	return nil
}
