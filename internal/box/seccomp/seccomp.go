// Package seccomp closes the way out of a machine that a network namespace leaves open.
package seccomp

import (
	"os"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data, on a little-endian machine.
const numberAt, archAt, firstArgumentAt = 0, 4, 16

const (
	x32Bit       = 0x40000000
	ioUringSetup = 425 // on every architecture
)

// refusals lists each call that can make a vsock, for 32-bit programs too.
var refusals = []struct {
	arch, number, firstArgument uint32
}{
	{unix.AUDIT_ARCH_X86_64, 41, unix.AF_VSOCK},
	{unix.AUDIT_ARCH_I386, 359, unix.AF_VSOCK},
	{unix.AUDIT_ARCH_I386, 102, 1}, // socketcall(SYS_SOCKET), whose family a filter cannot see
	{unix.AUDIT_ARCH_AARCH64, 198, unix.AF_VSOCK},
	{unix.AUDIT_ARCH_ARM, 281, unix.AF_VSOCK},
}

// RefuseVsock keeps the calling thread, and all that it starts, from AF_VSOCK, which reaches
// a virtual machine's host or a host's guests from any network namespace. io_uring goes too,
// since it makes sockets unseen. The thread needs no_new_privs or CAP_SYS_ADMIN.
func RefuseVsock() error {
	load := func(at uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: at, Size: 4} }
	unless := func(value uint32, skip uint8) bpf.Instruction {
		return bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: skip}
	}
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	plain := bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: ^uint32(x32Bit)}
	program := []bpf.Instruction{load(numberAt), plain, unless(ioUringSetup, 1), fail(unix.ENOSYS)}
	for _, r := range refusals {
		program = append(program,
			load(archAt), unless(r.arch, 6),
			load(numberAt), plain, unless(r.number, 3),
			load(firstArgumentAt), unless(r.firstArgument, 1),
			fail(unix.EACCES))
	}
	raw, err := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	// Without SPEC_ALLOW, kernels before 5.16 slow down every process that has a filter.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return os.NewSyscallError("install a seccomp filter", errno)
	}
	return nil
}
