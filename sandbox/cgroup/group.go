package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/safefile"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	groupPrefix = "sallyport-box-"
	// lockTries covers another process that sweeps a new folder away before it is locked.
	lockTries = 5
	// removeWait covers the moment for which the kernel still counts processes that have ended.
	removeWait = 200 * time.Millisecond
	// addWait covers a thread that is just being made, for which older kernels refuse to move its process.
	addWait = 200 * time.Millisecond
)

// group is one box's cgroup: a folder on v2, and one for each controller on v1.
type group struct {
	name   string
	limits Limits
	// folders stay open and locked, which tells a sweep that their owner lives, in whatever pid namespace.
	folders []*os.File

	usage func() (memoryBytes int64, cpu time.Duration) // zero for what the group does not count
	// The files that count kills for lack of memory and refused forks; "" without that limit.
	memoryEvents, pidsEvents string
	// oomEvent, on v1, can be read when memory runs out. On v2 the kernel itself kills the whole box.
	oomEvent *os.File
}

// makeLockedGroup makes and locks a folder of one new name in each of parents.
func makeLockedGroup(l Limits, parents ...string) (g *group, err error) {
	for range lockTries {
		g = &group{name: groupPrefix + strings.ToLower(rand.Text()), limits: l}
		if err = g.makeFolders(parents); err == nil {
			return g, nil
		}
		g.remove()
		if !errors.Is(err, safefile.ErrLocked) && !errors.Is(err, os.ErrNotExist) {
			break
		}
	}
	return nil, err
}

func (g *group) makeFolders(parents []string) error {
	for _, parent := range parents {
		path := filepath.Join(parent, g.name)
		if err := unix.Mkdir(path, 0o700); err != nil {
			return fmt.Errorf("cannot make a cgroup in %s: %w", parent, err)
		}
		folder, err := safefile.OpenLocked(path)
		if err != nil {
			_ = unix.Rmdir(path) // A sweep may have been faster.
			return err
		}
		g.folders = append(g.folders, folder)
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// remove leaves to a later sweep whatever it cannot remove.
func (g *group) remove() {
	if g.oomEvent != nil {
		_ = g.oomEvent.Close()
	}
	deadline := time.Now().Add(removeWait)
	for _, folder := range g.folders {
		for errors.Is(unix.Rmdir(folder.Name()), unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
		_ = folder.Close()
	}
}

// sweep removes the groups whose owner is gone. The kernel keeps any that holds a process.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // What cannot be read cannot be swept.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), groupPrefix) {
			continue
		}
		if folder, err := safefile.OpenLocked(filepath.Join(parent, entry.Name())); err == nil {
			_ = unix.Rmdir(folder.Name())
			_ = folder.Close()
		}
	}
}

// ownFolder finds, in a mounted hierarchy, the cgroup that /proc/self/cgroup calls path, and lists its processes.
// A container may have only a part of the hierarchy mounted, so the proof is that the folder lists this process.
func ownFolder(mount, path string) (folder string, pids []string, err error) {
	for path = filepath.Clean("/" + path); ; {
		folder = filepath.Join(mount, path)
		text, _ := os.ReadFile(filepath.Join(folder, "cgroup.procs")) // Unreadable is not ours.
		if pids = strings.Fields(string(text)); slices.Contains(pids, strconv.Itoa(os.Getpid())) {
			return folder, pids, nil
		}
		if path == "/" {
			return "", nil, fmt.Errorf("this process's cgroup is not mounted at %s", mount)
		}
		_, rest, _ := strings.Cut(path[1:], "/")
		path = "/" + rest
	}
}

func (g *group) outOfMemory() bool { return counted(g.memoryEvents, "oom_kill") }

// exceeded gives the limit that the group has run into, or nil.
func (g *group) exceeded() error {
	switch {
	case g.outOfMemory():
		return ErrOutOfMemory
	case counted(g.pidsEvents, "max"):
		return ErrOutOfPIDs
	}
	return nil
}

// add moves a process into the group.
func (g *group) add(pid int) error {
	for _, folder := range g.folders {
		err := write(folder.Name(), setting{"cgroup.procs", pid})
		for deadline := time.Now().Add(addWait); errors.Is(err, unix.EINVAL) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
			err = write(folder.Name(), setting{"cgroup.procs", pid})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// counted says whether a file of "name count" lines has a count above zero for name.
func counted(file, name string) bool { return number(file, name) > 0 }

// workingSet leaves out the cached files that the kernel would drop first.
func workingSet(usage, inactiveFiles int64) int64 { return max(usage-inactiveFiles, 0) }
