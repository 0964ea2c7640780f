package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestExitStatusAndStdio(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -TERM $$": 143, "kill -KILL $$": 137} {
		s := newSite(t, "")
		cmd := s.command(t, "sh", "-c", `read word; echo "got $word"; `+script, "--read")
		cmd.Stdin = strings.NewReader("hello\n")
		run := testenv.Start(t, cmd)
		run.Exits(t, cmp.Or(want, 123), "got hello", "no_browser") // The command's own failure comes first.
		if entries, _ := s.record(t); fmt.Sprint(entries[len(entries)-1].Detail["exit_status"]) != strconv.Itoa(want) {
			t.Errorf("the record ends with %v", entries[len(entries)-1])
		}
	}
	s := newSite(t, "")
	s.WriteProgram(t, "broken", "#!/no/such/shell\n")
	for _, command := range []string{"no-such-command", "./broken", "./policy.yaml"} {
		run := testenv.Start(t, s.command(t, command))
		run.Exits(t, 125, fmt.Sprintf("cannot start %q", command))
	}
}

func TestNoBoxNoAgent(t *testing.T) {
	// It runs in a namespace in which only root exists. If that is the host's root, there is no user to run a browser as.
	setUp, fix := "true", "Run as an ordinary user"
	if os.Geteuid() != 0 {
		setUp, fix = "echo 0 >/proc/sys/user/max_user_namespaces", "user.max_user_namespaces"
	}
	s := newSite(t, "")
	cmd := s.Command(t, append([]string{"sh", "-ec", setUp + `; exec "$@"`, "sh"}, s.RunLine(t, []string{"touch", "started"})...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	testenv.Run(t, cmd, 125, "cannot start the box", fix)
	if _, err := os.Stat(s.Path("started")); err == nil {
		t.Error("the agent ran")
	}
}

func TestDurationLimit(t *testing.T) {
	s := newSite(t, "limits: {duration: 1s}\n")
	run := testenv.Start(t, s.command(t, "sh", "-c", "(sleep 600 & echo child $!); sleep 600"))
	child, err := strconv.Atoi(run.Output.After(t, "child "))
	testenv.Check(t, err)
	run.Exits(t, 124, "(limit)", "cut_short")
	testenv.AwaitDeath(t, child)
	if entries, _ := s.record(t); entries[len(entries)-1].Reason != "limit" {
		t.Errorf("the record ends with %v", entries[len(entries)-1])
	}
}

func TestRunMetrics(t *testing.T) {
	run := testenv.Start(t, newSite(t, "").command(t, "--metrics", "127.0.0.1:0", "sh", "-c", "echo ready; exec sleep 600"))
	run.Output.After(t, "ready")
	_, page := testenv.Get(t, run.Output.After(t, "sallyport: metrics on "))
	testenv.Contains(t, page, `sallyport_runs_active{policy="cli"} 1`)
	testenv.Check(t, run.Signal(syscall.SIGTERM))
	run.Exits(t, 143)
}

func TestEachSignalArrivesOnceAndTheBrowserStays(t *testing.T) {
	if isAgent() {
		signals := make(chan os.Signal, 16)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGTERM)
		_, client := launchOnPipe(t, "--headless")
		page := loadsDocs(t, client)
		fmt.Println("ready")
		var got []os.Signal
		for !slices.Contains(got, os.Signal(syscall.SIGTERM)) {
			got = append(got, <-signals)
			fmt.Println("so far", got)
		}
		fmt.Println("in all", got, page.Eval(t, "document.title"))
		return
	}
	keyboard, terminal := testenv.OpenTerminal(t)
	cmd := newSite(t, "").agentCommand(t)
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	run := testenv.Start(t, cmd)
	run.Output.After(t, "ready")
	_, err := keyboard.WriteString("\x03")
	testenv.Check(t, err)
	run.Output.After(t, "so far [interrupt]")
	// Signals are passed on in order, so a second copy of the first would come before this one.
	testenv.Check(t, run.Signal(syscall.SIGUSR1))
	run.Output.After(t, "so far [interrupt user defined signal 1]")
	testenv.Check(t, run.Signal(syscall.SIGINT))
	run.Output.After(t, "so far [interrupt user defined signal 1 interrupt]")
	testenv.Check(t, run.Signal(syscall.SIGTERM))
	run.Exits(t, 0, "in all [interrupt user defined signal 1 interrupt terminated] docs")
}

func TestKilledSupervisorLeavesNothing(t *testing.T) {
	if isAgent() {
		_, client := launchOnPipe(t, "--headless")
		loadsDocs(t, client)
		fmt.Println("ready")
		time.Sleep(time.Hour)
	}
	for _, unprivileged := range []bool{false, true} {
		t.Run(fmt.Sprint("unprivileged=", unprivileged), func(t *testing.T) {
			s := newSite(t, "")
			if unprivileged {
				s.withoutRoot(t)
			}
			run := testenv.Start(t, s.agentCommand(t))
			run.Output.After(t, "ready")
			family := testenv.Descendants(run.Pid)
			if !slices.ContainsFunc(family, func(pid int) bool { return strings.HasPrefix(testenv.ProcStatus(pid, "Name"), "chrom") }) {
				t.Fatal("found no browser to watch")
			}
			testenv.Check(t, run.Kill())
			testenv.AwaitDeath(t, family...)
			s.record(t)
			testenv.Run(t, s.Sallyport(t, "report", "last", "--check"), 123, ": cut_short\n", "Sallyport was killed")
		})
	}
}

// BenchmarkMemoryIsReturned reports resident memory with one browser, and after a huge message.
func BenchmarkMemoryIsReturned(b *testing.B) {
	serve := cdptest.StartServe(b, "version: 1\nname: memory\nhosts: {read: [docs.test]}\n")
	page := serve.Connect(b).NewPage(b, "")
	resident := func() float64 {
		time.Sleep(4 * time.Second)
		kB, _ := strconv.ParseFloat(strings.TrimSuffix(testenv.ProcStatus(serve.Process.Pid, "VmRSS"), " kB"), 64)
		return kB / 1024
	}
	before := resident()
	for b.Loop() {
		page.Eval(b, `"x".repeat(100e6)`)
	}
	b.ReportMetric(before, "MB-idle")
	b.ReportMetric(resident(), "MB-after")
}
