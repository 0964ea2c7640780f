package operate

import (
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func TestPlaywrightOutlastsAPauseAndEndsAtStop(t *testing.T) {
	const clientTimeout = 3 * time.Second // set by the step "hurry"
	s, home := newShop(t, testenv.HeadlessShell(t)), testenv.NewHome(t)
	s.Operator = operator.At(t, home.State())
	agent := testenv.Start(t, home.Guarded(t, s.policy, testenv.Node(t, "playwright-order.js", "hurry", "pause", "fill", "click", "missing", "click")))
	step := func(name string) string { return agent.Output.After(t, name+": ") }

	contains(t, step("hurry"), "done")
	run := s.Runs()[0]
	if run.Mode != "run" {
		t.Errorf("run %+v", run)
	}
	s.Pause(run.ID)
	agent.Tell(t, "go on")
	time.Sleep(clientTimeout + time.Second) // The time that passes is what is tested.
	if strings.Contains(agent.Output.String(), "fill: ") {
		t.Fatal("the step ended during the pause")
	}
	s.Resume(run.ID)
	contains(t, step("fill"), "done")
	s.Approve(s.Await(nil).ID)
	s.await(t, "/order")
	contains(t, step("missing"), "Timeout") // Its clock runs again.

	s.Await(nil)
	s.Stop(run.ID)
	agent.Exits(t, 124)
	s.arrived(t, "/order", 1)
	if all := s.Runs("--all"); len(all) != 1 || all[0].Reason != "stopped" {
		t.Errorf("all runs %+v", all)
	}
}
