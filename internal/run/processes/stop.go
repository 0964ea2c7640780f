package processes

import (
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/agent"
)

const (
	daemonGrace = 3 * time.Second // to close its browser and save its session
	daemonPoll  = 10 * time.Millisecond
)

// Stop sends SIGTERM, and closes p when the command has exited or grace has passed.
// The descendants may share our process group, so each is found by itself.
func Stop(p *agent.Process, grace time.Duration) {
	defer p.Close()
	select {
	case <-p.Done():
		askDaemonsToEnd(p)
		return
	default:
	}
	members := p.Namespace.Processes()
	for _, member := range members {
		_ = member.Signal(syscall.SIGTERM) // It may have exited already.
	}
	if !slices.ContainsFunc(members, func(member *os.Process) bool { return member.Pid == p.Pid() }) {
		p.Signal(syscall.SIGTERM)
	}
	select {
	case <-p.Done():
	case <-time.After(grace):
	}
}

// askDaemonsToEnd gives what the command, which has exited, left in a session of its own some time to wind up.
func askDaemonsToEnd(p *agent.Process) {
	ours, _ := unix.Getsid(0)
	daemons := func() []*os.Process {
		return slices.DeleteFunc(p.Namespace.Processes(), func(member *os.Process) bool {
			session, err := unix.Getsid(member.Pid)
			return err != nil || session == ours || session == p.Pid()
		})
	}
	left, told := daemons(), map[int]bool{}
	for end := time.Now().Add(daemonGrace); len(left) > 0 && time.Now().Before(end); left = daemons() {
		for _, daemon := range left {
			// Parents first: one that saves its session still needs its browser.
			parent := Parent(daemon.Pid)
			if !told[daemon.Pid] && !slices.ContainsFunc(left, func(other *os.Process) bool { return other.Pid == parent }) {
				told[daemon.Pid] = true
				_ = daemon.Signal(syscall.SIGTERM) // It may have exited already.
			}
		}
		time.Sleep(daemonPoll)
	}
}
