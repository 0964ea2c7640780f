package terminal

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/agent"
	"sallyport/internal/box/linux"
	"sallyport/internal/run/processes"
)

// Two idle helpers let Ctrl+Z stop the agent. The kernel drops SIGTSTP for a process group unless a member has
// its parent in another group of the session. So the parent makes that other group, and its child joins the agent's.
const (
	helperName = "job-control"
	parentRole = "parent"
	childRole  = "child"
)

// Init never returns in one of the helpers for job control. Elsewhere it does nothing.
func Init() {
	if len(os.Args) == 2 && os.Args[0] == helperName {
		_ = idle(os.Args[1]) // Its starter sees a failure as silence.
		os.Exit(0)
	}
}

// idle lasts until the pty hangs up.
func idle(role string) error {
	signal.Ignore(append(processes.Passed(), syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)...)
	err := linux.CloseInheritedAbove(unix.Stderr)
	tty, openErr := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	session, sessionErr := unix.Getsid(0)
	if err = errors.Join(err, openErr, sessionErr); err == nil && role == parentRole {
		err = agent.StartHelper(&syscall.SysProcAttr{Setpgid: true, Pgid: session}, helperName, childRole)
	}
	if err == nil {
		_, err = os.Stdout.Write([]byte{0})
	}
	for err == nil || errors.Is(err, unix.EINTR) {
		if _, err = unix.Poll([]unix.PollFd{{Fd: int32(tty)}}, -1); err == nil {
			break
		}
	}
	return err
}
