package answer

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

// meddle tries each way to the terminal at path, and says when it has.
func meddle(path string) {
	paths, _ := filepath.Glob("/proc/self/fd/*")
	for _, path := range append(paths, "/dev/tty", path, fmt.Sprintf("/proc/%d/fd/3", os.Getppid())) {
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			_, _ = unix.Write(fd, []byte("FORGED\n"))
			for _, key := range []int{'y', '\n'} {
				_ = unix.IoctlSetPointerInt(fd, unix.TIOCSTI, key)
			}
		}
		_ = unix.Close(fd)
	}
	fmt.Println("meddled")
}

// draw writes a quoted string to the agent's terminal.
func draw(t *testing.T, quoted string) {
	text, err := strconv.Unquote(quoted)
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile("/dev/tty", []byte(text), 0))
}

func TestTheAgentCannotAnswerOrDrawOverAQuestion(t *testing.T) {
	if playsAgent(t) {
		return
	}
	s := start(t, "{hold: 1m}", true)

	t.Log("the screen is reset first, and the reply to a query is no answer, early or late")
	s.Tell(t, `draw "\x1b[?1049h\x1b[8m\x1b(0\x1b[1;2r\x1b[21t\x1b]0;unfinished"`)
	s.screen.Next(t, "unfinished")
	s.Tell(t, "post /one")
	reset, _ := s.screen.Next(t, `\x1b\[J`)
	testenv.Contains(t, reset, "\x18\x1b\\", "\x1b[?1049l", "\x1b[0m", "\x1b(B", "\x1b[r")
	s.press(t, "y\r")
	s.screen.Next(t, asking)
	s.press(t, "\x1b]l\x15y\ry\r\x1b\\")
	s.screen.Next(t, "none of the choices(?s:.*)"+asking)

	t.Log("no descriptor or path leads to the real terminal, and output waits")
	s.Tell(t, "meddle "+s.terminal.Name())
	s.stdout.Next(t, "meddled")
	s.Tell(t, `draw "`+strings.Repeat("~", 50_000)+`END"`)
	s.press(t, "x\r")
	between, _ := s.screen.Next(t, "none of the choices(?s:.*)"+asking)
	s.press(t, "n\r")
	rest, _ := s.screen.Next(t, "was declined by")
	if between += rest; strings.Contains(between, "~") || strings.Contains(between, "FORGED") {
		t.Errorf("the agent drew during the question: %q", between)
	}
	after, _ := s.screen.Next(t, "END")
	testenv.Contains(t, after, "\x1b[?1049h", "FORGED", strings.Repeat("~", 50_000))
	s.posted(t, "/one", 0)

	s.Tell(t, "post /two")
	s.screen.Next(t, asking)
	s.press(t, "n\x7fy\r")
	s.posted(t, "/two", 1)
}

// The shell is a real one with job control, and each $RUN is `sallyport run --`.
func TestTheAgentsTerminalBehavesLikeTheRealOne(t *testing.T) {
	s := start(t, "{hold: 1m}", true, "sh", "-c",
		`export RUN="$1 $2 $3 $4 $5 $6 $7" PS1='ready> '; read line; echo "stdin had $line"; exec sh -i <&3 >&3 2>&3 3>&-`, "sh")
	s.screen.Next(t, "ready> ")
	usual := s.mode(t)
	resize := func(rows uint16) {
		testenv.Check(t, unix.IoctlSetWinsize(int(s.terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: 200}))
	}
	atShell := func() {
		t.Helper()
		if s.screen.Next(t, "ready> "); s.mode(t) != usual {
			t.Errorf("the shell got mode %+v, want %+v", s.mode(t), usual)
		}
	}
	run := func(script, after string) {
		path := filepath.Join(t.TempDir(), "agent.sh")
		testenv.Check(t, os.WriteFile(path, []byte(script), 0o600))
		s.press(t, "$RUN sh "+path+after+"\r")
	}
	untilRelayed := func() {
		testenv.Eventually(t, "keys are relayed", func() bool { return s.mode(t) != usual })
	}

	t.Log("size, one echo, Ctrl+Z and fg, raw mode, Ctrl+D, and the last output")
	resize(31)
	run(`stty size; trap 'stty size' WINCH; echo waiting; read word; trap - WINCH
echo reading; read word; echo "got $word"; read word
stty raw -echo; printf 'raw\n'; head -c 1 | od -An -tx1; stty -raw echo
echo copying; cat; seq 20000; exit 7`, "")
	s.screen.Next(t, "31 200\r\nwaiting\r\n")
	untilRelayed()
	resize(32)
	s.screen.Next(t, "32 200\r\nreading\r\n")
	s.press(t, "\x1a")
	atShell()
	s.press(t, "fg\r")
	untilRelayed()
	s.press(t, "hello\r")
	if shown, _ := s.screen.Next(t, "got hello\r\n"); strings.Count(shown, "hello") != 2 {
		t.Errorf("want one echo: %q", shown)
	}
	s.press(t, "\r") // Only now may the mode change, or the lines above could be shown under either.
	s.screen.Next(t, "raw\n")
	s.press(t, "\x03")
	s.screen.Next(t, " 03(?s:.*)copying")
	s.press(t, "\x04")
	s.screen.Next(t, "\r\n19999\r\n20000\r\n")
	atShell()
	s.press(t, "echo status $?\r")
	s.screen.Next(t, "status 7")
	atShell()

	t.Log("a pipe passes untouched, and the agent can stop itself")
	run(`printf 'a\nb'; kill -TSTP 0; echo continued >&2`, " | od -An -c")
	atShell()
	s.press(t, "fg\r")
	s.screen.Next(t, `continued(?s:.*) a +\\n +b`)
	atShell()

	t.Log("Ctrl+Z stops a script around it too")
	s.press(t, `sh -c '$RUN sh -c "echo \$((5*5)); exec head -1"; :'`+"\r")
	s.screen.Next(t, "25\r\n")
	untilRelayed()
	s.press(t, "\x1a")
	s.screen.Next(t, "ready> ")
	testenv.Eventually(t, "the mode is restored", func() bool { return s.mode(t) == usual })
	s.press(t, "fg\r")
	untilRelayed()
	s.press(t, "last\r")
	atShell()

	t.Log("in the background it leaves the keys alone; a hang-up reaches it")
	mark := filepath.Join(t.TempDir(), "hung-up")
	testenv.Check(t, unix.Mkfifo(mark, 0o600))
	run(`trap 'trap "" HUP; echo >`+mark+`; exit' HUP; echo behind; read word; echo "got $word"; read word; sleep 5`, " &")
	s.screen.Next(t, "behind")
	s.press(t, "echo $((6*7))\r")
	s.screen.Next(t, "42\r\n")
	atShell()
	s.press(t, "fg\r")
	untilRelayed()
	s.press(t, "this\r")
	s.screen.Next(t, "got this")
	fifo, err := unix.Open(mark, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	testenv.Check(t, err)
	defer func() { _ = unix.Close(fifo) }()
	testenv.Check(t, s.Kill()) // The kernel hangs up on a dead shell's foreground job.
	for ready := -1; ready < 0; {
		if ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fifo), Events: unix.POLLIN}}, 5000); ready == 0 {
			t.Error("the agent got no SIGHUP")
		}
	}
	s.Exits(t, -1)
	testenv.Eventually(t, "the run has ended", func() bool {
		left, err := os.ReadDir(filepath.Join(s.state, "control"))
		return err == nil && len(left) == 0
	})
}
