package operate

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

func TestOnlyApproversReachTheService(t *testing.T) {
	const user, approvers, strangers = testenv.OtherUser, 54322, 54323 // no account has them
	home := testenv.NewHome(t)
	home.User = testenv.Stranger(t)
	s := servedShop(t, testenv.HeadlessShell(t), "--approver-group", fmt.Sprint(approvers))
	state, binary := s.serve.StateDir, home.Reachable(t, testenv.Sallyport(t))
	testenv.Check(t, os.Chmod(filepath.Dir(state), 0o711))
	as := func(who syscall.Credential, name string, args ...string) string {
		home.User = &who
		cmd := home.Command(t, append([]string{name}, args...)...)
		cmd.Env = append(cmd.Env, "SALLYPORT_STATE_DIR="+state)
		said, _ := testenv.Try(t, cmd)
		return said
	}
	var many []uint32
	for gid := range uint32(200) {
		many = append(many, 1000+gid)
	}
	member := syscall.Credential{Uid: user, Gid: user, Groups: append(many, approvers)}
	stranger := syscall.Credential{Uid: user, Gid: user, Groups: []uint32{strangers}}

	_, page, run := s.visit(t)
	q := s.order(t, page)
	contains(t, as(syscall.Credential{Uid: user, Gid: approvers}, binary, "runs"), run, "shop", "running")
	contains(t, as(member, binary, "questions"), "darjeeling")
	contains(t, as(member, binary, "questions", "--picture", q.ID), "\x89PNG")
	contains(t, as(member, "cat", q.Picture), "Permission denied")
	contains(t, as(member, "cat", filepath.Join(state, "runs", run, "audit.jsonl")), "Permission denied")
	contains(t, as(member, "touch", filepath.Join(state, "control", "1-own.sock")), "Permission denied")
	contains(t, as(stranger, binary, "approve", q.ID), "permission denied", "--approver-group")

	sockets, err := filepath.Glob(filepath.Join(state, "control", "*"))
	testenv.Check(t, err)
	testenv.Check(t, os.Chmod(filepath.Dir(sockets[0]), 0o755))
	contains(t, as(stranger, binary, "runs"), "closed to you")
	testenv.Check(t, os.Chmod(sockets[0], 0o666))
	contains(t, as(stranger, binary, "approve", q.ID), "not_admitted")
	contains(t, as(stranger, binary, "stop", run), "not_admitted")
	s.arrived(t, "/order", 0)

	contains(t, as(member, binary, "pause", run), "is paused by uid 54321")
	contains(t, as(member, binary, "resume", run), "is running")
	contains(t, as(member, binary, "approve", q.ID), "was approved by uid 54321")
	s.await(t, "/order")
	contains(t, as(member, binary, "stop", run), "was stopped by uid 54321")
}
