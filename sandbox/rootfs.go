package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

const (
	// staging is where the new root is put together. Any folder would do, since
	// every source is open by then, and this one is always there.
	staging = "/dev"
	// scratchOptions bounds /tmp and /dev/shm, each of which lives in memory.
	scratchOptions = "mode=1777,size=4g"

	dataOnly = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// tree is a detached mount on its way into the box.
type tree struct {
	fd         int
	target     string
	attributes uint64
}

func openTrees(mounts []plannedMount) ([]tree, error) {
	var trees []tree
	for _, device := range devices {
		fd, err := linux.CloneTree(device)
		if err != nil {
			return nil, stepError{StepNamespaces, fmt.Errorf("mount %s: %w", device, err)}
		}
		trees = append(trees, tree{fd, device, unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC | unix.MOUNT_ATTR_RDONLY})
	}
	for _, m := range mounts {
		t := tree{m.TreeFD, m.Target, unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
		if m.Writable {
			t.attributes |= unix.MOUNT_ATTR_NOEXEC
		} else {
			t.attributes |= unix.MOUNT_ATTR_RDONLY
		}
		if t.fd == 0 {
			var err error
			if t.fd, err = linux.CloneTree(m.Source); err != nil {
				return nil, fmt.Errorf("mount %s: %w", m.Source, err)
			}
		}
		trees = append(trees, t)
	}
	return trees, nil
}

// enterNewRoot leaves the host's file system for a read-only one made of trees and texts.
func enterNewRoot(trees []tree, texts map[string]string) error {
	if err := unix.Mount("tmpfs", staging, "tmpfs", dataOnly, "mode=755,size=1m"); err != nil {
		return stepError{StepNamespaces, fmt.Errorf("mount the new root: %w", err)}
	}
	// The kernel grants a new /proc only while the host's is still in view.
	if err := mountFresh("proc", "/proc", ""); err != nil {
		return stepError{StepProc, err}
	}
	for _, scratch := range []string{"/tmp", "/dev/shm"} {
		if err := mountFresh("tmpfs", scratch, scratchOptions); err != nil {
			return err
		}
	}
	if err := pivot(); err != nil {
		return stepError{StepNamespaces, err}
	}
	for path, text := range texts {
		if err := makeFile(path, text); err != nil {
			return err
		}
	}
	// After the pivot, no symbolic link in a target can lead to the host.
	for _, t := range trees {
		if err := t.attach(); err != nil {
			return fmt.Errorf("mount at %s: %w", t.target, err)
		}
	}
	if err := os.Symlink("/proc/self/fd", "/dev/fd"); err != nil {
		return err
	}
	return os.NewSyscallError("make the root read-only",
		unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func mountFresh(fileSystem, target, options string) error {
	if err := os.MkdirAll(staging+target, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+target, unix.Mount(fileSystem, staging+target, fileSystem, dataOnly, options))
}

func pivot() error {
	if err := os.Chdir(staging); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it can be unmounted.
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return os.NewSyscallError("unmount the old root", err)
	}
	return os.Chdir("/")
}

func (t tree) attach() error {
	defer func() { _ = unix.Close(t.fd) }()
	attributes := &unix.MountAttr{Attr_set: t.attributes, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(t.fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attributes); err != nil {
		return stepError{StepNamespaces, os.NewSyscallError("mount_setattr", err)}
	}
	if err := t.makeMountPoint(); err != nil {
		return err
	}
	return os.NewSyscallError("move_mount", unix.MoveMount(t.fd, "", unix.AT_FDCWD, t.target, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

func (t tree) makeMountPoint() error {
	if _, err := os.Lstat(t.target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var source unix.Stat_t
	if err := unix.Fstat(t.fd, &source); err != nil {
		return err
	}
	if source.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.MkdirAll(t.target, 0o755)
	}
	return makeFile(t.target, "")
}

func makeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
