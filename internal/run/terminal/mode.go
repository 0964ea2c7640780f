package terminal

import (
	"errors"

	"golang.org/x/sys/unix"
)

// keyboard is the state of the real terminal's mode.
type keyboard struct {
	isStdin, isStderr bool

	first   unix.Termios  // the pty's mode as we gave it
	guessed bool          // first was copied in the background, so it may be a line editor's
	saved   *unix.Termios // the real mode to restore; set while we relay keys
	applied unix.Termios

	beforeQuestion *unix.Termios // for the shell, if we stop while the prompt has set its own
}

func (t *Terminal) foreground() bool {
	group, err := unix.IoctlGetUint32(t.real, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func (t *Terminal) copyMode() error {
	mode, err := unix.IoctlGetTermios(t.real, unix.TCGETS)
	if err != nil {
		return err
	}
	if err := unix.IoctlSetTermios(t.slave, unix.TCSETS, mode); err != nil {
		return err
	}
	if mode, err = unix.IoctlGetTermios(t.slave, unix.TCGETS); err == nil { // A pty refuses some settings.
		t.first, t.guessed = *mode, !t.foreground()
	}
	return err
}

// copySize makes the kernel send the agent SIGWINCH if the size is new.
func (t *Terminal) copySize() {
	if size, err := unix.IoctlGetWinsize(t.real, unix.TIOCGWINSZ); err == nil {
		_ = unix.IoctlSetWinsize(t.master, unix.TIOCSWINSZ, size) // It fails only once the terminal is gone.
	}
}

// followMode takes the keys if they are the agent's. Where its stdin is a pipe they may be another
// program's, such as an MCP client's, so we wait until the agent sets a mode or waits in a read.
func (t *Terminal) followMode() {
	wanted, err := unix.IoctlGetTermios(t.master, unix.TCGETS)
	if err != nil || !t.foreground() {
		t.restoreMode()
		return
	}
	if t.guessed && *wanted == t.first && t.copyMode() == nil {
		*wanted = t.first
	}
	t.guessed = false
	if !t.isStdin && *wanted == t.first && !t.agentIsReading() {
		t.restoreMode()
		return
	}
	if t.saved == nil {
		if t.saved, err = unix.IoctlGetTermios(t.real, unix.TCGETS); err != nil {
			t.saved = nil
			return
		}
		t.applied = unix.Termios{}
		t.takeTypedLines()
	}
	if mode := relayMode(*t.saved, wanted); mode != t.applied && unix.IoctlSetTermios(t.real, unix.TCSETS, &mode) == nil {
		t.applied = mode
	}
}

// agentIsReading relies on a terminal having one reader at a time: an empty read fails only behind another.
func (t *Terminal) agentIsReading() bool {
	_, err := unix.Read(t.slave, nil)
	return errors.Is(err, unix.EAGAIN)
}

// takeTypedLines keeps a Ctrl+D that was typed ahead, which leaving line mode would turn into a zero byte.
func (t *Terminal) takeTypedLines() {
	for t.saved.Lflag&unix.ICANON != 0 && len(t.keys) < relayChunk {
		line, err := readSome(t.real)
		if err != nil {
			return
		}
		if t.keys = append(t.keys, line...); len(line) == 0 || line[len(line)-1] != '\n' {
			t.keys = append(t.keys, t.saved.Cc[unix.VEOF])
		}
	}
}

// relayMode leaves editing and echo to the pty. Signal keys, flow control and line ends stay with the
// real terminal, as the agent set them, because the rest of a script or pipeline depends on them too.
func relayMode(mode unix.Termios, wanted *unix.Termios) unix.Termios {
	mode.Iflag = mode.Iflag&^(unix.ICRNL|unix.INLCR|unix.IGNCR|unix.ISTRIP|unix.IXON) | wanted.Iflag&unix.IXON
	mode.Lflag = mode.Lflag&^(unix.ICANON|unix.ECHO|unix.ECHONL|unix.IEXTEN|unix.ISIG) | wanted.Lflag&unix.ISIG
	if wanted.Oflag&crlf != crlf {
		mode.Oflag &^= unix.OPOST
	}
	for _, key := range []int{unix.VINTR, unix.VQUIT, unix.VSUSP} {
		mode.Cc[key] = wanted.Cc[key]
	}
	mode.Cc[unix.VMIN], mode.Cc[unix.VTIME] = 1, 0
	return mode
}

// restoreMode restores the real terminal's mode, and so ends the relay of keys.
func (t *Terminal) restoreMode() {
	saved := t.saved
	if t.saved = nil; saved == nil {
		return
	}
	// A shell takes the terminal as soon as a script around us stops, and not every shell sets its own mode.
	if now, err := unix.IoctlGetTermios(t.real, unix.TCGETS); err != nil || *now != t.applied && !t.foreground() {
		return
	}
	withBlocked(unix.SIGTTOU, func() {
		_ = unix.IoctlSetTermios(t.real, unix.TCSETS, saved) // It fails only once the terminal is gone.
	})
}

const crlf = unix.OPOST | unix.ONLCR

func addsReturns(fd int) bool {
	mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil && mode.Oflag&crlf == crlf
}
