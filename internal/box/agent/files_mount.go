package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// PinnedTree is the folder, in the overlay, that holds a covered copy of every mount. See pin.
const PinnedTree = "/pins/tree"

// apply turns the view into mounts. scratch is a folder of our own tmpfs, and terminal the agent's pty or "".
func (f *Files) apply(scratch, terminal string) error {
	empty := filepath.Join(scratch, "empty")
	if err := os.WriteFile(empty, nil, 0o444); err != nil {
		return err
	}
	f.Rules[scratch] = writable
	// What is to be shown is copied first, since the mounts cover it.
	paths, sources := f.changes(), map[string]int{}
	for _, path := range paths {
		source, a := path, f.Rules[path]
		switch content, filled := f.Copies[path]; {
		case a.shown():
		case a == private || isFolder(path):
			continue
		case filled:
			source = filepath.Join(scratch, fmt.Sprint("copy-", len(sources)))
			if err := os.WriteFile(source, []byte(content), 0o444); err != nil {
				return err
			}
		default:
			source = empty
		}
		var err error
		if sources[path], err = copyMounts(source, a == writable); unlessGone(err) != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if terminal != "" { // Programs find their terminal's name by looking in /dev.
		var err error
		if sources[console], err = copyMounts(terminal, false); err != nil {
			return fmt.Errorf("%s: %w", terminal, err)
		}
		paths = append(paths, console)
	}
	if f.Rules["/"] != writable {
		if err := makeReadOnly("/", unix.AT_RECURSIVE); err != nil {
			return err
		}
	}
	var covers []string
	for _, path := range paths {
		source, copied := sources[path]
		if !copied && f.Rules[path] == hidden {
			covers = append(covers, path)
		}
		if err := f.mount(path, source, copied); unlessGone(err) != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := f.fillCovers(covers); err != nil {
		return err
	}
	if err := unix.Mount("sallyport", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"); err != nil {
		return fmt.Errorf("/dev/pts: %w", err)
	}
	return f.pin(scratch+PinnedTree, empty)
}

// changes lists the paths that need a mount, each after those above it. Fewer mounts let more renames work.
func (f *Files) changes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Rules)), func(path string) bool {
		_, filled := f.Copies[path]
		return f.Rules[path] == f.at(filepath.Dir(path)) && !filled
	})
}

// unlessGone lets a file vanish while the box is made.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// copyMounts returns a detached copy of all that is at a path. It closes at exec.
func copyMounts(path string, write bool) (int, error) {
	tree, err := linux.CloneTree(path)
	if err == nil && !write {
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return tree, err
}

// mount puts a copy at a path, or else an empty folder.
func (f *Files) mount(path string, source int, copied bool) error {
	folder := !copied
	if copied {
		var info unix.Stat_t
		if unix.Fstat(source, &info) != nil {
			return fs.ErrNotExist
		}
		folder = info.Mode&unix.S_IFMT == unix.S_IFDIR
	}
	if !f.at(filepath.Dir(path)).shown() {
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if folder {
			err = errors.Join(err, os.MkdirAll(path, 0o755))
		} else {
			err = errors.Join(err, os.WriteFile(path, nil, 0o444))
		}
		if err != nil {
			return err
		}
	}
	switch {
	case copied:
		return unix.MoveMount(source, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	case path == "/dev/shm":
		return unix.Mount("sallyport", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
	case f.Rules[path] == private:
		return unix.Mount("sallyport", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700")
	}
	return unix.Mount("sallyport", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755")
}

// fillCovers puts the links and the empty folders into what covers a hidden folder, and then closes that.
func (f *Files) fillCovers(covers []string) (err error) {
	for link, target := range f.Links {
		if !f.at(filepath.Dir(link)).shown() {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
		}
	}
	for _, folder := range f.Folders {
		if f.at(folder) == hidden {
			err = errors.Join(err, os.MkdirAll(folder, 0o755))
		}
	}
	for _, path := range covers {
		err = errors.Join(err, unlessGone(makeReadOnly(path, 0)))
	}
	return err
}

// pin stops the agent from renaming or removing the way to a protected path. The kernel refuses
// that for a mount point anywhere in the namespace, so the mounts go in a covered copy of the tree.
// In place, they would make the agent's own renames between folders fail with EXDEV.
func (f *Files) pin(tree, file string) error {
	dir := filepath.Dir(tree)
	folder := filepath.Join(dir, "empty")
	if err := errors.Join(os.MkdirAll(tree, 0o700), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	if err := unix.Mount("/", tree, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	slices.Sort(f.Pinned)
	for _, path := range slices.Backward(slices.Compact(f.Pinned)) {
		if f.at(filepath.Dir(path)) != writable || inside(path, "/proc") {
			continue
		}
		source := file
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			source = folder
		}
		if err := cover(source, tree+path); unlessGone(err) != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return unix.Mount("sallyport", dir, "tmpfs", unix.MS_RDONLY, "mode=0555")
}

func makeReadOnly(path string, flags uint) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
