package clock

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"sallyport/internal/testenv"
)

// A subject is a program that runs on a Clock and reports a line at a time.
type subject struct {
	*testing.T
	clock *Clock
	cmd   *exec.Cmd
	stdin io.Writer
	lines *bufio.Scanner
}

func startSubject(t *testing.T, program string, args ...string) *subject {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testenv.Missing(t, program)
	}
	s := &subject{T: t, clock: &Clock{}, cmd: exec.Command(program, args...)}
	env, err := s.clock.Open(filepath.Join(t.TempDir(), "clock"), filepath.Join(t.TempDir(), `a "state" folder`))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.clock.Close)
	s.cmd.Env = append(append(os.Environ(), env...), "PYTHONDONTWRITEBYTECODE=1")
	s.stdin, _ = s.cmd.StdinPipe()
	output, _ := s.cmd.StdoutPipe()
	s.cmd.Stderr = s.cmd.Stdout // A preload prints nothing.
	s.lines = bufio.NewScanner(output)
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = s.cmd.Process.Kill() }
	overdue := time.AfterFunc(testenv.Patience, kill)
	t.Cleanup(func() { overdue.Stop(); kill() })
	return s
}

func (s *subject) expect(want string) {
	s.Helper()
	if s.lines.Scan(); s.lines.Text() != want {
		s.Fatalf("got %q, want %q", append([]string{s.lines.Text()}, s.rest()...), want)
	}
}

func (s *subject) say() { _, _ = io.WriteString(s.stdin, "\n") }

func (s *subject) rest() (lines []string) {
	for s.lines.Scan() {
		lines = append(lines, s.lines.Text())
	}
	return lines
}

// expectEnd wants these lines in any order, and then a clean exit.
func (s *subject) expectEnd(want ...string) {
	s.Helper()
	got := s.rest()
	slices.Sort(got)
	slices.Sort(want)
	if err := s.cmd.Wait(); err != nil || !slices.Equal(got, want) {
		s.Fatalf("exit: %v; got %q, want %q", err, got, want)
	}
}

func TestTimersStandStillDuringAHoldAndFireAfterIt(t *testing.T) {
	for program, c := range map[string]struct{ script, timers string }{
		"node":    {"timers.cjs", "timeout interval interval promise promisified scheduler ticks abort refreshed"},
		"python3": {"timers.py", "sleep wait_for call_later queue"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			s := startSubject(t, program, filepath.Join("testdata", c.script))
			s.expect("ready")
			if !hasOpen(s.cmd.Process.Pid, s.clock.path()) {
				t.Error("the preload does not show that it is loaded")
			}
			s.clock.Hold(true)
			s.say()
			s.expect("short timers ran, and no time passed")
			s.clock.Hold(false)
			s.expectEnd(strings.Fields(c.timers)...)
		})
	}
}

func TestTheAgentsOwnPreloadsStillLoad(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"own.cjs": `console.log("own")`, "sitecustomize.py": "mark = 'own'"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("NODE_OPTIONS", "--require "+filepath.Join(dir, "own.cjs"))
	t.Setenv("PYTHONPATH", dir)
	startSubject(t, "node", "-p", `Symbol.for("sallyport.clock") in process`).expectEnd("own", "true")
	startSubject(t, "python3", "-c", "import sitecustomize, time; print(sitecustomize.mark, type(time.monotonic).__module__)").
		expectEnd("own sallyport_clock")
}

func TestAProgramStartsAfterItsRunHasEnded(t *testing.T) {
	const gone = clockVariable + "=/nonexistent"
	startSubject(t, "env", gone, "node", "-e", `setTimeout(console.log, 150, "done")`).expectEnd("done")
	startSubject(t, "env", gone, "python3", "-c", "import asyncio; print(asyncio.run(asyncio.sleep(0.15, 'done')))").expectEnd("done")
}

func TestAHoldLapsesWhenNobodyRenewsIt(t *testing.T) {
	for program, args := range map[string][]string{
		"node":    {"-e", `console.log("ready"); process.stdin.once("data", () => setTimeout(process.exit, 150))`},
		"python3": {"-uc", "import asyncio; print('ready'); input(); asyncio.run(asyncio.sleep(0.15))"},
	} {
		s := startSubject(t, program, args...)
		s.expect("ready")
		s.clock.since = monotonicMillis()
		s.clock.until = s.clock.since + 300
		if err := s.clock.publish(); err != nil {
			t.Fatal(err)
		}
		s.say()
		s.expectEnd()
	}
}

func TestPythonOnUvloopDoesNotClaimToWait(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"uvloop/__init__.py": {}, "uvloop/loop.py": {}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYTHONPATH", dir)
	s := startSubject(t, "python3", "-uc", "import uvloop.loop; print('ready'); input()")
	s.expect("ready")
	if hasOpen(s.cmd.Process.Pid, s.clock.path()) {
		t.Error("it still shows the preload as loaded")
	}
	s.say()
	s.expectEnd()
}
