package vault

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/safefile"
	"sallyport/internal/state/statedir"
)

const lockTimeout = 30 * time.Second

// lock keeps other writers out until the file is closed. Readers need none, since the vault is replaced whole.
func lock(stateDir string) (*os.File, error) {
	file, err := statedir.OpenLock(stateDir, "vault.lock")
	if err != nil {
		return nil, fmt.Errorf("lock the vault: %w", withRemedy(stateDir, err))
	}
	if err := safefile.Lock(file, lockTimeout); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; is another `sallyport secret` stuck?", err), file.Close())
	}
	return file, nil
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
