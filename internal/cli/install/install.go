// Package install fetches a named build of Chrome for Testing, checks it against a given digest, and pins it.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/run/chromium"
	"sallyport/internal/state/safefile"
)

type limits struct {
	archive      int64  // bytes
	unpacked     uint64 // bytes
	entries      int
	stall, total time.Duration
}

// A full build is about 200 MB, and twice that unpacked, in some 300 files.
var usualLimits = limits{
	archive:  1 << 30, //limit:install-archive
	unpacked: 4 << 30, //limit:install-unpacked
	entries:  10_000,
	stall:    time.Minute,
	total:    2 * time.Hour, //limit:install-time
}

// Installer installs into one state folder.
type Installer struct {
	StateDir string
	Out      io.Writer // what is being done
	Progress io.Writer // a terminal for the bar, or nil

	limits limits
}

// Install leaves the pin and its browser as they were unless it succeeds. It fetches nothing if b is pinned and whole.
func (in Installer) Install(ctx context.Context, b Build) (chromium.Choice, error) {
	if in.limits == (limits{}) {
		in.limits = usualLimits
	}
	store, err := lockStore(in.StateDir)
	if err != nil {
		return chromium.Choice{}, err
	}
	defer func() { _ = store.Close() }()
	pin := chromium.Pin{Build: b.version, SHA256: b.sha256, Executable: filepath.Join(b.folder(), b.program)}
	if now, err := chromium.Pinned(in.StateDir); err == nil && now.Pin.SHA256 == pin.SHA256 && now.Pin.Executable == pin.Executable {
		return now, nil
	}

	// One fixed name, so that the next install clears what a killed one left.
	work := filepath.Join(store.Name(), ".incoming")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return chromium.Choice{}, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := in.stage(ctx, b, work); err != nil {
		return chromium.Choice{}, err
	}
	if err := replace(filepath.Join(work, b.top), filepath.Join(store.Name(), b.folder())); err != nil {
		return chromium.Choice{}, fmt.Errorf("cannot move the build into %s: %w", store.Name(), err)
	}
	if err := errors.Join(pin.Save(in.StateDir), store.Sync()); err != nil {
		return chromium.Choice{}, fmt.Errorf("cannot save the pin: %w", err)
	}
	return chromium.Pinned(in.StateDir)
}

// stage leaves in work a browser that has the digest, and that runs on this machine.
func (in Installer) stage(ctx context.Context, b Build, work string) error {
	archive, err := os.Create(filepath.Join(work, "archive.zip"))
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	_, _ = fmt.Fprintln(in.Out, "fetching", b.address())
	size, err := in.download(ctx, b, archive)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(in.Out, "the SHA-256 matches; unpacking")
	if err := in.limits.unzip(ctx, archive, size, b.top, work); err != nil {
		return fmt.Errorf("cannot unpack the archive: %w; nothing was installed", err)
	}
	program := filepath.Join(work, b.top, b.program)
	real, _ := filepath.EvalSymlinks(program)
	binary, err := chromium.Find(program)
	if err != nil || binary.Path != real { // A wrapper would lead to files that the digest does not cover.
		return fmt.Errorf("the archive has no Chromium at %s/%s; nothing was installed", b.top, b.program)
	}
	if _, err := binary.Version(ctx); err != nil {
		return fmt.Errorf("the build does not run here, and was not installed: %w; install the libraries that it lacks (Debian's `chromium` package brings them), "+
			"and check that the state folder is not mounted noexec", err)
	}
	return nil
}

// lockStore returns the open store. Closing it lets the next install in.
func lockStore(stateDir string) (*os.File, error) {
	info, err := os.Stat(stateDir)
	if err != nil {
		return nil, err
	}
	// Its owner could not replace what root left there, and could steer root's writes with a link.
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to uid %d; install as that user, with `sudo -u '#%d' sallyport browser install ...`", stateDir, owner, owner)
	}
	if err := os.MkdirAll(chromium.Store(stateDir), 0o700); err != nil {
		return nil, err
	}
	store, err := safefile.OpenLocked(chromium.Store(stateDir))
	if errors.Is(err, safefile.ErrLocked) {
		err = fmt.Errorf("another install is under way in %s; wait for it to end", chromium.Store(stateDir))
	}
	return store, err
}

// replace puts a folder in another's place in one step. What was there ends up at from.
func replace(from, to string) error {
	if _, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(from, to)
	}
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE)
}
