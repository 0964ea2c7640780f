package endpoint

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Namespace finds peers in another network namespace. A nil one stands for our own.
type Namespace struct {
	Diag *os.File // a sock_diag socket that was made there

	mu sync.Mutex
}

func (n *Namespace) ask(request *nl.NetlinkRequest) ([][]byte, error) {
	if n == nil {
		return request.Execute(unix.NETLINK_INET_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, err := n.Diag.Write(request.Serialize()); err != nil {
		return nil, err
	}
	// An exact look-up has one answer, which is queued before the write returns.
	buffer := make([]byte, os.Getpagesize())
	size, err := n.Diag.Read(buffer)
	if err != nil {
		return nil, err
	}
	replies, err := syscall.ParseNetlinkMessage(buffer[:size])
	if err != nil || len(replies) != 1 || replies[0].Header.Type != nl.SOCK_DIAG_BY_FAMILY || replies[0].Header.Seq != request.Seq {
		return nil, errors.New("sock_diag found no such socket")
	}
	return [][]byte{replies[0].Data}, nil
}
