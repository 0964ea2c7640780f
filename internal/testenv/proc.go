package testenv

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// ProcFile returns a file of /proc/PID, or "" if the process is gone.
func ProcFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(data)
}

// ProcStatus returns a field of /proc/PID/status, or "" if the process is gone.
func ProcStatus(pid int, field string) string {
	for line := range strings.Lines(ProcFile(pid, "status")) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Alive is false for a zombie too.
func Alive(pid int) bool {
	state := ProcStatus(pid, "State")
	return state != "" && state[0] != 'Z'
}

// Descendants lists the processes below one, parents first.
func Descendants(root int) []int {
	entries, _ := os.ReadDir("/proc")
	children := map[string][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := ProcStatus(pid, "PPid")
			children[parent] = append(children[parent], pid)
		}
	}
	family := slices.Clone(children[strconv.Itoa(root)])
	for i := 0; i < len(family); i++ {
		family = append(family, children[strconv.Itoa(family[i])]...)
	}
	return family
}

// AwaitDeath waits until none of the processes is alive.
func AwaitDeath(t testing.TB, pids ...int) {
	t.Helper()
	Eventually(t, "every process has gone", func() bool { return !slices.ContainsFunc(pids, Alive) })
}
