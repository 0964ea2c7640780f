package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
	"sallyport/internal/box/seccomp"
)

// leaveRoot trades root's ids for the box's. Init keeps its capabilities in the
// box, since neither id is the namespace's root.
func leaveRoot() error {
	err := errors.Join(
		syscall.Setgroups(nil),
		syscall.Setresgid(innerID, innerID, innerID),
		syscall.Setresuid(innerID, innerID, innerID),
	)
	if err != nil {
		return fmt.Errorf("give up root: %w", err)
	}
	return nil
}

// emptyCoreDumps keeps memory out of a dump that goes to the host's crash collector, for which the kernel
// ignores RLIMIT_CORE. Children inherit the setting, whose file is closed to init once it has left root.
func emptyCoreDumps() error {
	err := os.WriteFile("/proc/self/coredump_filter", []byte("0"), 0)
	if errors.Is(err, os.ErrNotExist) { // This kernel makes no dumps.
		return nil
	}
	return err
}

// The arguments of capset. They are global so that they cannot move during the call.
var (
	capabilityHeader = unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	noCapabilities   [2]unix.CapUserData
)

// dropPrivileges leaves init, and so the program, with no capability and no way to gain one.
func dropPrivileges() error {
	// The program shares init's uid, but must not trace it or reach its descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("shield init", err)
	}
	// A core dump would put cookies on disk. See also emptyCoreDumps.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return os.NewSyscallError("forbid core dumps", err)
	}
	// Otherwise the program would possess the caller's session keyring. A system
	// that denies us the call denies it to the program too.
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) {
		return os.NewSyscallError("leave the session keyring", err)
	}
	if err := linux.BoundCapabilities(0); err != nil {
		return os.NewSyscallError("empty the bounding set", err)
	}
	if err := onEveryThread(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1); err != nil {
		return os.NewSyscallError("set no_new_privs", err)
	}
	if err := seccomp.RefuseVsock(); err != nil {
		return err
	}
	return os.NewSyscallError("drop capabilities", onEveryThread(unix.SYS_CAPSET,
		uintptr(unsafe.Pointer(&capabilityHeader)), uintptr(unsafe.Pointer(&noCapabilities))))
}

// onEveryThread makes a system call on all of init's threads. A binary linked
// with cgo, as for the race detector, can reach only the calling thread, which
// is the one that starts the program.
func onEveryThread(trap, a1, a2 uintptr) error {
	_, _, errno := syscall.AllThreadsSyscall6(trap, a1, a2, 0, 0, 0, 0)
	if errno == syscall.ENOTSUP {
		_, _, errno = syscall.RawSyscall6(trap, a1, a2, 0, 0, 0, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
