package control

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const maxAncestors = 256

// ancestor is what /proc says of one process. Its pid and start time together name it for good.
type ancestor struct {
	pid, parent, session int
	started              uint64 // clock ticks since boot
	terminal             int    // the controlling one, or 0
	foregroundJob        bool   // it leads its terminal's foreground group
	uid                  int    // the real one
	cgroup               string
}

func (a ancestor) is(other ancestor) bool { return a.pid == other.pid && a.started == other.started }

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func readAncestor(pid int) (ancestor, error) {
	// One open folder, so that all is read of one process even if the pid is used again.
	folder, err := os.OpenRoot(procPath(pid, ""))
	if err != nil {
		return ancestor{}, err
	}
	defer func() { _ = folder.Close() }()
	stat, err := folder.ReadFile("stat")
	if err != nil {
		return ancestor{}, err
	}
	// The name comes first, and may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return ancestor{}, fmt.Errorf("process %d has no start time", pid)
	}
	a, group, foreground := ancestor{pid: pid}, 0, 0
	if _, err := fmt.Sscan(strings.Join(fields[1:6], " ")+" "+fields[19], &a.parent, &group, &a.session, &a.terminal, &foreground, &a.started); err != nil {
		return ancestor{}, err
	}
	a.foregroundJob = group == pid && foreground == pid
	status, err := folder.ReadFile("status")
	if err != nil {
		return ancestor{}, err
	}
	_, uids, _ := strings.Cut(string(status), "\nUid:")
	if _, err := fmt.Sscan(uids, &a.uid); err != nil {
		return ancestor{}, err
	}
	cgroup, _ := folder.ReadFile("cgroup") // A kernel may have none.
	a.cgroup = string(cgroup)
	return a, nil
}

// ancestry lists a process and then its ancestors, as far as they can be read.
func ancestry(pid int) (line []ancestor) {
	for pid > 0 && len(line) < maxAncestors {
		a, err := readAncestor(pid)
		if err != nil || len(line) > 0 && a.started > line[len(line)-1].started { // The parent has ended, and another has its pid.
			break
		}
		line, pid = append(line, a), a.parent
	}
	return line
}

// servesParent says whether a process works for its parent, as a wrapper or a worker does:
// its input is a pipe or a socket, or it is the same program in the same session.
func servesParent(child, parent ancestor) bool {
	input, err := os.Stat(procPath(child.pid, "fd/0"))
	if os.IsPermission(err) { // It is setuid, or forbids tracing.
		return child.uid == os.Getuid() && !child.foregroundJob
	} else if err == nil && input.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return true
	}
	own, err := os.Readlink(procPath(child.pid, "exe"))
	parents, _ := os.Readlink(procPath(parent.pid, "exe"))
	return err == nil && own == parents && child.session == parent.session
}

// findAdopter returns the process that adopts our orphans, or 0. The kernel names
// no subreaper, so this makes an orphan, which ends when its pipe is closed.
func findAdopter() int {
	waits, release, err := os.Pipe()
	if err != nil {
		return 0
	}
	defer func() { _, _ = waits.Close(), release.Close() }()
	cmd := exec.Command("/bin/sh", "-c", "(exec >&- 2>&-; read -r _ <&3) & echo $!")
	cmd.ExtraFiles, cmd.Env = []*os.File{waits}, []string{}
	said, _ := cmd.Output()
	pid, _ := strconv.Atoi(strings.TrimSpace(string(said)))
	orphan, _ := readAncestor(pid)
	return orphan.parent
}

// peerAncestry is the ancestry of the process that connected, or nil if that has ended.
func peerAncestry(fd, pid int) []ancestor {
	line := ancestry(pid)
	// Before Linux 6.5 the pid alone has to do. It is read as the connection is accepted.
	handle, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if errors.Is(err, unix.ENOPROTOOPT) {
		return line
	} else if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(handle) }()
	if err := unix.PidfdSendSignal(handle, 0, nil, 0); err != nil && !errors.Is(err, unix.EPERM) {
		return nil
	}
	return line
}
