package sandbox

import (
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// fallbackTunnels are put in every new network namespace by the kernel once
// their module is loaded. They start down, and nothing in the box can raise them.
var fallbackTunnels = []string{"tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}

// setUpNetwork raises loopback and returns a socket that listens on port, or
// -1 if port is zero.
func setUpNetwork(port int) (listener int, err error) {
	if _, err := linux.RaiseLoopback(); err != nil {
		return -1, stepError{StepNamespaces, fmt.Errorf("bring loopback up: %w", err)}
	}
	links, err := netlink.LinkList()
	if err != nil {
		return -1, fmt.Errorf("list the network interfaces: %w", err)
	}
	if err := requireOnlyLoopback(links); err != nil || port == 0 {
		return -1, err
	}
	return listen(port)
}

func requireOnlyLoopback(links []netlink.Link) error {
	for _, link := range links {
		attrs := link.Attrs()
		unusedTunnel := attrs.Flags&net.FlagUp == 0 && slices.Contains(fallbackTunnels, attrs.Name)
		if attrs.Flags&net.FlagLoopback == 0 && !unusedTunnel {
			return fmt.Errorf("the box has the network interface %q besides loopback; stop whatever adds it to new namespaces", attrs.Name)
		}
	}
	return nil
}

func listen(port int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
		return -1, os.NewSyscallError("bind", err)
	}
	return fd, os.NewSyscallError("listen", unix.Listen(fd, unix.SOMAXCONN))
}
