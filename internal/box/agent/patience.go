package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A preload keeps the clock's file open once it is in force, and no child inherits that descriptor.
// So /proc shows which processes can wait, whatever their environment claims.

// PatientOnSocket returns a test of whether the agent's process that has this socket can wait for a person.
func (c *Clock) PatientOnSocket(inode uint32) func() bool {
	return c.patient(func(pid int) bool { return hasOpen(pid, fmt.Sprintf("socket:[%d]", inode)) })
}

// PatientOnPipe is PatientOnSocket for the process at the other end of a pipe or a socket pair.
func (c *Clock) PatientOnPipe(end *os.File) func() bool {
	var (
		stat  unix.Stat_t
		maker *unix.Ucred
	)
	if raw, err := end.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // After a failure, no process matches.
			if unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK {
				maker, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			}
		})
	}
	if maker != nil {
		return c.patient(func(pid int) bool { return pid == int(maker.Pid) })
	}
	return c.patient(func(pid int) bool { return hasOpen(pid, fmt.Sprintf("pipe:[%d]", stat.Ino)) })
}

// patient looks only when first asked, which is at the connection's first commit or when a person watches.
func (c *Clock) patient(holdsConnection func(pid int) bool) func() bool {
	return sync.OnceValue(func() bool {
		agent, clock := c.agent.Load(), c.path()
		if agent == nil || clock == "" {
			return false
		}
		return slices.ContainsFunc(append(agent.descendants(), agent.cmd.Process), func(p *os.Process) bool {
			return holdsConnection(p.Pid) && (hasOpen(p.Pid, clock) || drivesForNode(p.Pid, clock))
		})
	})
}

// path is the file's name as /proc gives it, or "".
func (c *Clock) path() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		return ""
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", c.file.Fd()))
	return path
}

// drivesForNode recognises Selenium for Node. chromedriver waits for a click without limit, and so does
// that binding. The others give up on chromedriver by a socket's timeout, which no preload can stop.
func drivesForNode(pid int, clock string) bool {
	if program(pid) != "chromedriver" {
		return false
	}
	parent := parentOf(pid)
	return strings.HasPrefix(program(parent), "node") && hasOpen(parent, clock)
}

func program(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return filepath.Base(path)
}

// parentOf returns 0 for a process that has gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

func hasOpen(pid int, target string) bool {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	descriptors, _ := os.ReadDir(dir)
	return slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
		link, err := os.Readlink(filepath.Join(dir, fd.Name()))
		return err == nil && link == target
	})
}
