package testenv

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const (
	// runPatience is for a whole task, and above the 30 s after which most clients give up and say why.
	runPatience = 3 * Patience
	maxLogged   = 16 << 10 // of a program's output, when its test fails
)

// Process is a started program. It is ended when its test ends.
type Process struct {
	*os.Process
	// Output has whichever of stdout and stderr the command left unset.
	Output Stream
	// Stdin is nil if the command set its own.
	Stdin io.WriteCloser

	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts a command. If the test fails, the end of its output is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Output
	}
	if cmd.Stdin == nil {
		var err error
		p.Stdin, err = cmd.StdinPipe()
		Check(t, err)
	}
	cmd.WaitDelay = Patience
	Check(t, cmd.Start())
	p.Process = cmd.Process
	go func() {
		p.err = cmd.Wait()
		for _, output := range []io.Writer{cmd.Stdout, cmd.Stderr} {
			if stream, ok := output.(*Stream); ok {
				stream.chunks.Add("")
			}
		}
		close(p.done)
	}()
	t.Cleanup(func() {
		if p.End(); t.Failed() {
			text := p.Output.String()
			t.Logf("%.300s\nprinted:\n%s", cmd, text[max(0, len(text)-maxLogged):])
		}
	})
	return p
}

// End kills the program if it still runs, with its group if it leads one, and waits for Done.
func (p *Process) End() {
	select {
	case <-p.done:
		return
	default:
	}
	if attr := p.cmd.SysProcAttr; attr != nil && (attr.Setsid || attr.Setpgid) {
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL)
	}
	_ = p.Kill()
	<-p.done
}

// Done closes when the program has ended, and so has all that shares its output.
func (p *Process) Done() <-chan struct{} { return p.done }

// Tell writes a line to the program's input.
func (p *Process) Tell(t testing.TB, line string) {
	t.Helper()
	_, err := fmt.Fprintln(p.Stdin, line)
	Check(t, err)
}

// Status waits for Done, and returns the exit status, which is -1 after a signal.
func (p *Process) Status(t testing.TB, patience time.Duration) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("%.300s did not end within %s", p.cmd, patience)
	}
	if errors.Is(p.err, exec.ErrWaitDelay) {
		t.Fatalf("%.300s left a process that holds its output", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits ends the test unless the program ends with this status, having said each text. It returns the output.
func (p *Process) Exits(t testing.TB, status int, says ...string) string {
	t.Helper()
	got, output := p.Status(t, runPatience), p.Output.String()
	if got != status || !HasAll(output, says...) {
		t.Fatalf("exit status %d; want %d and %q", got, status, says)
	}
	return output
}

// Run is Start and Exits, for a command that gets no input and does a whole task.
func Run(t testing.TB, cmd *exec.Cmd, status int, says ...string) string {
	t.Helper()
	return startWithNoInput(t, cmd).Exits(t, status, says...)
}

// Try is Run for a command that may end in any way.
func Try(t testing.TB, cmd *exec.Cmd) (output string, status int) {
	t.Helper()
	p := startWithNoInput(t, cmd)
	status = p.Status(t, runPatience)
	return p.Output.String(), status
}

func startWithNoInput(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := Start(t, cmd)
	if p.Stdin != nil {
		_ = p.Stdin.Close() // The program's end may have closed it.
	}
	return p
}
