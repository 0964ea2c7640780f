package agent

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// console is the pty's path for the agent, whose /dev/pts holds only the terminals that it makes.
const console = "/dev/console"

// Terminal is a pty that takes the real terminal's place, so that the agent can neither read nor type an answer.
type Terminal struct {
	Real uint32 // the real one's device number
	Own  string // the pty's path
	// JobControl are the arguments of a helper that starts in the agent's session, with no more privilege than the agent.
	JobControl []string
}

// IsReal reports whether a descriptor is the real terminal, even one that was opened as /dev/tty or /dev/console.
func (t *Terminal) IsReal(fd int) bool {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFCHR {
		return false
	}
	device, err := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	return info.Rdev == uint64(t.Real) || err == nil && device == t.Real
}

// enter starts a session on the pty, and leaves no descriptor that leads to the real terminal.
func (t *Terminal) enter() error {
	own, err := unix.Open(t.Own, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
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
		if t.IsReal(fd) {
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

// startJobControl makes the helper our sibling: the agent would not expect a child that it never started.
func (t *Terminal) startJobControl() error {
	return StartHelper(&syscall.SysProcAttr{Setpgid: true, Cloneflags: unix.CLONE_PARENT}, t.JobControl...)
}

// StartHelper executes this program again, and returns when that process has written a byte to say that it is ready.
func StartHelper(attr *syscall.SysProcAttr, args ...string) error {
	cmd := linux.Helper(attr, args...)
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
