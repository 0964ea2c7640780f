package answer

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

const asking = `Approve (\w+)\? \[y/N/a/r\] `

func TestAnsweringAtTheTerminal(t *testing.T) {
	if playsAgent(t) {
		return
	}
	s := start(t, "{hold: 1m}", true)

	t.Log("type-ahead does not approve, stdin stays the agent's, and Enter declines")
	s.press(t, "y\ry")
	s.screen.Next(t, "y\r\ny")
	s.Tell(t, "post /one")
	shown, _ := s.screen.Next(t, asking)
	testenv.Contains(t, shown, "POST https://shop.test/one", `"amount" = "120"`)
	if strings.Contains(shown, "\x1b") {
		t.Errorf("the page steers the terminal: %q", shown)
	}
	s.Tell(t, "y")
	s.stdout.Next(t, "stdin had y\n")
	s.press(t, "\r")
	s.screen.Next(t, "was declined by")
	s.posted(t, "/one", 0)

	t.Log("from here the terminal is in raw mode; a slip asks again, and y approves")
	raw := s.mode(t)
	raw.Lflag, raw.Iflag, raw.Oflag = raw.Lflag&^(unix.ICANON|unix.ECHO|unix.ISIG), raw.Iflag&^unix.ICRNL, raw.Oflag&^unix.OPOST
	testenv.Check(t, unix.IoctlSetTermios(int(s.terminal.Fd()), unix.TCSETS, &raw))
	s.Tell(t, "post /two")
	s.screen.Next(t, asking)
	s.press(t, "yy\r")
	s.screen.Next(t, "none of the choices(?s:.*)"+asking)
	s.press(t, "y\r")
	s.posted(t, "/two", 1)

	t.Log("a and r settle the operation")
	for key, writes := range map[string]int{"a": 1, "r": 0} {
		s.Tell(t, "post /"+key)
		s.screen.Next(t, asking)
		s.press(t, key+"\r")
		s.posted(t, "/"+key, writes)
		s.Tell(t, "post /"+key)
		s.posted(t, "/"+key, 2*writes)
	}

	t.Log("a stopped run cannot hang a command, keeps no answer for later, and shows its question anew")
	s.Tell(t, "post /three")
	_, id := s.screen.Next(t, asking)
	testenv.Check(t, s.Signal(syscall.SIGSTOP))
	testenv.Contains(t, s.operate(t, 1, "approve", id), "did not reply")
	testenv.Check(t, s.Signal(syscall.SIGCONT))
	s.screen.Next(t, "Approve "+id)

	t.Log("an answer from elsewhere takes it down, and the keys are the agent's again")
	s.press(t, "ye")
	s.screen.Next(t, "ye$")
	s.operate(t, 0, "decline", id)
	s.screen.Next(t, id+" was declined by .* with sallyport decline")
	s.posted(t, "/three", 0)
	if s.mode(t) != raw {
		t.Errorf("mode %+v, want %+v", s.mode(t), raw)
	}
	s.Tell(t, "listen")
	s.press(t, "k\r")
	s.stdout.Next(t, `heard "k\\n"`)

	t.Log("the run's end takes a question down too")
	s.Tell(t, "post /four")
	s.screen.Next(t, asking)
	testenv.Contains(t, s.finish(t, 0, "answer"), fmt.Sprintf("uid %d", os.Getuid()), "at the terminal", "outcome:withdrawn")
	if s.mode(t) != raw {
		t.Errorf("mode at the end %+v, want %+v", s.mode(t), raw)
	}
}

func TestABackgroundJobLeavesTheTerminalAlone(t *testing.T) {
	if playsAgent(t) {
		return
	}
	s := start(t, "{hold: 1m}", true, "sh", "-mc", `"$@" & read line </dev/tty; fg >/dev/null`, "sh")
	s.Tell(t, "post /one")
	_, id := s.Output.Next(t, announced)
	if shown := s.screen.String(); shown != "" {
		t.Errorf("it wrote to the terminal: %q", shown)
	}
	s.press(t, "y\r") // The shell takes this line, and brings the job forward.
	s.screen.Next(t, "Approve "+id)
	s.press(t, "n\r")
	s.posted(t, "/one", 0)
	testenv.Contains(t, s.finish(t, 0, "answer"), "outcome:declined")
}
