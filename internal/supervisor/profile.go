package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// claimProfile checks a client's profile folder, makes it, and locks it until the
// returned file is closed. The file's name is the folder with its links resolved.
func claimProfile(dir, stateDir string) (*os.File, error) {
	profile, err := resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use the profile %q: %w", dir, err)
	}
	state, err := resolve(stateDir)
	if err != nil {
		return nil, err
	}
	if within(profile, state) || within(state, profile) {
		return nil, fmt.Errorf("the profile %q overlaps the state folder, where the browser could change its own record; choose another --user-data-dir", dir)
	}
	if err := os.MkdirAll(profile, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the profile: %w", err)
	}
	lock, err := os.Open(profile)
	if err != nil {
		return nil, fmt.Errorf("cannot use the profile: %w", err)
	}
	// Chromium's own lock holds a process id, which means nothing in another box.
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("cannot lock the profile %q: %w; close the browser that uses it, or choose another", dir, err)
	}
	return lock, nil
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return resolved, err
	}
	if _, err := os.Lstat(path); err == nil {
		return "", fmt.Errorf("%s is a link to nothing", path)
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
