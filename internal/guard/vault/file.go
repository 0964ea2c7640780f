package vault

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/statedir"
)

const lockTimeout = 30 * time.Second

// lock keeps other writers out until the file is closed. Readers need none, since the vault is replaced whole.
func lock(stateDir string) (*os.File, error) {
	file, err := statedir.OpenLock(stateDir, "vault.lock")
	if err != nil {
		return nil, fmt.Errorf("lock the vault: %w", withRemedy(stateDir, err))
	}
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(5 * time.Millisecond) {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w; is another `sallyport secret` stuck?", file.Name(), err), file.Close())
		}
	}
}

// readFile refuses a FIFO or a device, which would hang its reader.
func readFile(path string, limit int64) ([]byte, fs.FileMode, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, 0, fmt.Errorf("%s is not a regular file of at most %d KiB; restore it from a backup", path, limit>>10)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return data, info.Mode().Perm(), err
}

// withRemedy says what to do about a file that is another user's.
func withRemedy(stateDir string, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return fmt.Errorf("%w; run this as the state folder's owner, or if root left files there, run `chown -R --reference=%[2]s %[2]s` as root", err, stateDir)
}

// publish makes data appear in the state folder whole and durably, as its owner's. place is Rename to replace, or Link never to.
// The caller holds the lock, so one draft name serves, and a crash's leftover goes with the next write.
func publish(stateDir, path string, data []byte, place func(in *os.Root, from, to string) error) error {
	folder, err := statedir.OpenFolder(stateDir, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	name := filepath.Base(path)
	draft := name + ".new"
	_ = folder.Remove(draft) // If it stays, the open below says so.
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Remove(draft) }()
	_, err = file.Write(data)
	if err := errors.Join(err, statedir.GiveToOwner(stateDir, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(folder, draft, name); err != nil {
		return err
	}
	entries, err := folder.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}
