package safefile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const lockPoll = time.Millisecond

// ErrLocked means that another holder has the lock.
var ErrLocked error = unix.EWOULDBLOCK

// Lock takes the exclusive lock of a file or folder, and waits at most that long for it; 0 tries once.
// Like every lock here, it holds until the file is closed or the process dies.
func Lock(file *os.File, wait time.Duration) error {
	for deadline := time.Now().Add(wait); ; time.Sleep(lockPoll) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrLocked) || !time.Now().Before(deadline) {
			return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}

// LockShared waits for a lock that keeps out only Lock.
func LockShared(file *os.File) error {
	return unix.Flock(int(file.Fd()), unix.LOCK_SH)
}

// OpenLocked opens a file or folder that exists, and tries once to lock it.
func OpenLocked(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := Lock(file, 0); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// LockWriter marks a file that is open for writing as having a writer. It is independent of Lock,
// and differs in that HasWriter can ask about it without getting in a writer's way.
func LockWriter(file *os.File) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
}

// HasWriter reports whether another open file holds LockWriter.
func HasWriter(file *os.File) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock)
	return err == nil && lock.Type != unix.F_UNLCK, err
}
