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
)

const lockTimeout = 30 * time.Second

// lock keeps other writers out until the file is closed. Readers need none, since the vault is replaced whole.
func lock(stateDir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(stateDir, "vault.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the vault: %w", err)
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

// publish makes data appear at path whole and durably. place is os.Rename to replace, or os.Link never to.
// The caller holds the lock, so one draft name serves, and a crash's leftover goes with the next write.
func publish(path string, data []byte, place func(from, to string) error) error {
	draft := path + ".new"
	_ = os.Remove(draft) // If it stays, the open below says so.
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(draft, path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
