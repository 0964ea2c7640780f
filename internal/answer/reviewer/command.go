// Package reviewer runs commits.reviewer, which can add a note, decline or flag the run, and never approve.
package reviewer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	formatVersion = 1
	timeLimit     = time.Minute //limit:review-time
	maxOutput     = 64 << 10    // bytes //limit:review-output
	maxRunning    = 8           // in one process; more wait //limit:reviews
	pipeGrace     = time.Second
)

var (
	running = make(chan struct{}, maxRunning)

	errTooLong = fmt.Errorf("it printed more than %d KiB", maxOutput>>10)
)

// Check says whether the command could be started. An empty one is no reviewer.
func Check(command []string) error {
	if len(command) == 0 {
		return nil
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Errorf("cannot run commits.reviewer %q: %w; check its path and mode, or remove it from the policy", command[0], errors.Unwrap(err))
	}
	return nil
}

// acquireSlot waits until fewer than maxRunning are.
func acquireSlot(ctx context.Context) (done func(), err error) {
	select {
	case running <- struct{}{}:
		return func() { <-running }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// runReviewer gives the command {"version", "type": kind, kind: subject}, and reads its verdict.
func runReviewer(ctx context.Context, command []string, limit time.Duration, kind string, subject any) (Verdict, error) {
	input, err := json.Marshal(map[string]any{"version": formatVersion, "type": kind, kind: subject})
	if err != nil {
		return Verdict{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish within %s", limit))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stdout := &capped{full: func() { abort(errTooLong) }}
	// Its stderr is dropped: a model's client may print its key there, and failures are recorded.
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.WaitDelay = bytes.NewReader(append(input, '\n')), stdout, pipeGrace
	err = runDetached(cmd)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return Verdict{}, err
	}
	return parse(stdout.text)
}

// runDetached runs cmd away from our terminal and its signals, and leaves nothing of its process group.
func runDetached(cmd *exec.Cmd) error {
	runtime.LockOSThread() // The parent-death signal follows the thread that forked.
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Until it is reaped, its id cannot come to name another group.
	for {
		if err := unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) // It is usually empty by now.
	return cmd.Wait()
}

type capped struct {
	text []byte
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.text)+len(p) > maxOutput {
		c.full()
		return 0, errTooLong
	}
	c.text = append(c.text, p...)
	return len(p), nil
}
