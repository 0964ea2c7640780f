package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sallyport/audit/records"
	"sallyport/internal/testenv"
)

// leftovers lists what a supervisor has outside its records.
func leftovers(pid int, state, tmp string) (paths []string) {
	for _, pattern := range []string{filepath.Join(state, "control", "*"), filepath.Join(state, "runs", "*", "exchange"), filepath.Join(tmp, "sallyport-*")} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, fd := range held { // Where cgroups can be had, it keeps each one open.
		if path, _ := os.Readlink(fd); strings.HasPrefix(filepath.Base(path), "sallyport-box-") {
			paths = append(paths, path)
		}
	}
	return paths
}

func awaitRemoval(t *testing.T, paths []string) {
	t.Helper()
	for _, path := range paths {
		testenv.Eventually(t, path+" is removed", func() bool {
			_, err := os.Lstat(path)
			return os.IsNotExist(err)
		})
	}
}

// flood keeps writes under way, so that a kill comes between some line and its write.
func (v *visit) flood(t *testing.T) {
	t.Helper()
	folder := v.newPath("/drafts")
	v.page.Eval(t, fmt.Sprintf(`let n = 0
		for (let lane = 0; lane < 4; lane++) (async () => { for (;;) await fetch("%s-" + n++, {method: "POST"}) })(); 0`, folder))
	v.origin.await(t, folder+"-12")
}

func (v *visit) wasCutOff(t *testing.T) {
	t.Helper()
	if report, err := records.Verify(v.state, v.run); err != nil || report.Closed || report.Live {
		t.Errorf("the record of a killed run: %+v, %v", report, err)
	}
}

func TestServeIsKilled(t *testing.T) {
	t.Parallel()
	s := openShop(t, shopOptions{})
	c := s.stage(t)
	unanswered := c.idle.send(t, byRequest, "stall-after")
	unanswered.permit(t)
	s.origin.await(t, unanswered.path)
	c.idle.flood(t)
	// This approval waits for a second look at a page that does not answer.
	signal(syscall.SIGSTOP, c.press.renderers(t)...)
	approving := testenv.Start(t, exec.Command(testenv.Sallyport(t), "approve", "--state-dir", s.state, c.press.question))
	testenv.Eventually(t, "the answer is taken", func() bool { return len(s.Questions()) == 1 })
	family, left := testenv.Descendants(s.Process.Pid), leftovers(s.Process.Pid, s.state, filepath.Join(filepath.Dir(s.PolicyFile), "tmp"))
	testenv.Check(t, s.Process.Kill())
	testenv.AwaitDeath(t, family...)
	for _, v := range c.visits() {
		v.wasCutOff(t)
	}
	approving.Exits(t, 3, "no reply came", "may or may not have been taken", "sallyport report "+c.press.run)
	c.idle.judged(t, "unconfirmed", "Sallyport was killed", "no answer from the site", unanswered.path)
	c.press.judged(t, "cut_short", "Sallyport was killed")

	s.serve(t, shopOptions{})
	awaitRemoval(t, left)
	for _, w := range c.held() {
		w.approveLate(t, gone...)
	}
	s.visit(t).send(t, byPress, "").succeeds(t)
}

// command is a `sallyport run` whose agent only hands its browser's address to the test.
type command struct {
	pid int
	*visit
	agent int
}

func (s *shop) runCommand(t *testing.T, home *testenv.Home) command {
	t.Helper()
	// The daemon ends with its input, which is closed when the run's process has ended.
	agent := []string{"sh", "-c", `exec 3<&0; setsid cat <&3 >/dev/null 2>&1 & echo "address $SALLYPORT_CDP_URL"; exec sleep 601`}
	run := testenv.Start(t, home.Guarded(t, s.policy(t, shopOptions{}), agent, "--agent-network", "open")) // The test drives its browser from outside.
	c := command{pid: run.Pid, visit: s.visitAt(t, run.Output.After(t, "address "))}
	for _, pid := range testenv.Descendants(c.pid) {
		if testenv.ProcFile(pid, "cmdline") == "sleep\x00601\x00" {
			c.agent = pid
		}
	}
	if c.agent == 0 {
		t.Fatal("found no agent")
	}
	return c
}

// holdBoth opens a question of each kind, in a tab of its own.
func (v *visit) holdBoth(t *testing.T) []*write {
	t.Helper()
	return []*write{v.newTab(t).send(t, byRequest, ""), v.newTab(t).send(t, byPress, "")}
}

func TestRunOrItsAgentIsKilled(t *testing.T) {
	t.Parallel()
	home := testenv.NewHome(t)
	s, tmp := newShop(t, shopOptions{state: home.State()}), home.Path("tmp")
	killed := s.runCommand(t, home)
	held := killed.holdBoth(t)
	killed.flood(t)
	pid := killed.pid
	family, left := testenv.Descendants(pid), leftovers(pid, s.state, tmp)
	signal(syscall.SIGKILL, pid)
	testenv.AwaitDeath(t, family...)
	killed.wasCutOff(t)

	strangers := filepath.Join(tmp, "sallyport-2024")
	testenv.Check(t, os.Mkdir(strangers, 0o700))
	next := s.runCommand(t, home)
	awaitRemoval(t, left)
	testenv.Check(t, os.Remove(strangers))
	for _, w := range held {
		w.approveLate(t, gone...)
	}

	// A start clears nothing of a run that lives.
	pid = next.pid
	left = leftovers(pid, s.state, tmp)
	s.runCommand(t, home).send(t, byRule, "").succeeds(t)
	for _, path := range left {
		_, err := os.Lstat(path)
		testenv.Check(t, err)
	}

	held = next.holdBoth(t)
	family = slices.DeleteFunc(testenv.Descendants(pid), func(pid int) bool { return testenv.ProcFile(pid, "comm") == "cat\n" })
	signal(syscall.SIGKILL, next.agent)
	next.ends(t, "")
	next.judged(t, "agent_failed", "exited with 137")
	testenv.AwaitDeath(t, family...)
	awaitRemoval(t, left)
	for _, w := range held {
		w.closes(t, "withdrawn")
		w.approveLate(t, gone...)
	}
}
