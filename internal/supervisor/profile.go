package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// placeProfile returns a client's profile folder with its links resolved, unless it
// overlaps the state folder. browser.Start makes the folder and locks it.
func placeProfile(dir, stateDir string) (string, error) {
	profile, err := resolve(dir)
	if err != nil {
		return "", fmt.Errorf("cannot use the profile %q: %w", dir, err)
	}
	state, err := resolve(stateDir)
	if err != nil {
		return "", err
	}
	if within(profile, state) || within(state, profile) {
		return "", fmt.Errorf("the profile %q overlaps the state folder, where the browser could change its own record; choose another --user-data-dir", dir)
	}
	return profile, nil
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
