package prompt

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	writeTime  = 2 * time.Second // for a terminal that takes nothing
	writeChunk = 512             // bytes
)

var errBackground = errors.New("another job has the terminal")

// terminal is our own opening of the controlling terminal, so its O_NONBLOCK does not reach other programs.
// Each use checks that we are in the foreground: otherwise the kernel would stop us, and the agent too.
type terminal struct {
	fd    int
	file  *os.File
	saved *unix.Termios // the mode to restore, if we changed it
}

// openTerminal returns nil if there is none.
func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &terminal{fd: fd, file: os.NewFile(uintptr(fd), "/dev/tty")}
}

func (t *terminal) foreground() bool {
	group, err := unix.IoctlGetUint32(t.fd, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// take puts the terminal in a mode that gives us each key.
func (t *terminal) take() error {
	if !t.foreground() {
		return errBackground
	}
	saved, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	if err != nil {
		return err
	}
	mode := *saved
	mode.Lflag = mode.Lflag&^(unix.ICANON|unix.ECHO|unix.IEXTEN) | unix.ISIG
	mode.Iflag &^= unix.IGNCR | unix.ISTRIP
	mode.Oflag |= unix.OPOST | unix.ONLCR
	mode.Cc[unix.VMIN], mode.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(t.fd, unix.TCSETS, &mode); err != nil {
		return err
	}
	t.saved = saved
	return nil
}

func (t *terminal) discard() error {
	if !t.foreground() {
		return errBackground
	}
	return unix.IoctlSetInt(t.fd, unix.TCFLSH, unix.TCIFLUSH)
}

// release keeps a half-typed answer from the agent, and restores the mode.
func (t *terminal) release() {
	if t.discard() == nil && t.saved != nil {
		_ = unix.IoctlSetTermios(t.fd, unix.TCSETS, t.saved) // It fails only once the terminal is gone.
	}
	t.saved = nil
}

// read returns what has been typed, or nothing after wait. No read is ever left pending.
func (t *terminal) read(wait time.Duration) ([]byte, error) {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(t.fd), Events: unix.POLLIN}}, int(wait.Milliseconds()))
	if !t.foreground() {
		return nil, errBackground
	}
	if ready <= 0 {
		return nil, nil
	}
	typed := make([]byte, 4096) // the kernel's longest line
	switch n, err := unix.Read(t.fd, typed); {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return nil, nil
	case err != nil:
		return nil, err
	case n == 0:
		return nil, io.EOF
	default:
		return typed[:n], nil
	}
}

func (t *terminal) write(text string) error {
	for text != "" {
		if !t.foreground() {
			return errBackground
		}
		_ = t.file.SetWriteDeadline(time.Now().Add(writeTime)) // Without one, the write fails instead of waiting.
		n, err := t.file.WriteString(text[:min(len(text), writeChunk)])
		if err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}
