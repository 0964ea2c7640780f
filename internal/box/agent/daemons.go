package agent

import (
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// daemonFolder is for agent-browser's sockets. It is in the shim's tmpfs, which only this agent
	// sees, and its name is short because a socket's address is.
	daemonFolder = "ab"
	daemonGrace  = 3 * time.Second // to close its browser and save its session
	daemonPoll   = 10 * time.Millisecond
)

// outsideDaemons lists how agent-browser would find a daemon that runs outside, with an unguarded
// browser. It looks there if its starter has dropped our variables.
func outsideDaemons() (paths []string) {
	folders := []string{os.Getenv("AGENT_BROWSER_SOCKET_DIR"), agentBrowserHome()}
	for _, folder := range folders { // These hold more than sockets.
		for _, pattern := range []string{"*.sock", "*.pid", "*.version", "*.stream", "namespaces/*/run"} {
			paths = append(paths, glob(folder, pattern)...)
		}
	}
	return paths
}

// askDaemonsToEnd gives what the command, which has exited, left in a session of its own some time to wind up.
func (p *Process) askDaemonsToEnd() {
	ours, _ := unix.Getsid(0)
	daemons := func() []*os.Process {
		return slices.DeleteFunc(inhabitants(p.box), func(member *os.Process) bool {
			session, err := unix.Getsid(member.Pid)
			return err != nil || session == ours || session == p.cmd.Process.Pid
		})
	}
	left, told := daemons(), map[int]bool{}
	for end := time.Now().Add(daemonGrace); len(left) > 0 && time.Now().Before(end); left = daemons() {
		for _, daemon := range left {
			// Parents first: one that saves its session still needs its browser.
			parent := parentOf(daemon.Pid)
			if !told[daemon.Pid] && !slices.ContainsFunc(left, func(other *os.Process) bool { return other.Pid == parent }) {
				told[daemon.Pid] = true
				_ = daemon.Signal(syscall.SIGTERM) // It may have exited already.
			}
		}
		time.Sleep(daemonPoll)
	}
}
