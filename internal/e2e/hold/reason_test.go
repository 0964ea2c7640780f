package hold

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

var declined = refused("declined")

func (v *visit) decline(kind string) {
	v.Helper()
	v.Decline(v.question(kind).ID)
}

func TestPlaywrightLearnsOfADecline(t *testing.T) {
	t.Parallel()
	// The decline stands for every later way of pressing the same button.
	v := run(t, "", testenv.Node(t, "playwright-order.js",
		"click", "fill", "enter", "mouse", "fill", "handle", "fill", "script", "fill", "confirm", "submit"))
	v.decline("press")
	v.wantLine("script", declined)
	v.decline("request")
	v.wantLine("confirm", declined)
	v.decline("request")
	v.wantLine("", "declined") // The block page.
	v.finish(0)
	for _, step := range []string{"click", "enter", "mouse", "handle"} {
		v.wantLine(step, declined)
	}
	if fills := strings.Count(v.stdout.String(), "fill: done"); fills != 4 {
		t.Errorf("a refusal failed an unrelated call: %d of 4 fills were done", fills)
	}
}

// A resend after page_changed would open a new question, and wait on it.
func TestAVoidedApprovalIsNotRetried(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command []string
		step    string
	}{
		"Playwright":  {testenv.Node(t, "playwright-order.js", "click"), "click"},
		"browser-use": {testenv.Python(t, "browser_use_order.py", "{}", "pay"), "pay"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisit(t, "")
			v.restless.Store(true)
			v.start(v.guarded(c.command))
			_, _ = v.Try("approve", v.question("press").ID) // It fails, since the page has changed.
			v.wantLine(c.step, refused("page_changed"))
			v.finish(0)
		})
	}
}

func TestPlaywrightForPythonLearnsOfADecline(t *testing.T) {
	t.Parallel()
	v := run(t, "", testenv.Python(t, "playwright_order.py", "click"))
	v.decline("press")
	v.wantLine("click", declined)
	v.finish(0)
}

func TestPuppeteerLearnsOfADecline(t *testing.T) {
	t.Parallel()
	v := run(t, noGrace, testenv.Node(t, "puppeteer-order.js", `{"pipe": true}`, "click", "script", "locator", "confirm"))
	v.decline("press")
	v.wantLine("click", declined)
	v.wantLine("script", declined)
	v.wantLine("locator", "Timed out") // It fails, but cannot carry a reason.
	v.decline("request")
	v.wantLine("confirm", declined)
	v.finish(0)
}

func TestBrowserUseShowsItsModelTheDecline(t *testing.T) {
	t.Parallel()
	v := run(t, "", testenv.Python(t, "browser_use_order.py", "{}", "more", "pay", "also"))
	v.decline("request")
	v.wantLine("more", declined)
	v.decline("press")
	v.wantLine("pay", declined)
	v.approveLate(v.question("request"))
	v.wantLine("errors", "Failed to click")
	v.finish(1)
	shown := v.stdout.Line(t, "pay", "")
	if alerts := strings.Count(shown, declined); alerts != 2 {
		t.Errorf("want one alert for each decline, got %d", alerts)
	}
}

func TestSeleniumWaitsAndLearnsOfADecline(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("chromedriver"); err != nil {
		testenv.Missing(t, "chromedriver")
	}
	v := run(t, noGrace, testenv.Node(t, "selenium-order.js", "click", "reload", "click", "thanks"))
	v.decline("press")
	v.wantLine("click", declined)
	v.approveLate(v.question("press"))
	v.wantLine("thanks", "done")
	v.finish(1)
}

// With its clock running, a client that the gate does not know is refused after 2.5 s.
func TestPuppeteerAndSeleniumAreKnownToWait(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("chromedriver"); err != nil {
		testenv.Missing(t, "chromedriver")
	}
	for name, command := range map[string][]string{
		"Puppeteer": testenv.Node(t, "puppeteer-order.js", "{}", "click", "thanks"),
		"Selenium":  testenv.Node(t, "selenium-order.js", "click", "thanks"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := run(t, "agent: {stop_clock: false}", command)
			asked := v.question("press")
			<-time.After(4 * time.Second) // The time that passes is what is tested.
			v.Approve(asked.ID)
			v.wantLine("click", "done")
			v.wantLine("thanks", "done")
			v.finish(1)
		})
	}
}

func TestMCPServersWaitAndLearnOfADecline(t *testing.T) {
	t.Parallel()
	for tour, program := range map[string]string{"playwright-order": "playwright-mcp", "devtools-order": "chrome-devtools-mcp"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			v := newVisit(t, noGrace)
			v.start(slices.Concat(testenv.Node(t, "mcp-host.js", tour), v.guarded(testenv.Node(t, "node_modules/.bin/"+program))))
			v.decline("press")
			v.wantLine("first", declined)
			if program == "playwright-mcp" {
				v.decline("request")
				v.wantLine("confirm", declined)
			}
			v.approveLate(v.question("press"))
			v.finish(1)
		})
	}
}

// Its limit on a click is 5 s, and a later answer would give a timeout in place of the reason.
func TestAServerStartedWithABareEnvironmentIsImpatient(t *testing.T) {
	t.Parallel()
	v := run(t, "", slices.Concat(testenv.Node(t, "mcp-host.js", "playwright-order"), testenv.Node(t, "node_modules/.bin/playwright-mcp")))
	v.wantLine("first", refused("unanswered"))
	v.wantWrites(0)
}
