package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Stop ends the command and its descendants: SIGTERM, then SIGKILL when the command
// has exited or grace has passed. They share our process group, so each is found by itself.
func (p *Process) Stop(grace time.Duration) {
	family := append(p.descendants(), p.cmd.Process)
	for _, member := range family {
		_ = member.Signal(syscall.SIGTERM) // It may have exited already.
	}
	select {
	case <-p.done:
	case <-time.After(grace):
		family = append(family, p.descendants()...)
	}
	for _, member := range family {
		_ = member.Kill()
	}
	<-p.done
}

// descendants returns handles, which stay true when a process id is used again.
func (p *Process) descendants() []*os.Process {
	children := map[int][]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		// The state and the parent follow the name, which may hold anything.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	var found []*os.Process
	for queue := children[p.cmd.Process.Pid]; len(queue) > 0; {
		pid := queue[0]
		queue = append(queue[1:], children[pid]...)
		delete(children, pid)
		if process, err := os.FindProcess(pid); err == nil {
			found = append(found, process)
		}
	}
	return found
}
