// Package answer tests how questions are shown and answered, with the real binary, a real browser and a real terminal.
package answer

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const agentVariable = "ANSWER_TEST_IS_AGENT"

func TestMain(m *testing.M) { testenv.Main(m) }

// playsAgent is true in the copy of a test that start ran, once that has obeyed every line of its stdin.
func playsAgent(t *testing.T) bool {
	if os.Getenv(agentVariable) == "" {
		return false
	}
	page := cdptest.Dial(t, os.Getenv("SALLYPORT_CDP_URL")).NewPage(t, "https://shop.test/")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch verb, rest, _ := strings.Cut(lines.Text(), " "); verb {
		case "post":
			go func() {
				status, err := page.TryEval(fmt.Sprintf(`fetch(%q, {method: "POST", body: new URLSearchParams({amount: "120", memo: "x\n\x1b[2J"})}).then(r => r.status)`, rest))
				fmt.Println("posted", rest, status, err)
			}()
		case "meddle":
			meddle(rest)
		case "draw":
			draw(t, rest)
		case "listen":
			tty, err := os.Open("/dev/tty")
			testenv.Check(t, err)
			tty.Fd() // It now waits in a read, as getpass does.
			key := make([]byte, 16)
			n, err := tty.Read(key)
			fmt.Printf("heard %q %v\n", key[:n], err)
		default:
			fmt.Println("stdin had", lines.Text())
		}
	}
	return true
}

// session is `sallyport run` with a piped stdin.
type session struct {
	*testenv.Process
	state              string
	origin             *testenv.Origin
	stdout, screen     testenv.Stream
	keyboard, terminal *os.File
}

func start(t *testing.T, commits string, withTerminal bool, wrapper ...string) *session {
	home := testenv.NewHome(t)
	s := &session{state: home.Path(strings.Repeat("deep", 30))}
	s.origin = testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<title>Shop</title>")
	}))
	policy := home.Write(t, "policy.yaml", "version: 1\nname: shop\nhosts: {write: [shop.test]}\ncommits: "+commits+"\n"+testenv.AnyBrowser(t)+s.origin.Upstream("shop.test"))
	run := []string{testenv.Sallyport(t), "run", "--state-dir", s.state, "--policy", policy, "--"}
	cmd := home.Command(t, slices.Concat(wrapper, run, testenv.ThisTest(t))...)
	cmd.Env, cmd.Stdout = append(cmd.Env, agentVariable+"=1"), &s.stdout
	if withTerminal {
		s.keyboard, s.terminal = testenv.OpenTerminal(t)
		go func() { _, _ = io.Copy(&s.screen, s.keyboard) }()
		cmd.ExtraFiles, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = []*os.File{s.terminal}, true, 3
	}
	s.Process = testenv.Start(t, cmd)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("stdout:\n%s\nscreen:\n%s", &s.stdout, &s.screen)
		}
	})
	s.Tell(t, "ready")
	s.stdout.Next(t, "stdin had ready")
	return s
}

func (s *session) mode(t *testing.T) unix.Termios {
	mode, err := unix.IoctlGetTermios(int(s.terminal.Fd()), unix.TCGETS)
	testenv.Check(t, err)
	return *mode
}

func (s *session) press(t *testing.T, keys string) {
	_, err := s.keyboard.WriteString(keys)
	testenv.Check(t, err)
}

// posted waits for the agent's request to end, and checks how many to that path have arrived.
func (s *session) posted(t *testing.T, path string, want int) {
	t.Helper()
	s.stdout.Next(t, "posted "+path+" ")
	s.origin.WantCount(t, want, testenv.WriteTo(path))
}

func (s *session) operator(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(testenv.Sallyport(t), append(args, "--state-dir", s.state)...)
}

// operate runs one of the operator's commands, and returns all that it printed.
func (s *session) operate(t *testing.T, status int, args ...string) string {
	t.Helper()
	return testenv.Run(t, s.operator(t, args...), status)
}

// finish lets the agent exit, and returns the record's lines of that type.
func (s *session) finish(t *testing.T, status int, lineType string) (lines string) {
	t.Helper()
	testenv.Check(t, s.Stdin.Close())
	s.Exits(t, status)
	if left, err := os.ReadDir(filepath.Join(s.state, "control")); err != nil || len(left) > 0 {
		t.Errorf("sockets left: %v, %v", left, err)
	}
	runs, err := records.Runs(s.state)
	testenv.Check(t, err)
	testenv.Check(t, records.Read(s.state, runs[0], func(e audit.Entry) error {
		if e.Type == lineType {
			lines += fmt.Sprintln(e.Message, e.Detail)
		}
		return nil
	}))
	return lines
}
