package remedy

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"sallyport/sandbox"
)

// These setups run in user and mount namespaces of their own, so the limits
// that they set bind nothing else.

func startWithNoNamespacesLeft() error {
	if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		return err
	}
	return startAndWait()
}

func startWithMaskedProc() error {
	if err := unix.Mount("/dev/null", "/proc/uptime", "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return startAndWait()
}

// startUnderSeccomp denies clone with CLONE_NEWUSER, as Docker's default profile does.
func startUnderSeccomp() error {
	runtime.LockOSThread()
	const syscallNumber, firstArgument = 0, 16
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: syscallNumber},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return errno
	}
	return startAndWait()
}

// runNested runs a setup as uid 0 of a user namespace that maps only hostID.
func runNested(name string, hostID int) (string, error) {
	gid := os.Getegid()
	if os.Geteuid() == 0 {
		gid = hostID
	}
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), setupVariable+"="+name)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: hostID, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: gid, Size: 1}},
		Credential:  &syscall.Credential{NoSetGroups: true},
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestForbiddenSystemsGetTheRemedy(t *testing.T) {
	hostID := os.Geteuid()
	if hostID == 0 {
		hostID = ordinaryID
	}
	if out, err := runNested("plain", hostID); err != nil {
		t.Fatalf("with nothing forbidden: %v\n%s", err, out)
	}
	for name, want := range map[string]string{
		"no namespaces": "sysctl -w user.max_user_namespaces=",
		"masked proc":   "Parts of /proc are masked",
		"seccomp":       "seccomp=unconfined",
	} {
		if out, err := runNested(name, hostID); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: got %v, %q; want %q", name, err, out, want)
		}
	}
}

func TestRootWithNoOtherUIDIsRefused(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is about what root's box does")
	}
	if out, err := runNested("plain", 0); err == nil || !strings.Contains(out, "Run as an ordinary user") {
		t.Errorf("got %v, %q", err, out)
	}
}

func TestRemedyFollowsTheSettings(t *testing.T) {
	for _, c := range []struct {
		errno                syscall.Errno
		setting, value, want string
	}{
		{unix.EACCES, "kernel.apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"},
		{unix.EPERM, "kernel.unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{unix.ENOSPC, "user.max_net_namespaces", "0", "max_net_namespaces=15000"},
		{unix.ENOSYS, "", "", "Linux 5.12"},
	} {
		settings := map[string]string{c.setting: c.value}
		if got := remedy(sandbox.StepNamespaces, c.errno, func(name string) string { return settings[name] }); !strings.Contains(got, c.want) {
			t.Errorf("%v with %s: got %q", c.errno, c.setting, got)
		}
	}
	if got := remedy(sandbox.StepOther, unix.EACCES, readSysctl); got != "" {
		t.Errorf("an unreadable source was blamed on the system: %s", got)
	}
}
