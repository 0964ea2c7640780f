package sandbox

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// superviseForever starts a box, from a thread that then ends, whose processes
// ignore signals, leave the session and all hold our standard output.
func superviseForever() error {
	spec := shell(`trap '' HUP INT TERM; setsid sleep 20 & sleep 0.2; echo running; sleep 20`)
	spec.Stdout = os.Stdout
	var box *Box
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		var err error
		box, err = Start(context.Background(), spec)
		started <- err
	}()
	if err := <-started; err != nil {
		return err
	}
	return box.Wait()
}

func TestBoxEndsWithAKilledSupervisor(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	supervisor := exec.Command("/proc/self/exe")
	supervisor.Env = append(os.Environ(), superviseVariable+"=1")
	supervisor.Stdout = w
	must(t, supervisor.Start())
	must(t, w.Close())
	lines := bufio.NewReader(r)
	line, err := lines.ReadString('\n')
	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()
	if line != "running\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	must(t, r.SetReadDeadline(time.Now().Add(2*time.Second)))
	if _, err := io.ReadAll(lines); err != nil {
		t.Errorf("a process of the box is left: %v", err)
	}
}
