package agent

import (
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
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		parent := parentOf(pid)
		children[parent] = append(children[parent], pid)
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
