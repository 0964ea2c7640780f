// Package linux holds the dealings with the kernel that the browser's box and the agent's have in common.
package linux

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Helper is this executable again, as a small process that knows its role by args[0].
func Helper(attr *syscall.SysProcAttr, args ...string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: args, Env: []string{"GOMAXPROCS=1"}, SysProcAttr: attr}
}

// ExitStatus gives a status as a shell would: 128+n after signal n.
func ExitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// OwnIDs maps to itself each "uid" or "gid" that our user namespace has. It is empty if /proc does not say.
func OwnIDs(kind string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + kind + "_map")
	for line := range strings.Lines(string(text)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

// BoundCapabilities leaves in this thread's bounding set only the capabilities whose bits are in keep.
func BoundCapabilities(keep uint64) error {
	for capability := uintptr(0); ; capability++ {
		if keep&(1<<capability) != 0 {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 {
			return nil // past the last one that this kernel knows
		}
		if err != nil {
			return err
		}
	}
}

// CloneTree makes a detached copy of the mounts at and below path. It closes at exec.
func CloneTree(path string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
}

// RaiseLoopback brings up the loopback interface of a new network namespace.
func RaiseLoopback() (netlink.Link, error) {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}
	return loopback, netlink.LinkSetUp(loopback)
}

// IsInherited is true for a descriptor that stays open at exec. Go's own all close.
func IsInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// Inherited lists the descriptors for which IsInherited is true.
func Inherited() (fds []int, err error) {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); IsInherited(fd) { // The kernel names them by number.
			fds = append(fds, fd)
		}
	}
	return fds, err
}

// CloseInheritedAbove closes what our starter had open by chance. An idle process would keep such a pipe from ending.
func CloseInheritedAbove(last int) error {
	fds, err := Inherited()
	for _, fd := range fds {
		if fd > last {
			_ = unix.Close(fd)
		}
	}
	return err
}

// ReceivedFile returns the one descriptor in a socket's control message, or nil.
func ReceivedFile(control []byte, name string) *os.File {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) != 1 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return nil
	}
	return os.NewFile(uintptr(fds[0]), name)
}
