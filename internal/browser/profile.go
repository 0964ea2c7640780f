package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sallyport/sandbox"
)

// singletonFiles are Chromium's claim on a profile. They name a host, a pid and
// a socket, none of which means the same on both sides of a box.
var singletonFiles = []string{"SingletonLock", "SingletonSocket", "SingletonCookie"}

// claimProfile keeps other runs out of a kept profile until release is called.
func claimProfile(path string) (release func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the profile: %w", err)
	}
	if err := refuseHome(path); err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the profile: %w", err)
	}
	err = unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || heldOutsideBox(path) {
		err = errors.New("another browser is using it; close that one, or use another folder")
	}
	if err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("profile %s: %w", path, err)
	}
	removeClaim := func() {
		for _, name := range singletonFiles {
			_ = unix.Unlinkat(int(folder.Fd()), name, 0) // usually not there
		}
	}
	removeClaim()
	return func() {
		removeClaim()
		_ = folder.Close()
	}, nil
}

// refuseHome stops a mistyped profile from showing the box a whole home folder.
func refuseHome(path string) error {
	profile, err := filepath.Abs(path)
	if err == nil {
		profile, err = filepath.EvalSymlinks(profile)
	}
	if err != nil {
		return err
	}
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME")) // a service may have none
	if profile == "/" || profile == os.TempDir() || (filepath.IsAbs(home) && contains(profile, home)) {
		return fmt.Errorf("profile %s: the browser could change everything in it; give the profile a folder of its own", path)
	}
	return nil
}

// heldOutsideBox reads Chromium's own lock, a link to "HOST-PID".
func heldOutsideBox(profile string) bool {
	holder, err := os.Readlink(filepath.Join(profile, singletonFiles[0]))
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
