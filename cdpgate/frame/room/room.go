// Package room tells whether a write to a client would wait.
package room

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/cdpgate/frame"
)

// least is the page that a writable pipe or socket is sure to take, less a message's framing.
const least = 4000

// For is true if w is a file or a socket that takes size bytes at once.
func For(w any, size int) (has bool) {
	file, isFile := w.(syscall.Conn)
	if !isFile || size > least {
		return false
	}
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // It fails for a closed file, which has no room.
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
			has = ready == 1
		})
	}
	return has
}

// Pipe is a frame.Pipe that is also a frame.Prompt.
func Pipe(r, w *os.File) frame.Conn { return pipe{frame.Pipe(r, w), w} }

type pipe struct {
	frame.Conn
	w *os.File
}

func (p pipe) HasRoom(size int) bool { return For(p.w, size) }
