// Package ownport knows the TCP ports on which any Sallyport on this machine listens, so that no gate dials one.
//
// A process marks each port with an abstract unix socket. Like the port, that belongs to the network namespace,
// is seen by every user, and goes when the process does.
package ownport

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
)

// ours counts this process's marks, which must hold even if another process had the name first.
var ours struct {
	sync.Mutex
	marks map[int]int
}

func markOf(port int) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: "@sallyport/port/" + strconv.Itoa(port)}
}

// Mark makes a port Sallyport's own until unmark.
func Mark(port int) (unmark func()) {
	count := func(change int) {
		ours.Lock()
		defer ours.Unlock()
		if ours.marks == nil {
			ours.marks = map[int]int{}
		}
		ours.marks[port] += change
	}
	count(1)
	var socket io.Closer = io.NopCloser(nil)
	if bound, err := net.ListenUnixgram("unixgram", markOf(port)); err == nil {
		_, socket = bound.CloseRead(), bound // Nothing can be queued on it.
	}
	return sync.OnceFunc(func() { count(-1); _ = socket.Close() })
}

// Marked marks a TCP listener's port until the listener is closed.
func Marked(l net.Listener) net.Listener {
	return &listener{l, Mark(l.Addr().(*net.TCPAddr).Port)}
}

type listener struct {
	net.Listener
	unmark func()
}

func (l *listener) Close() error {
	defer l.unmark()
	return l.Listener.Close()
}

// At reports whether an address leads to a marked port of this machine. In doubt, it does.
func At(to netip.AddrPort) bool {
	return isMarked(int(to.Port())) && isHere(to.Addr().WithZone("").Unmap())
}

func isMarked(port int) bool {
	ours.Lock()
	own := ours.marks[port] > 0
	ours.Unlock()
	if own {
		return true
	}
	conn, err := net.DialUnix("unixgram", nil, markOf(port))
	if err == nil {
		_ = conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}

func isHere(a netip.Addr) bool {
	if a.IsLoopback() || a.IsUnspecified() {
		return true
	}
	own, err := net.InterfaceAddrs()
	for _, address := range own {
		if network, ok := address.(*net.IPNet); ok && network.IP.Equal(a.AsSlice()) {
			return true
		}
	}
	return err != nil
}
