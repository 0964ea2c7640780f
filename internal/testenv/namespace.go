// Package testenv gives tests a network that leads nowhere, the programs they
// drive, a home to run those in, and an HTTPS origin that notes all that reaches
// it. It imports no product package, so every package's tests may use it.
package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	stageVariable = "SALLYPORT_TEST_NAMESPACE"
	stageSetUp    = "set-up"
	stageReady    = "ready"
)

var quietEnvironment = []string{
	"ANONYMIZED_TELEMETRY=false", "BROWSER_USE_CLOUD_SYNC=false", "BROWSER_USE_VERSION_CHECK=false",
	"CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS=1", "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1",
	"DO_NOT_TRACK=1", "SE_AVOID_STATS=true", "SE_OFFLINE=true", "GOPROXY=off",
	"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "http_proxy=", "https_proxy=", "all_proxy=",
}

// Main runs the tests in a new network namespace that has only loopback, and
// exits with their status. Every port there is free to bind, with or without root.
// The loopback interface also gets the addresses, for what must listen off 127.0.0.1.
func Main(m *testing.M, addresses ...string) {
	var err error
	switch os.Getenv(stageVariable) {
	case stageReady:
		if err = checkLoopbackOnly(); err == nil {
			code := m.Run()
			removeBuild()
			os.Exit(code)
		}
	case stageSetUp:
		err = setUpNamespace(addresses)
	default:
		err = runInNamespace()
	}
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.ExitCode() > 0 {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv: running the tests in a network namespace:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runInNamespace() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A shell's background job, or nohup, ignores these. A child inherits that, but not a handler.
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(append(os.Environ(), quietEnvironment...), stageVariable+"="+stageSetUp)
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	cmd.SysProcAttr = attr
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process.
	return cmd.Run()
}

// setUpNamespace ends in exec, so that the tests run without the capability it needed.
func setUpNamespace(addresses []string) error {
	runtime.LockOSThread()
	if err := checkLoopbackOnly(); err != nil {
		return err
	}
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(lo); err != nil {
		return fmt.Errorf("bring loopback up: %w", err)
	}
	for _, address := range addresses {
		if err := netlink.AddrAdd(lo, &netlink.Addr{IPNet: netlink.NewIPNet(net.ParseIP(address))}); err != nil {
			return fmt.Errorf("add %s: %w", address, err)
		}
	}
	if os.Geteuid() != 0 {
		// This setting belongs to the namespace.
		if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
			return err
		}
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Setenv(stageVariable, stageReady); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

func checkLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("interface %s is up; unset %s", i.Name, stageVariable)
		}
	}
	return nil
}
