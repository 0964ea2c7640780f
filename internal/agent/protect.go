package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // in one path, as in the kernel

// Protection names what the agent must leave alone. A path that leads nowhere is skipped.
type Protection struct {
	Hidden  []string // folders that look empty, and sockets that lead nowhere
	Frozen  []string // files that it can read, but neither change nor replace
	Visible []string // folders inside hidden ones that stay readable
}

// guard is a Protection with its links resolved.
type guard struct {
	Protection
	Pinned []string // every folder and link on the way to a protected path, deepest first
}

// resolve refuses a layout in which the agent would start inside what is hidden from it.
func (p Protection) resolve(shimDir string) (guard, error) {
	var g guard
	work, err := unix.Getwd()
	if err != nil {
		return g, fmt.Errorf("cannot find the working folder: %w; start from one that exists", err)
	}
	follow := func(paths []string, wanted func(os.FileInfo) bool) (found []string) {
		for _, path := range paths {
			if path == "" {
				continue
			}
			if !filepath.IsAbs(path) {
				path = work + "/" + path
			}
			if info, err := os.Stat(path); err != nil || !wanted(info) {
				continue
			}
			if target, way, ok := walk(path); ok {
				found, g.Pinned = append(found, target), append(g.Pinned, way...)
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	g.Hidden = follow(p.Hidden, func(os.FileInfo) bool { return true })
	g.Frozen = follow(p.Frozen, func(info os.FileInfo) bool { return info.Mode().IsRegular() })
	g.Visible = follow(p.Visible, os.FileInfo.IsDir)
	slices.Sort(g.Pinned)
	g.Pinned = slices.DeleteFunc(slices.Compact(g.Pinned), func(path string) bool { return inside(path, "/proc") })
	slices.Reverse(g.Pinned)

	shimDir, _, _ = walk(shimDir)
	for _, hidden := range g.Hidden {
		if inside(work, hidden) {
			return g, fmt.Errorf("the working folder is inside %s, which is hidden from the agent; start from another folder, or choose another --state-dir", hidden)
		}
		if inside(shimDir, hidden) {
			return g, fmt.Errorf("the temporary folder is inside %s, which is hidden from the agent; set TMPDIR to another, or choose another --state-dir", hidden)
		}
	}
	return g, nil
}

// walk resolves an absolute path as the kernel does, and lists each entry that it passes.
func walk(path string) (target string, way []string, ok bool) {
	target = "/"
	for rest, links := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		if next != "/" {
			way = append(way, next)
		}
		link, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) {
			target = next
			continue
		}
		if links++; err != nil || links > maxLinks {
			return "", nil, false
		}
		if filepath.IsAbs(link) {
			target = "/"
		}
		rest = append(strings.Split(link, "/"), rest...)
	}
	return target, way, true
}

func inside(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// apply mounts the protection. scratch is a folder of our own tmpfs.
func (g guard) apply(scratch string) error {
	if err := g.pin(filepath.Join(scratch, "pins")); err != nil {
		return err
	}
	for _, file := range g.Frozen {
		if err := bindReadOnly(file, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	for _, path := range g.Hidden {
		if err := g.hide(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// pin stops the agent from renaming or removing the way to a protected path. The kernel refuses
// that for a mount point anywhere in the namespace, so the mounts go in a buried copy of the tree.
// In place, they would make the agent's own renames between folders fail with EXDEV.
func (g guard) pin(dir string) error {
	tree, folder := filepath.Join(dir, "tree"), filepath.Join(dir, "empty")
	if err := errors.Join(os.MkdirAll(tree, 0o700), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	if err := unix.Mount("/", tree, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	for _, path := range g.Pinned {
		source := os.DevNull
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			source = folder
		}
		if err := cover(source, tree+path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return unix.Mount("sallyport", dir, "tmpfs", unix.MS_RDONLY, "mode=0555")
}

func (g guard) hide(path string) error {
	if slices.ContainsFunc(g.Hidden, func(outer string) bool { return outer != path && inside(path, outer) }) {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return bindReadOnly(os.DevNull, path)
	}
	original, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(original) }()
	if err := unix.Mount("sallyport", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return err
	}
	for _, visible := range g.Visible {
		if !inside(visible, path) {
			continue
		}
		if err := os.MkdirAll(visible, 0o755); err != nil {
			return err
		}
		if err := bindReadOnly(fmt.Sprintf("/proc/self/fd/%d%s", original, visible[len(path):]), visible); err != nil {
			return err
		}
	}
	return makeReadOnly(path)
}

func bindReadOnly(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return makeReadOnly(target)
}

// makeReadOnly repeats the mount's flags, which a user namespace may not clear.
func makeReadOnly(path string) error {
	var mount unix.Statfs_t
	if err := unix.Statfs(path, &mount); err != nil {
		return err
	}
	kept := uintptr(mount.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|kept, "")
}
