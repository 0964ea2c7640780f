package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Stop must be called once, even after the command has exited: nothing may outlive the box's protections.
// It sends SIGTERM, then SIGKILL when the command has exited or grace has passed.
// The descendants may share our process group, so each is found by itself.
func (p *Process) Stop(grace time.Duration) {
	defer func() { _ = p.namespace.Close() }()
	select {
	case <-p.done:
		p.askDaemonsToEnd()
		killAll(p.box)
		return
	default:
	}
	family := inhabitants(p.box)
	if !slices.ContainsFunc(family, func(member *os.Process) bool { return member.Pid == p.cmd.Process.Pid }) {
		family = append(family, p.cmd.Process)
	}
	for _, member := range family {
		_ = member.Signal(syscall.SIGTERM) // It may have exited already.
	}
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	_ = p.cmd.Process.Kill()
	<-p.done
	killAll(p.box)
}

// inhabitants finds the agent's processes by its mount namespace, which even a daemon cannot leave.
// It returns handles, which stay true when a process id is used again.
func inhabitants(box string) []*os.Process {
	if box == "" || box == mountsOf("self") {
		return nil
	}
	var found []*os.Process
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if mountsOf(strconv.Itoa(pid)) != box {
			continue
		}
		if process, err := os.FindProcess(pid); err == nil {
			found = append(found, process)
		}
	}
	return found
}

func mountsOf(pid string) string {
	namespace, _ := os.Readlink("/proc/" + pid + "/ns/mnt") // "" for a process that has gone
	return namespace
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
