package agent

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// withheldVariables name what is hidden.
var withheldVariables = []string{
	"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS", "DBUS_STARTER_ADDRESS", "DBUS_STARTER_BUS_TYPE", "DBUS_SESSION_BUS_PID",
	"NOTIFY_SOCKET", "CREDENTIALS_DIRECTORY", "TMUX",
}

var (
	boundPath = regexp.MustCompile(`(?m)^\S+: (?:\S+ +){6}(/.*)$`) // in /proc/net/unix
	namedPath = regexp.MustCompile(`/[^,;]*`)
)

// hideSockets covers the sockets that exist now, and the folders in which the usual services make theirs.
// Only Landlock closes one that is made elsewhere later.
func (f *Files) hideSockets(scratch string) {
	paths := Glob(filepath.Dir(scratch), "sallyport-*/socket") // of other runs, whose address names no lasting path
	table, _ := os.ReadFile("/proc/net/unix")                  // Without /proc no box can be made.
	for _, found := range boundPath.FindAllStringSubmatch(string(table), -1) {
		paths = append(paths, found[1])
	}
	// These may have been made in another network namespace.
	for _, name := range append([]string{"SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST"}, withheldVariables...) {
		path, _ := url.PathUnescape(namedPath.FindString(os.Getenv(name))) // D-Bus would refuse a bad one too.
		paths = append(paths, filepath.Clean(path))
	}
	own := f.resolveAll([]string{scratch})
	for _, path := range f.resolveAll(paths) {
		if isSocket(path) && !insideAny(path, own) {
			f.setWhere(access.shown, hidden, []string{path})
		}
	}
	f.set(hidden, outsideDaemons()...)
	f.hideSettings("", beneath("/tmp", ".X11-unix .ICE-unix ssh-* tmux-*"))
}

// closeOutsideSockets cuts this thread off from sockets that were made outside the box, as far as the kernel can:
// from abstract ones since Linux 6.12, and from those with a path since 7.1.
func (f *Files) closeOutsideSockets() error {
	config := landlock.Config{HandledAccessFS: kernel.AccessFSResolveUnix | kernel.AccessFSRefer, Scoped: kernel.ScopeAbstractUnixSocket}
	ruleset, flags, err := config.BestEffort().NewRulesetFD(
		landlock.PathAccess(kernel.AccessFSRefer, "/"), // Any ruleset on files would stop renames between folders.
		landlock.PathAccess(kernel.AccessFSResolveUnix, f.Sockets...).IgnoreIfMissing(),
	)
	if err != nil || ruleset < 0 {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return kernel.LandlockRestrictSelf(ruleset, flags)
}

// outsideDaemons lists how agent-browser would find a daemon that runs outside, with an unguarded
// browser. It looks there if its starter has dropped our variables.
func outsideDaemons() (paths []string) {
	folders := []string{os.Getenv("AGENT_BROWSER_SOCKET_DIR")}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".agent-browser"))
	}
	for _, folder := range folders { // These hold more than sockets.
		for _, pattern := range []string{"*.sock", "*.pid", "*.version", "*.stream", "namespaces/*/run"} {
			paths = append(paths, Glob(folder, pattern)...)
		}
	}
	return paths
}
