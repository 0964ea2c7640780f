// Package profile keeps a browser's profile in the state folder, for as long as the folder
// that a client names as --user-data-dir exists. The agent chooses that path, so the
// supervisor only ever looks it up: it makes, opens and writes nothing there.
package profile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sallyport/sandbox"
)

// throwaway matches the folders that clients make for a launch that names none.
// One that is missing here costs only time: it is kept like any other, until the client deletes it.
var throwaway = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/(` + strings.Join([]string{
		`playwright_chromiumdev_profile-\w{6}`,
		`puppeteer_dev_chrome_profile-\w{6}`,
		`(browser-use-user-data-dir|browseruse-tmp)-\w{8}`,
		`agent-browser-(chrome|profile)-[0-9a-f-]{36}`,
		`stagehand-v3/profile-\w{6}`,
		`lighthouse\.\w{7}`,                                                      // chrome-launcher
		`\.?(org\.chromium\.Chromium|com\.google\.Chrome)\.(scoped_dir\.)?\w{6}`, // chromedriver
	}, "|") + `)$`)
})

// personal matches the folders in which browsers keep a person's everyday profile.
var personal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/(\.?config|snap/[^/]+/[^/]+)/(google-chrome|chromium|microsoft-edge|BraveSoftware|vivaldi|opera)(-(beta|dev|unstable|canary|snapshot))?(/|$)`)
})

// browserMade are files that only a browser makes. chromedriver writes Preferences and Local State by itself.
var browserMade = []string{"Last Version", "Default/Cookies", "Default/Network/Cookies", "Default/Local Storage"}

// Throwaway reports whether a client made this folder for a single launch.
func Throwaway(path string) bool { return throwaway().MatchString(path) }

// Personal reports whether a path leads to where a browser keeps a person's own profile.
func Personal(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return personal().MatchString(path) || personal().MatchString(resolved)
}

// Holds reports whether a browser has left a profile in the folder itself.
func Holds(path string) bool { return lastWritten(path) != 0 }

// lastWritten tells one state of such a profile from the next. It is 0 without one.
func lastWritten(path string) (nanoseconds int64) {
	for _, name := range browserMade {
		if info, err := os.Lstat(filepath.Join(path, name)); err == nil {
			nanoseconds = max(nanoseconds, info.ModTime().UnixNano(), 1)
		}
	}
	return nanoseconds
}

// openElsewhere reads Chromium's own lock, a link to "HOST-PID".
func openElsewhere(path string) bool {
	holder, err := os.Readlink(filepath.Join(path, "SingletonLock"))
	dash := strings.LastIndexByte(holder, '-')
	if err != nil || dash < 0 || holder[:dash] == sandbox.Hostname {
		return false
	}
	if host, err := os.Hostname(); err != nil || host != holder[:dash] {
		return true // another machine's process cannot be checked
	}
	pid, err := strconv.Atoi(holder[dash+1:])
	return err == nil && pid > 0 && !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}

// folder is what a path leads to now.
type folder struct {
	path   string // with its links resolved
	key    string // differs for a folder that is made again at the same path
	absent bool
}

func lookUp(path string) (folder, error) {
	var stat unix.Statx_t
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		err = unix.Statx(unix.AT_FDCWD, resolved, 0, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &stat)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return absent(path), nil
	case err != nil:
		return folder{}, err
	case stat.Mode&unix.S_IFMT != unix.S_IFDIR:
		return folder{}, unix.ENOTDIR
	case stat.Mask&unix.STATX_BTIME != 0 && stat.Btime.Sec != 0:
		// Inode numbers are used again at once, and device numbers may change at a boot.
		return folder{path: resolved, key: digest("born", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)}, nil
	}
	var generation []byte // A handle has one, where the file system gives handles.
	if handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, resolved, 0); err == nil {
		generation = handle.Bytes()
	}
	return folder{path: resolved, key: digest("placed", resolved, stat.Ino, generation)}, nil
}

// absent stands for a folder that the agent could not make.
func absent(path string) folder { return folder{path: path, key: digest("absent", path), absent: true} }

// fileSystem names the one that holds a path, or would hold it.
func fileSystem(path string) string {
	var stat unix.Statfs_t
	for unix.Statfs(path, &stat) != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return fmt.Sprintf("%x %x", stat.Type, stat.Fsid.Val)
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x", sum[:16])
}
