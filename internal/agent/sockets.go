package agent

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const landlockScopes = 6 // the first version that has them, in Linux 6.12

// withheldVariables name what is hidden.
var withheldVariables = []string{
	"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS", "DBUS_STARTER_ADDRESS", "DBUS_STARTER_BUS_TYPE", "DBUS_SESSION_BUS_PID",
	"NOTIFY_SOCKET", "CREDENTIALS_DIRECTORY", "TMUX",
}

// serviceSockets lists the services that would start a program outside the box for the agent.
// With its own network, it also lists those that would look a name up.
func serviceSockets(ownNetwork bool) []string {
	tmux, _, _ := strings.Cut(os.Getenv("TMUX"), ",")
	paths := []string{"/run/dbus", "/var/run/dbus", "/run/systemd/private", "/run/systemd/notify", os.Getenv("NOTIFY_SOCKET"), tmux}
	paths = append(paths, glob("/run/systemd", "io.systemd.*")...)
	for _, runtime := range append(glob("/run/user", "*"), os.Getenv("XDG_RUNTIME_DIR")) {
		if filepath.IsAbs(runtime) {
			paths = append(paths, filepath.Join(runtime, "bus"), filepath.Join(runtime, "systemd"), filepath.Join(runtime, "at-spi"))
		}
	}
	for _, name := range []string{"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS", "DBUS_STARTER_ADDRESS"} {
		for _, part := range strings.FieldsFunc(os.Getenv(name), func(c rune) bool { return c == ';' || c == ',' }) {
			if escaped, ok := strings.CutPrefix(strings.TrimPrefix(part, "unix:"), "path="); ok {
				path, _ := url.PathUnescape(escaped) // D-Bus would refuse a bad one too.
				paths = append(paths, path)
			}
		}
	}
	if ownNetwork {
		paths = append(paths, "/run/systemd/resolve", "/run/nscd", "/var/run/nscd", "/run/avahi-daemon")
	}
	return paths
}

// scopeAbstractSockets cuts this thread off from abstract sockets made outside the box.
// They have no path to cover, and belong to the network namespace.
func scopeAbstractSockets() error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < landlockScopes {
		sockets, _ := os.ReadFile("/proc/net/unix")
		if bytes.Contains(sockets, []byte("@/tmp/dbus")) || strings.Contains(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "abstract=") {
			_, _ = fmt.Fprintln(os.Stderr, "sallyport: this kernel cannot keep the agent from D-Bus's abstract socket; set agent.hosts, or use Linux 6.12 with Landlock")
		}
		return nil
	}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(ruleset)) }()
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
