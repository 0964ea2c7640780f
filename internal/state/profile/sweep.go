package profile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// unseenFor is how long an unused profile stays when its folder may only be out of sight:
	// on a disk that is not mounted, or in another container.
	unseenFor    = 30 * 24 * time.Hour //limit:profile-unseen
	sweepTimeout = 2 * time.Second     // a look-up on a dead network mount never returns
)

// Sweep removes the profiles whose folders are gone. What it cannot finish is left for the next.
func Sweep(state string) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, entry := range entries(state) {
			removeIf(entry, func(n folderInfo) bool { return n.orphaned(filepath.Base(entry)) })
		}
	}()
	select {
	case <-done:
	case <-time.After(sweepTimeout):
	}
}

func (n folderInfo) orphaned(key string) bool {
	if n.Path == "" { // A start was cut short, or its description is torn and the folder's next launch mends it.
		return time.Since(n.Used) > unseenFor
	}
	now, err := lookUp(n.Path)
	switch {
	case err == nil && !now.absent && (now.key == key || n.Absent):
		return false
	case n.Absent || err != nil && !errors.Is(err, unix.ENOTDIR) || fileSystem(n.Path) != n.FileSystem:
		return time.Since(n.Used) > unseenFor
	}
	return true
}

// makeRoom gives up only a folder that no client came back to, as with a program that makes one for each run.
func makeRoom(state string) (dropped string, err error) {
	if len(entries(state)) < maxFolders {
		return "", nil
	}
	Sweep(state)
	all := entries(state)
	if len(all) < maxFolders {
		return "", nil
	}
	infos := map[string]folderInfo{}
	for _, entry := range all {
		infos[entry], _ = readInfo(entry) // removeIf skips one that cannot be read.
	}
	slices.SortFunc(all, func(a, b string) int { return infos[a].Used.Compare(infos[b].Used) })
	for _, entry := range all {
		if removeIf(entry, func(n folderInfo) bool { return !n.Reused }) {
			return infos[entry].Path, nil
		}
	}
	return "", ErrFull
}

// removeIf leaves an entry that a browser has open.
func removeIf(entry string, unwanted func(folderInfo) bool) bool {
	lock, err := tryLock(entry)
	if err != nil {
		return false
	}
	defer func() { _ = lock.Close() }()
	n, err := readInfo(entry)
	if info, statErr := lock.Stat(); statErr == nil && n.Used.IsZero() {
		n.Used = info.ModTime()
	}
	if err != nil || !unwanted(n) {
		return false
	}
	// The description goes last, so that a removal that is cut short is taken up again.
	profiles, _ := os.ReadDir(entry)
	for _, p := range profiles {
		if p.IsDir() && os.RemoveAll(filepath.Join(entry, p.Name())) != nil {
			return false
		}
	}
	return os.RemoveAll(entry) == nil
}

func entries(state string) (paths []string) {
	found, _ := os.ReadDir(store(state)) // Usually there is no such folder.
	for _, entry := range found {
		paths = append(paths, filepath.Join(store(state), entry.Name()))
	}
	return paths
}
