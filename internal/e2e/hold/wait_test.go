package hold

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// The longest timeouts that the clients set by default are 180 s. A shorter hold lowers just those.
const longestDefault = 180 * time.Second

// A client that is taken for impatient is refused at once.
const noGrace = "commits: {hold: 100ms}"

func TestClientsSitThroughAHoldLongerThanTheirTimeouts(t *testing.T) {
	hold, puppeteer, agent, env := longestDefault+10*time.Second, "{}", "{}", []string{"env"}
	if !testenv.Full() {
		hold, puppeteer, agent = 35*time.Second, `{"protocolTimeout": 25000}`, `{"step_timeout": 30}`
		env = append(env, "BROWSER_USE_CDP_TIMEOUT_S=25", "BROWSER_USE_ACTION_TIMEOUT_S=25")
	}
	clients := []struct {
		command []string
		kind    string
		says    [][2]string
	}{
		{testenv.Python(t, "browser_use_order.py", agent, "pay"), "press",
			[][2]string{{"pay", "Thank you"}, {"errors", "[]"}, {"missing", "timed out"}}},
		{testenv.Node(t, "playwright-order.js", "click", "thanks", "missing"), "press",
			[][2]string{{"click", "done"}, {"thanks", "done"}, {"missing", "Timeout 500ms"}}},
		{testenv.Python(t, "playwright_order.py", "click", "thanks", "missing"), "press",
			[][2]string{{"click", "done"}, {"thanks", "done"}, {"missing", "Timeout 500ms"}}},
		{testenv.Node(t, "puppeteer-order.js", puppeteer, "navigate", "thanks", "missing"), "press",
			[][2]string{{"navigate", "done"}, {"thanks", "done"}, {"missing", "failed"}}},
		{testenv.Node(t, "playwright-order.js", "submit"), "request",
			[][2]string{{"submit", "done"}, {"Thank you", ""}}},
		{testenv.Node(t, "playwright-order.js", "send", "thanks"), "request",
			[][2]string{{"send", "done"}, {"thanks", "done"}}},
	}
	var (
		visits    []*visit
		questions []operator.Question
	)
	for _, client := range clients {
		visits = append(visits, run(t, noGrace, slices.Concat(env, client.command)))
	}
	for i, v := range slices.Backward(visits) {
		questions = slices.Insert(questions, 0, v.question(clients[i].kind))
	}
	// This one's clock runs, and it is held for as long as Playwright is known to wait.
	running := run(t, "agent: {stop_clock: false}", testenv.Node(t, "playwright-order.js", "send", "thanks"))
	asked := running.question("request")
	time.AfterFunc(10*time.Second, func() { _, _ = running.Try("approve", asked.ID) })
	passed := time.After(hold) // The time that passes is what is tested.
	t.Parallel()               // The other tests run meanwhile.
	<-passed
	for i, v := range visits {
		v.wantWrites(0)
		v.Approve(questions[i].ID)
	}
	for i, v := range visits {
		for _, said := range clients[i].says {
			v.wantLine(said[0], said[1])
		}
		v.finish(1)
	}
	running.wantLine("send", "done")
	running.finish(1)
}

func TestAnAgentThatClosesRightAfterItsClickLosesNothing(t *testing.T) {
	t.Parallel()
	v := run(t, noGrace, testenv.Node(t, "playwright-order.js", "details"))
	v.wantLine("details", "done")
	v.approveLate(v.question("request"))
	v.finish(1)
}

func TestARunThatLosesTypedValuesIsNotOK(t *testing.T) {
	t.Parallel()
	v := run(t, "commits: {timeout: 100ms}", testenv.Node(t, "playwright-order.js", "fill", "details"))
	v.Exits(t, 123)
	v.wantWrites(0)
	testenv.Contains(t, v.Report("last"), "unsent", "Typed, and not sent: 1", "unanswered: POST https://shop.test/details")
}

// The pair to the test above, with a timeout of 3 s.
func TestOnlyAStoppedClockMakesAClientWait(t *testing.T) {
	t.Parallel()
	v := run(t, "agent: {stop_clock: false}\ncommits: {hold: 1m}", testenv.Node(t, "playwright-order.js", "hurry", "click"))
	v.wantLine("click", "Timeout 3000ms")
	v.finish(0)
}

func TestPatienceFollowsTheProcessOnTheConnection(t *testing.T) {
	t.Parallel()
	const connect = `exec "$1" "$2" "$SALLYPORT_CDP_URL" click`
	program := testenv.Node(t, "playwright-order.js")
	for name, c := range map[string]struct {
		script  string
		patient bool
	}{
		"socket":                {connect, true},
		"socket and no preload": {"unset NODE_OPTIONS; " + connect, false},
		"child with no preload": {`exec "$1" -e 'child_process.spawnSync(process.execPath, [process.argv[1], "click"],
			{stdio: "inherit", env: {...process.env, NODE_OPTIONS: ""}})' "$2"`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := run(t, noGrace, append([]string{"sh", "-c", c.script, "sh"}, program...))
			if !c.patient {
				v.wantLine("click", refused("unanswered"))
				v.finish(0)
				return
			}
			v.approveLate(v.question("press"))
			v.wantLine("click", "done")
			v.finish(1)
		})
	}
}

func TestPatienceIsSeenInsideTheAgentsNetwork(t *testing.T) {
	t.Parallel()
	command := append([]string{"sh", "-c", `exec "$1" "$2" "$SALLYPORT_CDP_URL" click`, "sh"}, testenv.Node(t, "playwright-order.js")...)
	v := run(t, noGrace+"\nagent: {hosts: []}", command)
	v.approveLate(v.question("press"))
	v.wantLine("click", "done")
	v.finish(1)
}

// approveLate approves after noGrace, and the wait for a write that is on its way, have run out.
func (v *visit) approveLate(q operator.Question) {
	v.Helper()
	time.Sleep(pagestate.ActWindow + time.Second/2)
	v.wantWrites(0)
	v.Approve(q.ID)
}

func TestUnderServeTheRetrySpendsTheApproval(t *testing.T) {
	t.Parallel()
	v := newVisit(t, noGrace)
	service := cdptest.StartServe(t, v.policy)
	v.Operator = operator.At(t, service.StateDir)
	v.start(testenv.Node(t, "playwright-order.js", service.URL, "click", "pause", "click", "thanks"))
	v.wantLine("click", refused("unanswered"))
	v.Approve(v.question("press").ID)
	v.wantWrites(0)
	v.Tell(t, "")
	v.wantLine("thanks", "done")
	v.finish(1)
}

func refused(reason string) string { return fmt.Sprintf("Sallyport refused this (%s)", reason) }
