package clock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sallyport/internal/run/processes"
)

// A preload keeps the clock's file open once it is in force, and no child inherits that descriptor.
// So /proc shows which processes can wait, whatever their environment claims.

// SetAgent says which processes are the agent's: this one and its descendants.
func (c *Clock) SetAgent(pid int) { c.agent.Store(int64(pid)) }

// PausableOnSocket returns a test of whether the agent's process that has this socket can wait for a person.
func (c *Clock) PausableOnSocket(inode uint32) func() bool {
	return c.pausable(func(pid int) bool { return hasOpen(pid, fmt.Sprintf("socket:[%d]", inode)) })
}

// PausableOnPipe is PausableOnSocket for the process at the other end of a pipe or a socket pair.
func (c *Clock) PausableOnPipe(end *os.File) func() bool {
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
		return c.pausable(func(pid int) bool { return pid == int(maker.Pid) })
	}
	return c.pausable(func(pid int) bool { return hasOpen(pid, fmt.Sprintf("pipe:[%d]", stat.Ino)) })
}

// pausable looks only when first asked, which is at the connection's first commit or when a person watches.
func (c *Clock) pausable(holdsConnection func(pid int) bool) func() bool {
	return sync.OnceValue(func() bool {
		agent, clock := c.agent.Load(), c.path()
		if agent == 0 || clock == "" {
			return false
		}
		return slices.ContainsFunc(processes.Tree(int(agent)), func(pid int) bool {
			return holdsConnection(pid) && (hasOpen(pid, clock) || drivesForNode(pid, clock))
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
	parent := processes.Parent(pid)
	return strings.HasPrefix(program(parent), "node") && hasOpen(parent, clock)
}

func program(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return filepath.Base(path)
}

func hasOpen(pid int, target string) bool {
	dir := fmt.Sprintf("/proc/%d/fd", pid)
	descriptors, _ := os.ReadDir(dir)
	return slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
		link, err := os.Readlink(filepath.Join(dir, fd.Name()))
		return err == nil && link == target
	})
}
