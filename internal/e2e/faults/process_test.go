package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

// browser finds the main process of the run's Chromium, whose box has the run's exchange folder mounted.
func (v *visit) browser(t *testing.T) int {
	t.Helper()
	for _, pid := range testenv.Descendants(v.Process.Pid) { // Parents come first.
		if strings.HasPrefix(testenv.ProcFile(pid, "comm"), "chrom") && strings.Contains(testenv.ProcFile(pid, "mountinfo"), v.run) {
			return pid
		}
	}
	t.Fatal("found no browser of run", v.run)
	return 0
}

func (v *visit) renderers(t *testing.T) []int {
	t.Helper()
	found := slices.DeleteFunc(testenv.Descendants(v.browser(t)), func(pid int) bool {
		return !strings.Contains(testenv.ProcFile(pid, "cmdline"), "--type=renderer")
	})
	if len(found) == 0 {
		t.Fatal("found no renderer of run", v.run)
	}
	return found
}

// signal is only for ids that testenv.Descendants gave.
func signal(sig syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // It may have ended, and the test would then fail by itself.
	}
}
