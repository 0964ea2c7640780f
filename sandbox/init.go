package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

// initFailed is init's exit status when the failure is not the program's.
const initFailed = 125

// Init must be the first call in main and in TestMain. In a process that Start
// executed it builds the box and never returns; elsewhere it does nothing.
func Init() {
	if len(os.Args) != 1 {
		return
	}
	switch {
	case os.Args[0] == idMapRole:
		awaitSupervisorExit()
		os.Exit(0)
	case os.Args[0] == initRole && os.Getpid() == 1:
		// When pid 1 exits, the kernel kills the rest of its namespace.
		syscall.Exit(runInit())
	}
}

func awaitSupervisorExit() {
	_, _ = io.Copy(io.Discard, os.Stdin) // an error means the same
}

func runInit() int {
	// Privileges belong to a thread, and the program inherits this one's.
	runtime.LockOSThread()
	var p plan
	if err := json.NewDecoder(os.Stdin).Decode(&p); err != nil {
		return initFailed
	}
	go func() {
		awaitSupervisorExit()
		syscall.Exit(initFailed)
	}()

	listener, err := buildBox(p)
	program := 0
	if err == nil {
		program, err = startProgram(p)
	}
	if sendReport(listener, err) != nil || err != nil {
		return initFailed
	}
	return reapUntil(program)
}

// buildBox returns the listening socket, or -1 if the plan wants none.
func buildBox(p plan) (listener int, err error) {
	if err := errors.Join(linux.CloseInheritedAbove(p.lastFD()), emptyCoreDumps()); err != nil {
		return -1, stepError{StepProc, err}
	}
	// The program gets only the descriptors that it is given.
	if err := unix.CloseRange(reportFD, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return -1, stepError{StepNamespaces, os.NewSyscallError("close_range", err)}
	}
	// AppArmor grants the namespaces but no capability in them, which shows here.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return -1, stepError{StepNamespaces, fmt.Errorf("make the mounts private: %w", err)}
	}
	if err := unix.Sethostname([]byte(Hostname)); err != nil {
		return -1, stepError{StepNamespaces, os.NewSyscallError("sethostname", err)}
	}
	trees, err := openTrees(p.Mounts)
	if err != nil {
		return -1, err
	}
	if p.LeaveRoot {
		if err := leaveRoot(); err != nil {
			return -1, err
		}
	}
	if err := enterNewRoot(trees, p.Texts); err != nil {
		return -1, err
	}
	if listener, err = setUpNetwork(p.ListenPort); err != nil {
		return -1, err
	}
	return listener, dropPrivileges()
}

func startProgram(p plan) (pid int, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer func() { _ = null.Close() }()
	files := []uintptr{null.Fd(), 1, 2}
	for i := range p.Files {
		files = append(files, uintptr(firstFileFD+i))
	}
	pid, err = syscall.ForkExec(p.Path, append([]string{p.Path}, p.Args...),
		&syscall.ProcAttr{Dir: "/", Env: p.Env, Files: files})
	if err != nil {
		return 0, fmt.Errorf("execute %s: %w", p.Path, err)
	}
	// Our copies would hide from the supervisor that the program closed its own.
	for i := range p.Files {
		_ = unix.Close(firstFileFD + i)
	}
	return pid, nil
}

func sendReport(listener int, failure error) error {
	var r report
	var rights []byte
	if failure != nil {
		r = report{Step: stepOf(failure), Message: failure.Error()}
		errors.As(failure, &r.Errno)
	} else if listener >= 0 {
		rights = unix.UnixRights(listener)
		defer func() { _ = unix.Close(listener) }()
	}
	message, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return errors.Join(unix.Sendmsg(reportFD, message, rights, nil, 0), unix.Close(reportFD))
}

// reapUntil collects orphans until the program ends, and returns its status.
func reapUntil(program int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return initFailed
		case pid == program:
			return linux.ExitStatus(status)
		}
	}
}
