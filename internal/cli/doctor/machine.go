package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/run/chromium"
	"sallyport/sandbox"
	"sallyport/sandbox/cgroup"
	"sallyport/sandbox/remedy"
)

const (
	boxTimeout = 30 * time.Second
	lowSpace   = 256 << 20
)

// checkNamespaces runs our own `version` in a box, which needs no browser.
func checkNamespaces(ctx context.Context) Finding {
	if err := runInBox(ctx); err != nil {
		return failure("namespaces", err, "The box needs Linux 5.12 or later, user namespaces and a mounted /proc.")
	}
	return Finding{Check: "namespaces", Status: OK, Detail: fmt.Sprintf("uid %d made a box and ran a program in it", os.Geteuid())}
}

func runInBox(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	spec := sandbox.Spec{Path: "/sallyport", Args: []string{"version"}, Mounts: []sandbox.Mount{{Source: self, Target: "/sallyport"}}}
	for _, libraries := range []string{"/usr/lib", "/usr/lib64", "/lib", "/lib64"} { // for a build that is not static
		if _, err := os.Stat(libraries); err == nil {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: libraries, Target: libraries})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, boxTimeout)
	defer cancel()
	box, err := sandbox.Start(ctx, spec)
	if err != nil {
		return remedy.Explain(err)
	}
	defer context.AfterFunc(ctx, box.Kill)()
	return box.Wait()
}

// checkCgroups only warns: the policies that set a limit fail by themselves.
func checkCgroups(kind string, lacks *cgroup.LimitsError) Finding {
	if lacks != nil {
		return Finding{"cgroups", Warning, fmt.Sprintf("%s: not every limit on a browser can be enforced: %v", kind, lacks.Err), lacks.Remedy}
	}
	return Finding{Check: "cgroups", Status: OK, Detail: kind + ": memory, CPU and pids can be limited"}
}

// checkState does not make the folder.
func checkState(dir string) Finding {
	const check, another = "state", "choose another folder with --state-dir"
	nearest := dir
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", nearest)
	}
	if err != nil {
		return Finding{check, Failed, err.Error(), another}
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	asOwner := fmt.Sprintf("run as its owner, uid %d, or %s", owner, another)
	var disk unix.Statfs_t
	if err := errors.Join(unix.Access(nearest, unix.W_OK|unix.X_OK), unix.Statfs(nearest, &disk)); err != nil {
		return Finding{check, Failed, fmt.Sprintf("cannot write in %s: %v", nearest, err), asOwner}
	}
	switch free := disk.Bavail * uint64(disk.Bsize); {
	case disk.Blocks > 0 && free < lowSpace:
		return Finding{check, Warning, fmt.Sprintf("%s has %d MiB free, and what cannot be recorded is refused", dir, free>>20), "free some space, or " + another}
	case nearest != dir:
		return Finding{Check: check, Status: OK, Detail: dir + " will be made by the first run"}
	case info.Mode().Perm()&0o022 != 0:
		return Finding{check, Warning, "other users can write in " + dir + ", and so replace its keys and its browser", fmt.Sprintf("chmod go-w %q", dir)}
	case owner != os.Geteuid():
		return Finding{check, Warning, dir + " belongs to another user, for whom these checks may come out otherwise", asOwner}
	}
	return Finding{Check: check, Status: OK, Detail: dir + " is writable"}
}

func (d Doctor) checkBrowser(ctx context.Context, configured string, haveBox bool) []Finding {
	const reinstall = "reinstall the browser with its libraries, or name another in browser.path"
	choice, err := chromium.Choose(configured, d.StateDir)
	if err != nil {
		return []Finding{failure("browser", err, reinstall)}
	}
	version, err := choice.Version(ctx)
	if err != nil {
		return []Finding{{"browser", Failed, err.Error(), reinstall}}
	}
	found := Finding{Check: "browser", Status: OK, Detail: fmt.Sprintf("%s at %s: %s", version, choice.Path, choice.Why())}
	if !haveBox {
		return []Finding{found, {Check: "start", Status: Skipped, Detail: "there is no box to start the browser in"}}
	}
	if err := d.TryBrowser(ctx, choice.Binary); err != nil {
		return []Finding{found, failure("start", err, "the box shows the browser only its own folder, /usr/lib and /lib: "+reinstall)}
	}
	return []Finding{found, {Check: "start", Status: OK, Detail: choice.Path + " started in the box and answered"}}
}
