// Package agent starts the agent's command in a box, which limits the files that it reads and writes,
// and takes its network away.
//
// Protection.Lay works out the view of the files. Start executes this program again in new namespaces,
// where that process builds the box, step by step in setup.go, and then becomes the command.
//
// The view is fixed at the start: a hidden file that is made or replaced later is not hidden. An existing hard link or second
// mount of a protected file still leads to it.
package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const namespaceRemedy = "`run` needs user and mount namespaces. On Ubuntu, give sallyport an AppArmor profile with `userns,`; " +
	"in a container, use a seccomp profile that allows them"

// Spec describes the command and its box.
type Spec struct {
	Command  []string
	Env      []string // added to our own environment
	Files    *Files
	Overlay  Overlay
	Network  *Network  // nil shares ours
	Terminal *Terminal // nil leaves it our session and process group
}

// Start returns once the command is running, or with the reason why it is not.
func Start(spec Spec) (*Process, error) {
	path, err := exec.LookPath(spec.Command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // As in a shell, "." in PATH counts.
		return nil, fmt.Errorf("cannot start %q: %w; check its name and PATH", spec.Command[0], errors.Unwrap(err))
	}
	if err := spec.Overlay.validate(); err != nil {
		return nil, err
	}
	network, err := spec.Network.newHandover()
	if err != nil {
		return nil, err
	}
	layout := plan{Path: path, Files: spec.Files, Overlay: spec.Overlay, Network: network, Terminal: spec.Terminal, Root: isRoot()}
	encoded, err := layout.store()
	if err != nil {
		return nil, fmt.Errorf("cannot hand the agent's box its layout: %w", err)
	}
	defer func() { _ = encoded.Close() }()
	failure, report, err := reportPipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = failure.Close() }()

	cmd := &exec.Cmd{
		Path:  "/proc/self/exe",
		Args:  append([]string{setupName, strconv.Itoa(report), strconv.Itoa(int(encoded.Fd()))}, spec.Command...),
		Env:   append(os.Environ(), spec.Env...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: layout.isolate(&syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}),
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Status reads the outcome.
		}
		close(p.done)
	}()
	err = <-started
	_ = unix.Close(report)
	if err == nil {
		p.Namespace = HoldNamespace(cmd.Process.Pid)
	}
	network.receive()
	if err != nil {
		return nil, fmt.Errorf("cannot give the agent its namespaces: %w. %s", err, namespaceRemedy)
	}
	if problem, _ := io.ReadAll(failure); len(problem) > 0 {
		p.Close()
		return nil, errors.New(string(problem))
	}
	return p, nil
}

// store returns the plan as a file that the child inherits. It can outgrow an argument.
func (p plan) store() (*os.File, error) {
	fd, err := unix.MemfdCreate("plan", 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "plan")
	if err = json.NewEncoder(file).Encode(p); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	return file, err
}

// reportPipe returns a pipe whose writing end the child inherits under its own
// number, so that descriptors which our caller left open for the agent keep theirs.
func reportPipe() (*os.File, int, error) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, 0, fmt.Errorf("cannot make a pipe: %w", err)
	}
	unix.CloseOnExec(ends[0])
	return os.NewFile(uintptr(ends[0]), "setup"), ends[1], nil
}
