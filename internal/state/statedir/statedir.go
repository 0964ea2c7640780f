// Package statedir finds the folder that holds Sallyport's state, and names the runs in it.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Locate returns the absolute path of the state folder without making it: flag, else SALLYPORT_STATE_DIR,
// else systemd's STATE_DIRECTORY, else "sallyport" in XDG's state home.
func Locate(flag string) (string, error) {
	// systemd joins several folders with colons.
	service, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	for _, dir := range []string{flag, os.Getenv("SALLYPORT_STATE_DIR"), service} {
		if dir != "" {
			return filepath.Abs(dir)
		}
	}
	return Usual()
}

// Usual returns the state folder of a person who has set none.
func Usual() (string, error) {
	// The XDG specification says to ignore a relative path.
	if xdg := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "sallyport"), nil
	}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "sallyport"), nil
	}
	return "", errors.New("no state folder, since HOME is not set; pass --state-dir or set SALLYPORT_STATE_DIR")
}

// Resolve is Locate, and makes the folder with mode 0700 if it is missing. A folder that is already
// there keeps its mode, which may be its owner's choice; what Sallyport makes inside is private anyway.
func Resolve(flag string) (string, error) {
	dir, err := Locate(flag)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("make the state folder: %w; choose another with --state-dir", err)
	}
	return dir, nil
}
