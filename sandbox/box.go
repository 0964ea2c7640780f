package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

const (
	// startTimeout bounds the set-up of a box, which takes milliseconds.
	startTimeout = 30 * time.Second
	// outputGrace bounds the wait for a slow Stdout or Stderr once the box is empty.
	outputGrace = time.Second

	namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS |
		unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
)

// setupCapabilities are what init holds, inside the box only, until it has built it.
var setupCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
	unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETPCAP,
}

// Box is a running program and everything that it started.
type Box struct {
	init     *exec.Cmd
	listener net.Listener
	done     chan struct{}
	err      error
}

// Start builds a box and returns once the program runs in it. ctx bounds only
// the start: the box lives until the program exits, Kill is called or this
// process dies. The error is a *StartError.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	box, err := start(ctx, spec)
	if err != nil {
		return nil, &StartError{Step: stepOf(err), Err: err}
	}
	return box, nil
}

func start(ctx context.Context, spec Spec) (*Box, error) {
	if err := errors.Join(ctx.Err(), spec.validate()); err != nil {
		return nil, err
	}
	id, err := hostIdentity()
	if err != nil {
		return nil, err
	}
	sources, err := openSources(spec.Mounts, id, firstFileFD+len(spec.Files))
	if err != nil {
		return nil, err
	}
	defer sources.closeTrees()

	box := &Box{init: initCommand(spec, id), done: make(chan struct{})}
	supervisorPipe, reports, err := box.spawn(slices.Concat(spec.Files, sources.trees))
	if err != nil {
		return nil, errors.Join(err, sources.restoreOwners())
	}
	defer func() { _ = reports.Close() }()
	go func() {
		box.err = errors.Join(box.init.Wait(), sources.restoreOwners())
		close(box.done)
	}()
	if spec.BeforeSetUp != nil {
		if err := spec.BeforeSetUp(box.init.Process); err != nil {
			box.Kill()
			return nil, err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stopWatching := context.AfterFunc(ctx, box.Kill)
	box.listener, err = handshake(supervisorPipe, reports, plan{
		Path: spec.Path, Args: spec.Args, Env: spec.Env, Mounts: sources.mounts, Texts: spec.Texts,
		Files: len(spec.Files), ListenPort: spec.ListenPort, LeaveRoot: id.leavesRoot,
	})
	if !stopWatching() {
		err = ctx.Err()
	}
	if box.listener != nil {
		go func() {
			<-box.done
			_ = box.listener.Close()
		}()
	}
	if err != nil {
		box.Kill()
		return nil, err
	}
	return box, nil
}

func initCommand(spec Spec, id identity) *exec.Cmd {
	cmd := linux.Helper(&syscall.SysProcAttr{
		Cloneflags:                 namespaces,
		Setsid:                     true,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: innerID, HostID: id.uid, Size: 1}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: innerID, HostID: id.gid, Size: 1}},
		GidMappingsEnableSetgroups: id.leavesRoot,
		AmbientCaps:                setupCapabilities,
	}, initRole)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = spec.Stdout, spec.Stderr, outputGrace
	return cmd
}

// spawn starts init. The command itself closes its standard input when init has ended.
func (b *Box) spawn(files []*os.File) (supervisorPipe io.Writer, reports *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	reports, initEnd := os.NewFile(uintptr(pair[0]), "reports"), os.NewFile(uintptr(pair[1]), "reports")
	defer func() { _ = initEnd.Close() }()
	b.init.ExtraFiles = append([]*os.File{initEnd}, files...)
	if supervisorPipe, err = b.init.StdinPipe(); err == nil {
		if err = b.init.Start(); err != nil {
			err = stepError{StepNamespaces, err}
		}
	}
	if err != nil {
		_ = reports.Close()
		return nil, nil, err
	}
	return supervisorPipe, reports, nil
}

// handshake sends the plan and waits for init's report.
func handshake(supervisorPipe io.Writer, reports *os.File, p plan) (net.Listener, error) {
	if err := json.NewEncoder(supervisorPipe).Encode(p); err != nil {
		return nil, fmt.Errorf("its init did not take the plan: %w", err)
	}
	conn, err := net.FileConn(reports)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	message, rights := make([]byte, maxReport), make([]byte, unix.CmsgSpace(4))
	n, rightsLen, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(message, rights)
	var r report
	if err != nil || json.Unmarshal(message[:n], &r) != nil {
		return nil, errors.New("its init ended without a report")
	}
	if r.Message != "" {
		return nil, stepError{r.Step, reportedError(r)}
	}
	if p.ListenPort == 0 {
		return nil, nil
	}
	file := linux.ReceivedFile(rights[:rightsLen], "listener")
	if file == nil {
		return nil, errors.New("its init sent no listener")
	}
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

// Listener accepts the connections made to Spec.ListenPort inside the box, and
// closes when the box ends. It is nil without a ListenPort.
func (b *Box) Listener() net.Listener { return b.listener }

// Wait returns when no process of the box is left. A program that failed gives
// an *exec.ExitError, with status 128+N if signal N ended it.
func (b *Box) Wait() error {
	<-b.done
	return b.err
}

// Kill ends every process in the box and returns when they are gone.
func (b *Box) Kill() {
	_ = b.init.Process.Kill() // fails only if init has already ended
	<-b.done
}
