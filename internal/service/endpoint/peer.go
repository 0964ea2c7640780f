package endpoint

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os/user"
	"slices"
	"strconv"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's inet_diag_req_v2 and inet_diag_msg.
const (
	diagRequestSize = 56
	diagStateAt     = 1
	diagUIDAt       = 64
	diagInodeAt     = 68
	diagReplySize   = 72
)

type diagRequest []byte

func (r diagRequest) Len() int          { return len(r) }
func (r diagRequest) Serialize() []byte { return r }

// peerSocket is a socket on this machine.
type peerSocket struct{ uid, inode uint32 }

// findPeer asks the kernel who owns the socket at peer that is connected to local.
// It makes an exact look-up: netlink.SocketGet matches by ports alone, so it can
// answer with another user's socket.
func (n *Namespace) findPeer(peer, local netip.AddrPort) (peerSocket, error) {
	query := make(diagRequest, diagRequestSize)
	query[0], query[1] = unix.AF_INET6, unix.IPPROTO_TCP
	if peer.Addr().Unmap().Is4() {
		query[0] = unix.AF_INET
	}
	binary.NativeEndian.PutUint32(query[4:], 1<<netlink.TCP_ESTABLISHED)
	binary.BigEndian.PutUint16(query[8:], peer.Port())
	binary.BigEndian.PutUint16(query[10:], local.Port())
	copy(query[12:], peer.Addr().Unmap().AsSlice())
	copy(query[28:], local.Addr().Unmap().AsSlice())
	binary.NativeEndian.PutUint32(query[48:], nl.TCPDIAG_NOCOOKIE)
	binary.NativeEndian.PutUint32(query[52:], nl.TCPDIAG_NOCOOKIE)

	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, 0)
	request.AddData(query)
	replies, err := n.ask(request)
	if err != nil {
		return peerSocket{}, err
	}
	if len(replies) != 1 || len(replies[0]) < diagReplySize {
		return peerSocket{}, errors.New("sock_diag gave no single answer")
	}
	// A socket that its process has closed is reported as root's, and when there is
	// no connection the kernel answers with a listener on that port.
	reply := replies[0]
	found := peerSocket{binary.NativeEndian.Uint32(reply[diagUIDAt:]), binary.NativeEndian.Uint32(reply[diagInodeAt:])}
	if reply[diagStateAt] != netlink.TCP_ESTABLISHED || found.inode == 0 {
		return peerSocket{}, errors.New("the peer has closed its socket")
	}
	return found, nil
}

// inGroup reports whether the user database puts uid in one of the groups.
func inGroup(uid uint32, groups []string) bool {
	if len(groups) == 0 {
		return false
	}
	account, err := user.LookupId(strconv.FormatUint(uint64(uid), 10))
	if err != nil {
		return false
	}
	memberships, err := account.GroupIds()
	return err == nil && slices.ContainsFunc(memberships, func(gid string) bool { return slices.Contains(groups, gid) })
}
