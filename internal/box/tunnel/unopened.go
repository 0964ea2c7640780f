package tunnel

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"sallyport/policy"
)

const (
	maxUnopened = 1000 // endpoints that are reported in a run
	listening   = 10   // a socket's state in /proc/net/tcp
)

// reportUnopened tells of the connections that the kernel refuses, each endpoint once, until resets is past its deadline.
func (t *Tunnel) reportUnopened(resets *os.File, l Layout) {
	defer func() { _ = resets.Close() }()
	seen, packet := map[policy.Endpoint]bool{}, make([]byte, 128)
	readAll := func(fd uintptr) {
		for {
			size, err := unix.Read(int(fd), packet)
			if err != nil {
				return
			}
			e, ok := t.endpointOf(packet[:size], l)
			if !ok || seen[e] || len(seen) == maxUnopened {
				continue
			}
			// Clients try their own ports until a server of theirs is up.
			if seen[e] = true; e != policy.Local(e.Port) || HostListens(e.Port) {
				t.refuseUnopened(e)
			}
		}
	}
	raw, _ := resets.SyscallConn() // It is open.
	_ = raw.Read(func(fd uintptr) bool { readAll(fd); return false })
	_ = raw.Control(readAll) // An agent may exit at its first failure.
}

func (t *Tunnel) refuseUnopened(e policy.Endpoint) {
	if t.Elsewhere != nil {
		t.Unopened(e)
		return
	}
	t.Refused(e.String(), t.Policy.RefuseEndpoint(e))
}

// endpointOf reads the sender of an IPv4 packet with TCP.
func (t *Tunnel) endpointOf(packet []byte, l Layout) (e policy.Endpoint, ok bool) {
	if len(packet) < 20 || len(packet) < 4*int(packet[0]&15)+2 {
		return e, false
	}
	ip, port := netip.AddrFrom4([4]byte(packet[12:])), int(binary.BigEndian.Uint16(packet[4*(packet[0]&15):]))
	for name, own := range l.names {
		if own == ip {
			return policy.Endpoint{Host: name, Port: port}, true
		}
	}
	if name := t.lastName.Load(); ip == everyHost && name != nil { // It only words the refusal.
		return policy.Endpoint{Host: *name, Port: port}, true
	}
	if ip == loopback {
		return policy.Local(port), true
	}
	return policy.Endpoint{Host: ip.String(), Port: port}, true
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
