// Package scratch makes private temporary folders, and removes those that a killed process left.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"sallyport/internal/state/safefile"

	"golang.org/x/sys/unix"
)

const (
	prefix = "sallyport-"
	// mark is made once the folder is locked. It tells ours from a stranger's of a like name.
	mark = ".locked-while-in-use"
)

var sweepOnce sync.Once

// New makes a private temporary folder, and first clears those that killed processes left.
// The path is absolute, because the agent may change its directory.
func New() (dir string, remove func(), err error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		sweepOnce.Do(func() { sweep(parent) })
		dir, err = os.MkdirTemp(parent, prefix)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a writable one", err)
	}
	// A folder that cannot be locked or marked still serves, and is never swept.
	folder, err := safefile.OpenLocked(dir)
	if err == nil {
		_ = os.WriteFile(filepath.Join(dir, mark), nil, 0o400)
	}
	return dir, func() { _, _ = os.RemoveAll(dir), folder.Close() }, nil
}

// sweep leaves whatever it cannot read or remove.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if number, ours := strings.CutPrefix(entry.Name(), prefix); ours && strings.Trim(number, "0123456789") == "" {
			_ = removeAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
}

// removeAbandoned goes one level deep, as the folder does. An agent could have moved anything into it.
func removeAbandoned(dir string) error {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	fd := int(folder.Fd())
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || int(stat.Uid) != os.Geteuid() {
		return err
	}
	if err := unix.Fstatat(fd, mark, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if err := safefile.Lock(folder, 0); err != nil {
		return err
	}
	names, err := folder.Readdirnames(-1)
	for _, name := range names {
		if errors.Is(unix.Unlinkat(fd, name, 0), unix.EISDIR) {
			_ = unix.Unlinkat(fd, name, unix.AT_REMOVEDIR) // If it is not empty, the last step says so.
		}
	}
	return errors.Join(err, unix.Rmdir(dir))
}
