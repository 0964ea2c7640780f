package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"sallyport/internal/box/linux"
)

// killRounds bounds the chase of processes that fork as they are killed.
const killRounds = 20

// Process is a running agent. It has our stdio and our process group, unless it has a Terminal: then it leads that one's session.
type Process struct {
	Namespace Namespace

	cmd  *exec.Cmd
	done chan struct{}
}

// Pid is that of the command.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal reaches the command alone, and does nothing once that has exited.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Done is closed when the command has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits, and gives the exit status as a shell would: 128+n after signal n.
func (p *Process) Status() int {
	<-p.done
	return linux.ExitStatus(p.cmd.ProcessState.Sys().(syscall.WaitStatus))
}

// Close kills all that is left in the box. It must be called once, even after the command has exited,
// and before Files.Close: nothing may outlive the box's protections.
func (p *Process) Close() {
	p.Signal(os.Kill)
	<-p.done
	p.Namespace.KillAll()
	p.Namespace.Close()
}

// Namespace finds the agent's processes by their mount namespace, which even a daemon cannot leave.
// The zero value has none.
type Namespace struct {
	Name string
	file *os.File // held open, so that its number goes to no other
}

// HoldNamespace opens a process's mount namespace. It gives the zero value if the process has gone.
func HoldNamespace(pid int) Namespace {
	file, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return Namespace{}
	}
	name, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	return Namespace{Name: name, file: file}
}

// Close lets the namespace end.
func (n Namespace) Close() { _ = n.file.Close() }

// Processes returns handles, which stay true when a process id is used again.
func (n Namespace) Processes() (found []*os.Process) {
	if n.Name == "" || n.Name == namespaceOf("/proc/self") {
		return nil
	}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if namespaceOf(folder) != n.Name {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if process, err := os.FindProcess(pid); err == nil {
			found = append(found, process)
		}
	}
	return found
}

// KillAll kills until no process is left.
func (n Namespace) KillAll() {
	for range killRounds {
		left := n.Processes()
		if len(left) == 0 {
			return
		}
		for _, process := range left {
			_ = process.Kill() // It may have exited already.
		}
	}
}

func namespaceOf(procFolder string) string {
	name, _ := os.Readlink(procFolder + "/ns/mnt") // "" for a process that has gone
	return name
}
