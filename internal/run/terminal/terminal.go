// Package terminal gives the agent a pty of its own, and relays between that and the real terminal except while a question shows.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/agent"
)

const (
	maxHeldNotices = 1 << 20         // bytes of our own stderr that wait for a question to close
	flushTime      = 5 * time.Second // at exit, for a terminal that takes nothing
	maxFlush       = 1 << 20         // bytes at exit; a pty holds far less, but a leftover process may write on
)

// Terminal is the relay. Spec, Attach, Signal and Close do nothing on a nil one.
// Every descriptor is our own non-blocking opening, so the lock is never held across a wait.
type Terminal struct {
	real, master, slave int
	wake                int // an eventfd that interrupts the relay's poll
	spec                agent.Terminal
	relaying            sync.WaitGroup

	mu           sync.Mutex
	agent        *agent.Process
	closed, gone bool // gone: the real terminal has hung up
	asking       bool
	stopAsked    bool   // by Ctrl+Z
	output, keys []byte // read, and not yet written
	notices      []byte
	stderr       io.Writer
	screen       screen
	keyboard
}

// Open returns nil if we have no controlling terminal. Our own messages must
// from now on go through the Terminal's Write, which passes them to stderr.
func Open(stderr io.Writer) (*Terminal, error) {
	const flags = unix.O_RDWR | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	real, err := unix.Open("/dev/tty", flags, 0)
	if err != nil {
		return nil, nil // The prompt cannot open it either.
	}
	t := &Terminal{real: real, master: -1, slave: -1, wake: -1, stderr: stderr}
	t.spec.JobControl = []string{helperName, parentRole}
	if err := t.openPty(flags); err != nil {
		t.closeFiles()
		return nil, fmt.Errorf("cannot give the agent its own terminal: %w; check /dev/ptmx and /dev/pts, or start with setsid to run without one", err)
	}
	return t, nil
}

func (t *Terminal) openPty(flags int) (err error) {
	if t.spec.Real, err = unix.IoctlGetUint32(t.real, unix.TIOCGDEV); err != nil {
		return err
	}
	if t.master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return err
	}
	if err = unix.IoctlSetPointerInt(t.master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	number, err := unix.IoctlGetUint32(t.master, unix.TIOCGPTN)
	if err != nil {
		return err
	}
	t.spec.Own = fmt.Sprint("/dev/pts/", number)
	if t.slave, err = unix.Open(t.spec.Own, flags, 0); err != nil {
		return err
	}
	if t.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return err
	}
	t.isStdin, t.isStderr = t.spec.IsReal(0), t.spec.IsReal(2)
	t.copySize()
	return t.copyMode()
}

// Spec is what the agent's box needs to put the pty in the real terminal's place.
func (t *Terminal) Spec() *agent.Terminal {
	if t == nil {
		return nil
	}
	return &t.spec
}

// Suspend stops the relay in both directions until resume, and leaves the terminal in its own mode.
// The caller must write reset before anything else.
func (t *Terminal) Suspend() (reset string, resume func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asking, t.stopAsked = true, false
	t.restoreMode()
	t.beforeQuestion, _ = unix.IoctlGetTermios(t.real, unix.TCGETS)
	return t.screen.reset(), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.output = append([]byte(t.screen.restore()), t.output...)
		if t.screen.usesControls {
			t.signalLocked(unix.SIGWINCH) // A full-screen program draws itself anew.
		}
		_, _ = t.stderr.Write(t.notices)
		t.asking, t.notices = false, nil
		t.wakeRelay()
	}
}

// Write prints one of our own messages. They quote the agent, so they too wait while a question shows.
func (t *Terminal) Write(message []byte) (int, error) {
	t.mu.Lock()
	text := message
	switch {
	case !t.isStderr:
	case t.asking:
		if len(t.notices)+len(message) <= maxHeldNotices { // The record has the rest.
			t.notices = append(t.notices, message...)
		}
		t.mu.Unlock()
		return len(message), nil
	case t.saved != nil && t.applied.Oflag&unix.OPOST == 0:
		text = bytes.ReplaceAll(message, []byte("\n"), []byte("\r\n"))
	}
	t.mu.Unlock()
	if _, err := t.stderr.Write(text); err != nil {
		return 0, err
	}
	return len(message), nil
}

// Close shows the agent's last output and restores the terminal's mode. No question may be showing.
func (t *Terminal) Close() {
	if t == nil {
		return
	}
	t.mu.Lock()
	again := t.closed
	if t.closed = true; !again {
		t.wakeRelay()
	}
	t.mu.Unlock()
	if again {
		return
	}
	t.relaying.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush()
	t.restoreMode()
	t.closeFiles()
}

func (t *Terminal) flush() {
	for shown := 0; shown < maxFlush && !t.gone; {
		n := t.show()
		if shown += n; n > 0 {
			continue
		}
		if len(t.output) == 0 {
			return
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(t.real), Events: unix.POLLOUT}}, int(flushTime.Milliseconds())); ready == 0 {
			return
		}
	}
}

func (t *Terminal) wakeRelay() { _, _ = unix.Write(t.wake, []byte{1, 0, 0, 0, 0, 0, 0, 1}) }

func (t *Terminal) closeFiles() {
	for _, fd := range []*int{&t.real, &t.master, &t.slave, &t.wake} {
		_ = unix.Close(*fd)
		*fd = -1
	}
}
