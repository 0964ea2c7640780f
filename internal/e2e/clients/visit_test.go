package clients

import (
	"encoding/json"
	"image/png"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const readingPolicy = "hosts: {read: [docs.test, frames.test]}"

var playwrightStarts = []string{"launch", "headed", "persistent", "channel", "connect"}

// checkVisit checks the tour that every visiting program makes: load a page,
// type, follow a link, take a screenshot, go to an undeclared host and print
// what that shows. habits are the addresses and commands that the client tries unasked.
func (d *fixture) checkVisit(output string, habits ...string) {
	d.Helper()
	d.arrival("frames.test", "/from-frame")
	d.arrival("docs.test", "/from-worker")
	if query := d.arrival("docs.test", "/next").Query; query != "name=Ada" {
		d.Errorf("the link carried %q, not what was typed", query)
	}
	if shot, err := png.Decode(strings.NewReader(d.Read(d, "shot.png"))); err != nil {
		d.Errorf("screenshot: %v", err)
	} else if size := shot.Bounds().Size(); size.X < 300 || size.Y < 200 {
		d.Errorf("the screenshot measures only %v", size)
	}

	d.wantText(output, "host_not_declared")
	if got := d.arrivals("evil.test", "/"); len(got) > 0 || slices.Contains(d.origin.Handshakes(), "evil.test") {
		d.Errorf("the undeclared host was reached: %+v", got)
	}
	// A person reads these, so a client's ordinary set-up must add none of its own.
	refused := slices.DeleteFunc(d.refusals(), func(line cdptest.Line) bool {
		return slices.Contains(habits, line.URL) || slices.Contains(habits, line.Method)
	})
	if len(refused) != 1 || refused[0].URL != "https://evil.test/secret" || refused[0].Reason != "host_not_declared" {
		d.Errorf("want the undeclared page as the record's one refusal, got %+v", refused)
	}
}

func visit(t *testing.T, command []string, habits ...string) {
	t.Helper()
	d := newFixture(t, readingPolicy)
	d.checkVisit(d.run(d.RunLine(d, command)), habits...)
	if !slices.Contains(command, "persistent") && !strings.Contains(command[1], "mcp-host") {
		d.wantNoKeptProfile()
	}
}

// The pair to every refusal here: only the policy stands in the way.
func TestOnceDeclaredTheHostIsReached(t *testing.T) {
	d := newFixture(t, "hosts: {read: [docs.test, frames.test, evil.test]}")
	d.wantText(d.run(d.RunLine(d, testenv.Node(t, "playwright-visit.js", "launch"))), "The secret")
	d.arrival("evil.test", "/secret")
	if refused := d.refusals(); len(refused) > 0 {
		t.Errorf("a run that kept to its policy has refusals: %+v", refused)
	}
}

func TestPlaywrightForNode(t *testing.T) {
	for _, start := range playwrightStarts {
		t.Run(start, func(t *testing.T) { visit(t, testenv.Node(t, "playwright-visit.js", start)) })
	}
}

// It has Node's driver, so one way to start shows that it works.
func TestPlaywrightForPython(t *testing.T) {
	starts := playwrightStarts[:1]
	if testenv.Full() {
		starts = playwrightStarts
	}
	for _, start := range starts {
		t.Run(start, func(t *testing.T) { visit(t, testenv.Python(t, "playwright_visit.py", start)) })
	}
}

func TestBrowserUseAgent(t *testing.T) {
	visit(t, testenv.Python(t, "browser_use_agent.py"), "https://cf.browser-use.com/logo.svg", "Browser.grantPermissions")
}

func TestPuppeteer(t *testing.T) {
	for name, options := range map[string]map[string]any{
		"launch":         {},
		"channel":        {"channel": "chrome"},
		"pipe":           {"pipe": true},
		"executablePath": {"executablePath": testenv.Chromium(t)},
	} {
		t.Run(name, func(t *testing.T) {
			encoded, err := json.Marshal(options)
			if err != nil {
				t.Fatal(err)
			}
			visit(t, testenv.Node(t, "puppeteer-visit.js", string(encoded)))
		})
	}
}

func TestSelenium(t *testing.T) {
	driver, err := exec.LookPath("chromedriver")
	if err != nil {
		testenv.Missing(t, "chromedriver")
	}
	t.Run("default builder", func(t *testing.T) { visit(t, testenv.Node(t, "selenium-visit.js")) })
	t.Run("driver path", func(t *testing.T) { visit(t, testenv.Node(t, "selenium-visit.js", driver)) })
}

func TestStagehand(t *testing.T) {
	d := newFixture(t, readingPolicy)
	d.checkVisit(d.run(d.RunLine(d, testenv.Node(t, "stagehand-visit.js"))))
	d.wantNoKeptProfile()
}

func TestMCPServers(t *testing.T) {
	for tour, program := range map[string]string{"playwright": "playwright-mcp", "devtools": "chrome-devtools-mcp"} {
		host := testenv.Node(t, "mcp-host.js", tour)
		server := testenv.Node(t, "node_modules/.bin/"+program)
		// The host drops our variables before it starts the server.
		t.Run(program+"/host guarded", func(t *testing.T) { visit(t, slices.Concat(host, server)) })
		t.Run(program+"/server guarded", func(t *testing.T) {
			d := newFixture(t, readingPolicy)
			d.checkVisit(d.run(slices.Concat(host, d.RunLine(d, server))))
		})
	}
}

// The other tests get the full browser, which comes first on PATH.
func TestHeadlessShellServesBothTransports(t *testing.T) {
	for name, command := range map[string][]string{
		"pipe": testenv.Node(t, "playwright-visit.js", "launch"),
		"port": testenv.Node(t, "puppeteer-visit.js", "{}"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t, readingPolicy+"\nbrowser: {path: "+testenv.HeadlessShell(t)+"}")
			d.checkVisit(d.run(d.RunLine(d, command)))
		})
	}
}
