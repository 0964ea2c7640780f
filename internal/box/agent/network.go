package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// ResolverAddress is where Sockets.Resolver listens. Programs also ask there when there is no resolv.conf.
const ResolverAddress = "127.0.0.1"

// Network gives the agent a network namespace with only loopback. Sockets are made in there and
// handed out to us, so no helper process runs inside.
type Network struct {
	Listen []string // TCP addresses
	// Serve takes the sockets over. The command starts once it has returned.
	Serve func(Sockets) `json:"-"`
}

// Sockets belong to the agent's network namespace.
type Sockets struct {
	Listeners map[string]net.Listener // by address
	Resolver  net.PacketConn          // gets the agent's DNS queries
	Diag      *os.File                // a sock_diag socket, to learn who is connecting
	Resets    *os.File                // gets each IPv4 packet by which the kernel refuses a connection
}

// handover carries the sockets from the set-up process. A nil one does nothing.
type handover struct {
	*Network
	Theirs int // inherited under its own number
	ours   int
}

func (n *Network) newHandover() (*handover, error) {
	if n == nil {
		return nil, nil
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket pair: %w", err)
	}
	unix.CloseOnExec(ends[0])
	return &handover{Network: n, ours: ends[0], Theirs: ends[1]}, nil
}

// receive must be called once the set-up process has started, or failed to.
// Without our word that process gives up, and reports why.
func (h *handover) receive() {
	if h == nil {
		return
	}
	_ = unix.Close(h.Theirs)
	defer func() { _ = unix.Close(h.ours) }()
	s := Sockets{Listeners: map[string]net.Listener{}, Diag: h.next(), Resets: h.next()}
	file := h.next()
	if s.Diag == nil || s.Resets == nil || file == nil {
		return
	}
	var err error
	s.Resolver, err = net.FilePacketConn(file)
	_ = file.Close()
	for _, address := range h.Listen {
		if file = h.next(); err != nil || file == nil {
			return
		}
		s.Listeners[address], err = net.FileListener(file)
		_ = file.Close()
	}
	if err == nil {
		h.Serve(s)
		_, _ = unix.Write(h.ours, []byte{1})
	}
}

func (h *handover) next() *os.File {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(h.ours, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil
	}
	return linux.ReceivedFile(control[:size], "agent's socket")
}

// send runs in the namespace. Our copies of the sockets close at exec.
func (h *handover) send() error {
	if h == nil {
		return nil
	}
	unix.CloseOnExec(h.Theirs)
	if err := h.raiseLoopback(); err != nil {
		return fmt.Errorf("loopback: %w", err)
	}
	diag, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return fmt.Errorf("sock_diag: %w", err)
	}
	if err := h.pass(os.NewFile(uintptr(diag), "diag"), nil); err != nil {
		return err
	}
	if err := h.pass(listenForResets()); err != nil {
		return err
	}
	resolver, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(ResolverAddress), Port: 53})
	if err != nil {
		return err
	}
	if err := h.pass(resolver.File()); err != nil {
		return err
	}
	for _, address := range h.Listen {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		if err := h.pass(listener.(*net.TCPListener).File()); err != nil {
			return err
		}
	}
	if n, _ := unix.Read(h.Theirs, make([]byte, 1)); n != 1 {
		return errors.New("the supervisor did not take the sockets; raise its limit on open files, or declare fewer ports")
	}
	return nil
}

// raiseLoopback makes every IPv4 address the namespace's own, so that a connection to one is either served or seen to fail.
func (h *handover) raiseLoopback() error {
	loopback, err := linux.RaiseLoopback()
	if err != nil {
		return err
	}
	err = netlink.RouteAdd(&netlink.Route{
		LinkIndex: loopback.Attrs().Index, Dst: &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)},
		Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST, Table: unix.RT_TABLE_LOCAL,
	})
	for _, address := range h.Listen {
		if ip := netip.MustParseAddrPort(address).Addr(); ip.Is6() && !ip.IsLoopback() {
			err = errors.Join(err, netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(ip.AsSlice()), Flags: unix.IFA_F_NODAD}))
		}
	}
	return err
}

// listenForResets takes only the answer to a SYN on a closed port: RST and ACK, with sequence number 0.
func listenForResets() (*os.File, error) {
	const flagsAt, sequenceAt, resetAndAck = 13, 4, 0x14
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadMemShift{},
		bpf.LoadIndirect{Off: flagsAt, Size: 1}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: resetAndAck, SkipFalse: 3},
		bpf.LoadIndirect{Off: sequenceAt, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, SkipFalse: 1},
		bpf.RetConstant{Val: 128}, bpf.RetConstant{},
	})
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenIP("ip4:tcp", nil)
	if err == nil {
		err = ipv4.NewPacketConn(conn).SetBPF(filter)
	}
	if err != nil {
		return nil, err
	}
	return conn.File()
}

func (h *handover) pass(file *os.File, err error) error {
	if err != nil {
		return err
	}
	// Not Fd, which could make the socket block for both processes.
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Control(func(fd uintptr) { sent = unix.Sendmsg(h.Theirs, []byte{1}, unix.UnixRights(int(fd)), nil, 0) })
	return errors.Join(err, sent, file.Close())
}
