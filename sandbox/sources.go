package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// sources are a box's mounts, made ready on the host.
//
// An ordinary user's box has that user's uid, so init opens everything itself.
// Root's box runs as nobody. Root therefore opens each source here, where it
// can enter any folder, and id-maps those that nobody could not use.
type sources struct {
	mounts       []plannedMount
	trees        []*os.File
	ownerChanges []*ownerChange
}

func openSources(mounts []Mount, id identity, firstTreeFD int) (*sources, error) {
	s := &sources{}
	for _, m := range mounts {
		planned := plannedMount{Mount: m}
		if id.leavesRoot {
			tree, err := s.openAsRoot(m)
			if err != nil {
				s.closeTrees()
				return nil, errors.Join(fmt.Errorf("mount %s: %w", m.Source, err), s.restoreOwners())
			}
			if tree != nil {
				planned.TreeFD = firstTreeFD + len(s.trees)
				s.trees = append(s.trees, tree)
			}
		}
		s.mounts = append(s.mounts, planned)
	}
	return s, nil
}

// openAsRoot returns no tree when root lacks CAP_SYS_ADMIN, as in a container.
// Init then opens the source, before it gives up root's uid.
func (s *sources) openAsRoot(m Mount) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(m.Source, &stat); err != nil {
		return nil, err
	}
	var tree *os.File
	mapped := false
	if fd, err := linux.CloneTree(m.Source); err == nil {
		tree = os.NewFile(uintptr(fd), m.Source)
		if m.Writable || stat.Mode&unix.S_IROTH == 0 {
			mapped = mapOwnerToNobody(fd, int(stat.Uid), int(stat.Gid)) == nil
		}
	}
	if m.Writable && !mapped {
		change, err := giveToNobody(m.Source, stat)
		if err != nil {
			_ = tree.Close() // a nil file only reports an error
			return nil, err
		}
		s.ownerChanges = append(s.ownerChanges, change)
	}
	return tree, nil
}

func (s *sources) closeTrees() {
	for _, tree := range s.trees {
		_ = tree.Close()
	}
}

func (s *sources) restoreOwners() error {
	var err error
	for _, change := range s.ownerChanges {
		err = errors.Join(err, change.undo())
	}
	return err
}

// mapOwnerToNobody makes the owner's files in a detached tree look like
// nobody's, and stores nobody's new files as the owner's. The kernel takes the
// mapping from a user namespace, which only a process can bring into being.
func mapOwnerToNobody(tree, uid, gid int) error {
	holder := linux.Helper(&syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		Setsid:      true,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: NobodyID, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: NobodyID, Size: 1}},
	}, idMapRole)
	if _, err := holder.StdinPipe(); err != nil {
		return err
	}
	if err := holder.Start(); err != nil {
		return err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	_ = holder.Process.Kill()
	_ = holder.Wait() // reports the kill
	if err != nil {
		return err
	}
	defer func() { _ = namespace.Close() }()
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
}
