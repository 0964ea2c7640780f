// Package unopened notices the agent's connections to ports on which nothing listens in its box.
// The kernel has refused them already; this is so that the person hears why.
package unopened

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"sallyport/internal/box/tunnel"
	"sallyport/policy"
)

const (
	maxUnopened = 1000 // endpoints that are reported in a run
	listening   = 10   // a socket's state in /proc/net/tcp
)

// Watch reports each such endpoint once to the tunnel. resets is that of agent.Sockets.
// stop closes it, and returns when nothing more will be reported.
func Watch(resets *os.File, t *tunnel.Tunnel) (stop func()) {
	var reading sync.WaitGroup
	reading.Go(func() { report(resets, t) })
	return func() {
		_ = resets.SetReadDeadline(time.Now())
		reading.Wait()
	}
}

func report(resets *os.File, t *tunnel.Tunnel) {
	defer func() { _ = resets.Close() }()
	seen, packet := map[policy.Endpoint]bool{}, make([]byte, 128)
	readAll := func(fd uintptr) {
		for {
			size, err := unix.Read(int(fd), packet)
			if err != nil {
				return
			}
			address, ok := sender(packet[:size])
			if !ok {
				continue
			}
			e := t.EndpointAt(address)
			if seen[e] || len(seen) == maxUnopened {
				continue
			}
			// Clients try their own ports until a server of theirs is up.
			if seen[e] = true; e != policy.Local(e.Port) || HostListens(e.Port) {
				t.ReportUnopened(e)
			}
		}
	}
	raw, _ := resets.SyscallConn() // It is open.
	_ = raw.Read(func(fd uintptr) bool { readAll(fd); return false })
	_ = raw.Control(readAll) // An agent may exit at its first failure.
}

// sender reads the source of an IPv4 packet with TCP.
func sender(packet []byte) (from netip.AddrPort, ok bool) {
	if len(packet) < 20 || len(packet) < 4*int(packet[0]&15)+2 {
		return from, false
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[12:])), binary.BigEndian.Uint16(packet[4*(packet[0]&15):])), true
}

// HostListens looks for a server on a port of this machine, without connecting to it.
func HostListens(port int) bool {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return true
	}
	four, _ := proc.NetTCP() //nolint:staticcheck // Its successor is another module.
	six, _ := proc.NetTCP6() //nolint:staticcheck // A kernel may lack IPv6.
	for _, socket := range slices.Concat(four, six) {
		if socket.St == listening && socket.LocalPort == uint64(port) {
			return true
		}
	}
	return false
}
