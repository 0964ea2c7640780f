package terminal

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/agent"
)

const (
	relayChunk = 4096 // bytes
	// relayTick is how soon we notice what nothing announces: a new mode, or that we are in the foreground.
	relayTick = 50 * time.Millisecond
)

// Attach starts the relay, which runs until Close.
func (t *Terminal) Attach(p *agent.Process) {
	if t == nil {
		return
	}
	t.mu.Lock()
	t.agent = p
	t.mu.Unlock()
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGCONT, syscall.SIGTSTP)
	t.relaying.Go(func() {
		defer signal.Stop(signals)
		// A shell may take the terminal between our check and our read, which must then fail, and not stop us in our own mode.
		withBlocked(unix.SIGTTIN, func() {
			for waits := t.step(signals); waits != nil; waits = t.step(signals) {
				_, _ = unix.Poll(waits, int(relayTick.Milliseconds())) // An interruption only brings the next step forward.
			}
		})
	})
}

// step moves what can move now, and returns what to wait for, or nil at the end.
func (t *Terminal) step(signals <-chan os.Signal) []unix.PollFd {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil
	}
	_, _ = unix.Read(t.wake, make([]byte, 8))
	for len(signals) > 0 {
		if <-signals == syscall.SIGTSTP {
			t.signalLocked(unix.SIGTSTP)
			t.stopAsked = true
			continue
		}
		t.applied = unix.Termios{} // A shell may have set its own mode meanwhile.
		if t.stopAsked {           // The job was continued before we had stopped.
			t.signalLocked(unix.SIGCONT)
			t.stopAsked = false
		}
	}
	// By stopping itself, the agent must not disturb a question.
	if (!t.asking || t.stopAsked) && hasStopped(t.agent.Pid()) {
		t.stopAsked = false
		t.stopWithAgent(signals)
	}
	if _, err := unix.IoctlGetTermios(t.real, unix.TCGETS); errors.Is(err, unix.EIO) && !t.gone {
		_ = unix.Close(t.master) // This hangs up the agent's terminal too.
		t.gone, t.master = true, -1
	}
	waits := []unix.PollFd{{Fd: int32(t.wake), Events: unix.POLLIN}}
	if t.asking || t.gone {
		return waits
	}
	t.copySize()
	t.followMode()
	t.show()
	t.passKeys()
	real, master := unix.PollFd{Fd: int32(t.real)}, unix.PollFd{Fd: int32(t.master)}
	if len(t.output) > 0 {
		real.Events |= unix.POLLOUT
	} else {
		master.Events |= unix.POLLIN
	}
	if len(t.keys) > 0 {
		master.Events |= unix.POLLOUT
	} else if t.saved != nil {
		real.Events |= unix.POLLIN
	}
	return append(waits, real, master)
}

// show returns how many bytes of the agent's output it wrote.
func (t *Terminal) show() int {
	if len(t.output) == 0 {
		t.output, _ = readSome(t.master)
		if addsReturns(t.master) && addsReturns(t.real) { // Once is enough.
			t.output = bytes.ReplaceAll(t.output, []byte("\r\n"), []byte("\n"))
		}
	}
	if len(t.output) == 0 {
		return 0
	}
	n, err := unix.Write(t.real, t.output)
	if err != nil {
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			t.output = nil // The terminal has gone.
		}
		return 0
	}
	t.screen.note(t.output[:n])
	t.output = t.output[n:]
	return n
}

func (t *Terminal) passKeys() {
	if len(t.keys) == 0 && t.saved != nil && t.foreground() {
		t.keys, _ = readSome(t.real)
	}
	if n, err := unix.Write(t.master, t.keys); err == nil {
		t.keys = t.keys[n:]
	}
}

func readSome(fd int) ([]byte, error) {
	chunk := make([]byte, relayChunk)
	n, err := unix.Read(fd, chunk)
	return chunk[:max(n, 0)], err
}

// Signal passes on what was sent to our process group.
func (t *Terminal) Signal(sig syscall.Signal) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signalLocked(sig)
}

func (t *Terminal) signalLocked(sig syscall.Signal) {
	if group, err := unix.IoctlGetUint32(t.master, unix.TIOCGPGRP); err == nil && group > 1 {
		_ = unix.Kill(-int(group), sig) // It may have just exited.
	} else if t.agent != nil {
		t.agent.Signal(sig)
	}
}

// hasStopped is true once for each stop.
func hasStopped(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WNOHANG, nil) == nil && info.Signo != 0
}

// stopWithAgent shows our shell a stopped job, and returns after fg or bg.
// Where no shell could continue us, the kernel drops the signal.
func (t *Terminal) stopWithAgent(signals <-chan os.Signal) {
	if t.asking {
		t.saved = t.beforeQuestion
	} else {
		t.flush()
	}
	t.restoreMode()
	if len(signals) > 0 { // Perhaps fg has come already, and none would follow.
		t.signalLocked(unix.SIGCONT)
		return
	}
	// Go cannot give a signal that it has caught its default action back.
	const setSize = 8
	var usual, ours [8]uint64
	sigaction := func(set, old *[8]uint64) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), setSize, 0, 0)
	}
	// Blocked here while both are sent, so that we stop once, whichever thread is first: SIGCONT drops the other.
	withBlocked(unix.SIGTSTP, func() {
		_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
		sigaction(&usual, &ours)
		_ = unix.Kill(0, unix.SIGTSTP)
	})
	sigaction(&ours, nil)
	t.signalLocked(unix.SIGCONT)
	if t.asking { // Even if we never stopped, the prompt must set its mode again.
		_ = unix.Kill(unix.Getpid(), unix.SIGCONT)
	}
}

// withBlocked runs do on a thread that blocks sig meanwhile.
func withBlocked(sig syscall.Signal, do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (sig - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) // It fails only for bad arguments.
	do()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
