package control

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// peer is the process at the other end, as it was when it connected.
type peer struct {
	uid      int
	groups   []uint32
	ancestry []ancestor // read only where there is a Starter
}

// operates is false for nil, a peer that the kernel did not name. So is inAny.
func (p *peer) operates(owner int, approvers []uint32) bool {
	return p != nil && (p.uid == owner || p.uid == 0 || p.inAny(approvers))
}

func (p *peer) inAny(groups []uint32) bool {
	return p != nil && slices.ContainsFunc(p.groups, func(gid uint32) bool { return slices.Contains(groups, gid) })
}

// admit holds even if somebody has widened the socket's mode.
func admit(owner int, approvers []uint32, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if who, _ := r.Context().Value(peerKey{}).(*peer); !who.operates(owner, approvers) {
			http.Error(w, fmt.Sprintf("only uid %d, root and members of its --approver-group may use it (not_admitted)", owner), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sender names who made an admitted request.
func sender(r *http.Request, means string) Person {
	return LocalPerson(r.Context().Value(peerKey{}).(*peer).uid, means)
}

func parseGroups(gids []string) (groups []uint32, err error) {
	for _, gid := range gids {
		number, err := strconv.ParseUint(gid, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the group %q is not a gid", gid)
		}
		groups = append(groups, uint32(number))
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// peerOf asks the kernel who is at the other end.
func peerOf(conn net.Conn, withAncestry bool) (*peer, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.New("not a unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var (
		ids    *unix.Ucred
		groups []uint32
		line   []ancestor
	)
	if failed := raw.Control(func(fd uintptr) {
		ids, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		groups = supplementaryGroups(fd)
		if err == nil && withAncestry {
			line = peerAncestry(int(fd), int(ids.Pid))
		}
	}); failed != nil || err != nil {
		return nil, errors.Join(failed, err)
	}
	return &peer{int(ids.Uid), append(groups, ids.Gid), line}, nil
}

// supplementaryGroups returns none on an error, which admits fewer.
func supplementaryGroups(fd uintptr) []uint32 {
	const gidSize = 4
	size := uint32(64 * gidSize)
	for range 2 { // With ERANGE the kernel says what size it needs.
		groups := make([]uint32, size/gidSize)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0) //nolint:gosec // x/sys has no call for an option of varying length.
		if errno == 0 {
			return groups[:size/gidSize]
		}
	}
	return nil
}

// Permission bits of one class of user.
const (
	mayRead, mayWrite, maySearch = 4, 2, 1
	anyoneMaySearch              = 0o011
)

// openTo lets the groups find this process's socket and connect to it. With none, it closes
// what an earlier start opened, unless another process is using the folder.
func openTo(groups []uint32, socket string) error {
	folder := filepath.Dir(socket)
	if len(groups) == 0 {
		if entries, _ := os.ReadDir(folder); len(entries) == 1 {
			_ = os.Chmod(folder, 0o700) //nolint:gosec // It is a folder. If it stays open, the socket is still private.
		}
		return nil
	}
	state := filepath.Dir(folder)
	info, err := os.Stat(state)
	if err == nil && info.Mode()&anyoneMaySearch != anyoneMaySearch {
		err = os.Chmod(state, info.Mode()|anyoneMaySearch)
	}
	if err != nil {
		return err
	}
	return errors.Join(grant(folder, groups, mayRead|maySearch), grant(socket, groups, mayRead|mayWrite))
}

// grant uses an ACL, which can name several groups and needs no membership of them.
func grant(path string, groups []uint32, rights uint16) error {
	const (
		aclVersion                                             = 2
		tagOwner, tagOwningGroup, tagGroup, tagMask, tagOthers = 0x01, 0x04, 0x08, 0x10, 0x20
	)
	acl := binary.LittleEndian.AppendUint32(nil, aclVersion)
	add := func(tag, rights uint16, id uint32) {
		acl = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(acl, tag), rights)
		acl = binary.LittleEndian.AppendUint32(acl, id)
	}
	owner := rights | mayWrite
	add(tagOwner, owner, 0)
	add(tagOwningGroup, 0, 0)
	for _, gid := range groups {
		add(tagGroup, rights, gid)
	}
	add(tagMask, rights, 0)
	add(tagOthers, 0, 0)
	err := unix.Setxattr(path, "system.posix_acl_access", acl, 0)
	if errors.Is(err, unix.EOPNOTSUPP) && len(groups) == 1 {
		if err = os.Chown(path, -1, int(groups[0])); err == nil {
			err = os.Chmod(path, os.FileMode(owner<<6|rights<<3))
		}
	}
	return err
}
