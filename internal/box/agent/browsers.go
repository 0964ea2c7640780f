package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// coverBrowsers puts the shim over each installed browser, and at each channel's path.
func (p plan) coverBrowsers() error {
	shim := shimPath(p.Dir)
	for _, path := range p.Cover {
		if !p.Files.at(path).shown() {
			continue // The agent cannot see it.
		}
		if err := cover(shim, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	var grafted []string // folders that are ours to write in
	for _, path := range channelPaths {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue // Covered above, or closed to the agent too.
		}
		parent := nearestFolder(path)
		if parent == "/" {
			_, _ = fmt.Fprintln(os.Stderr, "sallyport: there is no /opt, so a client that asks for channel \"chrome\" will find no browser; create /opt to fix that")
			break
		}
		if !slices.ContainsFunc(grafted, func(dir string) bool { return sameDevice(dir, parent) }) {
			if err := graft(parent); err != nil {
				return fmt.Errorf("%s: %w", parent, err)
			}
			grafted = append(grafted, parent)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(shim, path)); err != nil {
			return err
		}
	}
	// A new entry here would be lost with the run, so let writing one fail.
	for _, dir := range grafted {
		if err := unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

// cover mounts source on path itself, even if that is a symbolic link.
func cover(source, path string) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.Mount(source, fmt.Sprintf("/proc/self/fd/%d", fd), "", unix.MS_BIND, "")
}

// graft replaces dir with a tmpfs that holds everything dir held, so that
// entries can be added without touching the host.
func graft(dir string) error {
	original, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	entries, err := original.ReadDir(-1)
	if err != nil {
		return err
	}
	if err := unix.Mount("sallyport", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return err
	}
	for _, entry := range entries {
		source := fmt.Sprintf("/proc/self/fd/%d/%s", original.Fd(), entry.Name())
		if err := carryOver(source, filepath.Join(dir, entry.Name()), entry.Type()); err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}

func carryOver(source, target string, kind fs.FileMode) (err error) {
	switch kind {
	case fs.ModeSymlink:
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	case fs.ModeDir:
		err = os.Mkdir(target, 0o755)
	default:
		err = os.WriteFile(target, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func nearestFolder(path string) string {
	for {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); path == "/" || err == nil && info.IsDir() {
			return path
		}
	}
}

func sameDevice(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}
