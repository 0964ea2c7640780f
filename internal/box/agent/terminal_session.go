package agent

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"sallyport/internal/box/linux"

	"golang.org/x/sys/unix"
)

const (
	anchorName = "job-anchor"
	console    = "/dev/console" // the pty's path for the agent, whose /dev/pts holds only the terminals that it makes
)

// terminalPlan is how the set-up process exchanges the real terminal for the agent's own.
type terminalPlan struct {
	Real uint32 // its device number
	Own  string // the pty's path
}

// isReal also knows the terminal when it was opened as /dev/tty or /dev/console.
func (p *terminalPlan) isReal(fd int) bool {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFCHR {
		return false
	}
	device, err := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	return info.Rdev == uint64(p.Real) || err == nil && device == p.Real
}

// enter starts a session on the pty, and leaves no descriptor that leads to the real terminal.
func (p *terminalPlan) enter() error {
	own, err := unix.Open(p.Own, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(own) }()
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	if err := unix.IoctlSetInt(own, unix.TIOCSCTTY, 0); err != nil {
		return err
	}
	fds, err := linux.Inherited()
	if err != nil {
		return err
	}
	for _, fd := range fds {
		if p.isReal(fd) {
			if err := unix.Dup3(own, fd, 0); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{"GPG_TTY", "SSH_TTY"} {
		if os.Getenv(name) != "" {
			err = errors.Join(err, os.Setenv(name, console))
		}
	}
	return err
}

// startAnchor lets Ctrl+Z stop the agent. The kernel drops SIGTSTP for a process group unless a member has
// its parent in another group of the session. So one idle process makes that other group, and its child joins
// the agent's. The first is our sibling: the agent would not expect a child that it never started.
func startAnchor() error {
	return spawnAnchor("parent", &syscall.SysProcAttr{Setpgid: true, Cloneflags: unix.CLONE_PARENT})
}

func spawnAnchor(role string, attr *syscall.SysProcAttr) error {
	cmd := linux.Helper(attr, anchorName, role)
	cmd.Dir = "/"
	ready, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	return err
}

// anchor idles until the pty hangs up.
func anchor(role string) error {
	signal.Ignore(append(passedSignals, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)...)
	err := linux.CloseInheritedAbove(unix.Stderr)
	tty, openErr := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	session, sessionErr := unix.Getsid(0)
	if err = errors.Join(err, openErr, sessionErr); err == nil && role == "parent" {
		err = spawnAnchor("child", &syscall.SysProcAttr{Setpgid: true, Pgid: session})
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
