package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	clockTick = 10 * time.Millisecond // USER_HZ is 100 wherever Go runs
	// maxCounted bounds the walk through a box that has no cgroup.
	maxCounted = 4096
)

// Usage gives the memory that the box holds and the processor time that it has used, which never falls.
// What no cgroup counts is summed over the box's processes, and memory is then only their private part.
func (b *Box) Usage() (memoryBytes int64, cpu time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return 0, b.cpu
	}
	if b.group != nil {
		memoryBytes, cpu = b.group.usage()
	}
	if memoryBytes == 0 || cpu == 0 {
		summedMemory, summedCPU := sumProcesses(b.init.Pid)
		memoryBytes, cpu = max(memoryBytes, summedMemory), max(cpu, summedCPU)
	}
	b.cpu = max(b.cpu, cpu)
	return memoryBytes, b.cpu
}

// PIDs counts the box's processes and threads. It is 0 without Limits.PIDs, and once the box has ended.
func (b *Box) PIDs() int {
	if b.group == nil || b.group.pidsEvents == "" {
		return 0
	}
	return int(number(filepath.Join(filepath.Dir(b.group.pidsEvents), "pids.current"), ""))
}

// sumProcesses passes over a process that ends meanwhile.
func sumProcesses(root int) (memoryBytes int64, cpu time.Duration) {
	pids := []int{root}
	for i := 0; i < min(len(pids), maxCounted); i++ {
		process, err := procfs.NewProc(pids[i])
		if err != nil {
			continue
		}
		if stat, err := process.Stat(); err == nil {
			cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
		}
		if status, err := process.NewStatus(); err == nil {
			memoryBytes += int64(status.RssAnon)
		}
		pids = append(pids, children(pids[i])...)
	}
	return memoryBytes, cpu
}

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // The pattern is well formed.
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}
