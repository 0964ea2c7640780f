// Package smallfile reads files that should be short, such as a token or a policy, without trusting that they are.
package smallfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pipeWait leaves time to type a passphrase, as for --token-file <(pass show token).
const pipeWait = time.Minute //limit:pipe-wait

// Read returns at most the first limit bytes. To tell a file that is too long, ask for one more than it may have.
func Read(path string, limit int64) ([]byte, error) { return read(path, limit, pipeWait) }

func read(path string, limit int64, wait time.Duration) ([]byte, error) {
	file, err := open(path, wait)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return data, explain(err, path, wait)
}

// Open is for a long file that is read in pieces. Only the wait for the first is bounded.
func Open(path string) (*os.File, error) {
	file, err := open(path, pipeWait)
	if err == nil {
		_ = file.SetReadDeadline(time.Time{}) // A file on disk has none.
	}
	return file, err
}

// open returns a file that has something to read, or has ended. Reading it fails once wait is over.
func open(path string, wait time.Duration) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil || file.SetReadDeadline(time.Now().Add(wait)) != nil { // Only what can keep a reader waiting takes a deadline.
		return file, err
	}
	// A named pipe reads as empty until its writer has opened it.
	raw, err := file.SyscallConn()
	if err == nil {
		err = raw.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}
	if err != nil {
		_ = file.Close()
		return nil, explain(err, path, wait)
	}
	return file, nil
}

func explain(err error, path string, wait time.Duration) error {
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("this pipe or device did not end within %.0f s; name a regular file", wait.Seconds())}
}
