package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// OverlaySource is the source of the overlay's mount, by which a process can tell that it is in a box.
const OverlaySource = "sallyport-shim"

// Overlay is a folder that only the agent sees, with the host's files whose places its own take.
// It adds files and covers others, so it shows the agent nothing more of the host.
type Overlay struct {
	Dir   string                 // an empty private folder, where it appears
	Files map[string]OverlayFile // by path below Dir
	Links map[string]string      // their targets, by path below Dir
	// Aliases gives one of Links further names in its folder. Thousands of these cost far less than as many links.
	Aliases map[string][]string
	// Replace names, for a file of the host's, the one of Files that is shown in its place.
	Replace map[string]string

	Shim     string   // the one of Files that stands in for every browser
	Browsers []string // installed ones, which it covers
	Channels []string // where it appears if nothing is there
}

// OverlayFile is a regular file in an Overlay.
type OverlayFile struct {
	Content []byte
	Mode    fs.FileMode
}

// validate keeps a name from leading out of the folder, which would write or mount one of the host's files.
func (o Overlay) validate() error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(o.Files)), maps.Keys(o.Links))
	for link, aliases := range o.Aliases {
		names = append(append(names, link), aliases...)
	}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the agent's overlay has no file %q", name)
		}
	}
	for _, name := range slices.AppendSeq([]string{o.Shim}, maps.Values(o.Replace)) {
		if _, found := o.Files[name]; !found {
			return fmt.Errorf("the agent's overlay has no file %q", name)
		}
	}
	return nil
}

// fill uses a tmpfs: nothing is left on the host, and a noexec /tmp does not matter.
func (o Overlay) fill() error {
	err := unix.Mount(OverlaySource, o.Dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755")
	if err != nil {
		return err
	}
	place := func(name string) string {
		path := filepath.Join(o.Dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755) // Then the entry fails too.
		return path
	}
	for name, file := range o.Files {
		err = cmp.Or(err, os.WriteFile(place(name), file.Content, file.Mode))
	}
	for name, target := range o.Links {
		err = cmp.Or(err, os.Symlink(target, place(name)))
	}
	for link, aliases := range o.Aliases {
		folder, failure := unix.Open(filepath.Dir(place(link)), unix.O_PATH|unix.O_CLOEXEC, 0) // It closes at exec.
		err = cmp.Or(err, failure)
		for _, alias := range aliases {
			err = cmp.Or(err, unix.Linkat(folder, filepath.Base(link), folder, alias, 0))
		}
	}
	return err
}

// replaceFiles comes before Files.apply, which makes these mounts read-only with the rest.
func (o Overlay) replaceFiles() error {
	for path, name := range o.Replace {
		if err := cover(filepath.Join(o.Dir, name), path); unlessGone(err) != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// coverBrowsers puts the shim over each installed browser, and at each channel's path.
func (o Overlay) coverBrowsers(view *Files) error {
	shim := filepath.Join(o.Dir, o.Shim)
	for _, path := range o.Browsers {
		if !view.at(path).shown() {
			continue // The agent cannot see it.
		}
		if err := cover(shim, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	var copied []string // folders that are ours to write in
	for _, path := range o.Channels {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue // Covered above, or closed to the agent too.
		}
		parent := nearestFolder(path)
		if parent == "/" {
			_, _ = fmt.Fprintln(os.Stderr, "sallyport: there is no /opt, so a client that asks for channel \"chrome\" will find no browser; create /opt to fix that")
			break
		}
		if !slices.ContainsFunc(copied, func(dir string) bool { return sameDevice(dir, parent) }) {
			if err := copyToTmpfs(parent); err != nil {
				return fmt.Errorf("%s: %w", parent, err)
			}
			copied = append(copied, parent)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(shim, path)); err != nil {
			return err
		}
	}
	// A new entry here would be lost with the run, so let writing one fail.
	for _, dir := range copied {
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

// copyToTmpfs replaces dir with a tmpfs that holds everything dir held, so that
// entries can be added without touching the host.
func copyToTmpfs(dir string) error {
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
		if err := showEntry(source, filepath.Join(dir, entry.Name()), entry.Type()); err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}

func showEntry(source, target string, kind fs.FileMode) (err error) {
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
