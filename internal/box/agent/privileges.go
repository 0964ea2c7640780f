package agent

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
	"sallyport/internal/box/seccomp"
)

// rootKeeps is what root needs for its files and its own processes. None of it can undo a mount.
const rootKeeps uint64 = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

// isolate puts even root in a user namespace: from there, the kernel refuses ptrace
// and /proc/PID/{root,fd,mem} for every process outside.
func (p plan) isolate(attr *syscall.SysProcAttr) *syscall.SysProcAttr {
	attr.Cloneflags |= unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWIPC
	if p.Network != nil {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if p.Root {
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.UidMappings, attr.GidMappings = linux.OwnIDs("uid"), linux.OwnIDs("gid") // With no map, the set-up fails at its first mount.
		attr.GidMappingsEnableSetgroups = strings.HasPrefix(string(setgroups), "allow")
		return attr
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE}
	return attr
}

// isRoot is true for a root that may map every user.
func isRoot() bool {
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && os.Geteuid() == 0 && sets[0].Effective&needed == needed
}

// forbidNamespaces keeps the agent from a mount namespace of its own, in which it could drop the pins.
// The limit is our user namespace's alone.
func forbidNamespaces() error {
	if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		return fmt.Errorf("cannot forbid nested namespaces: %w; in a container, leave /proc/sys writable (systempaths=unconfined)", err)
	}
	return nil
}

// giveUpPrivileges makes the mounts final.
func (p plan) giveUpPrivileges() error {
	if err := p.Files.closeOutsideSockets(); err != nil {
		return fmt.Errorf("cannot close the machine's sockets to the agent: %w", err)
	}
	if p.Network != nil {
		if err := seccomp.RefuseVsock(); err != nil {
			return fmt.Errorf("cannot close vsock to the agent: %w", err)
		}
	}
	drop := dropCapabilities
	if p.Root { // It takes effect at exec, which gives root its bounding set. A new user namespace inherits nothing else.
		drop = func() error { return linux.BoundCapabilities(rootKeeps) }
	}
	if err := drop(); err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	return nil
}

func dropCapabilities() error {
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		// Or exec would give them back to uid 0, and to a file that has some.
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}
