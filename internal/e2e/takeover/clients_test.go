package takeover

import (
	"bytes"
	"net/http"
	"testing"

	"sallyport/internal/testenv"
)

func TestClientsSitThroughATakeOverAndWorkSignedIn(t *testing.T) {
	t.Parallel()
	for name, client := range map[string]func(*testing.T) []string{
		"Playwright":  func(t *testing.T) []string { return testenv.Node(t, "playwright-take-over.js") },
		"Puppeteer":   func(t *testing.T) []string { return testenv.Node(t, "puppeteer-take-over.js") },
		"browser-use": func(t *testing.T) []string { return testenv.Python(t, "browser_use_take_over.py") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := testenv.NewOrigin(t, http.HandlerFunc(site))
			home := testenv.NewHome(t)
			run := testenv.Start(t, home.Guarded(t, policyFor(t, origin, ""), client(t)))
			origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/shown/start" })

			p := signIn(t, origin, home.State())
			if frame := p.firstPicture(); bytes.Contains(frame, []byte(`"clock_runs"`)) {
				t.Error("the console would say that the agent's clock runs")
			}
			p.takeOver()
			run.Tell(t, "go on")
			p.click(0)
			p.arrives("/shown/sso")
			p.fillIn()
			p.click(2)
			p.arrives("/shown/home")
			p.handBack()

			output := run.Exits(t, 0, "https://app.test/home: Signed in", "frame: WIDGET", "then: ORDERS")
			wantNoText(t, "the client's output", []byte(output), user, password)
		})
	}
}

func TestABrowserThatTheAgentStartsMeanwhileGetsNoInput(t *testing.T) {
	t.Parallel()
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	home := testenv.NewHome(t)
	run := testenv.Start(t, home.Guarded(t, policyFor(t, origin, ""), testenv.Node(t, "playwright-second-browser.js")))
	origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/shown/login" })

	p := signIn(t, origin, home.State())
	p.beginsAt("/login")
	run.Tell(t, "go on")
	run.Output.Line(t, "", "DevTools listening")
	p.fillIn()
	p.click(2)
	p.arrives("/shown/home")
	p.handBack()
	testenv.Check(t, run.Stdin.Close())
	run.Exits(t, 0)
}

// Our own tools run no script of the model's, so a sign-in that lives in the page's memory can be finished.
func TestAPageThatOnlyTheMCPToolsHadIsNotReloaded(t *testing.T) {
	t.Parallel()
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	home := testenv.NewHome(t)
	server := testenv.Start(t, home.Command(t, testenv.Sallyport(t), "mcp", "--state-dir", home.State(),
		"--policy", home.Write(t, "policy.yaml", policyFor(t, origin, "")), "--console", "127.0.0.1:0", "--client-answers", "any"))
	server.Tell(t, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	server.Output.Line(t, "{", `"id":1`)
	server.Tell(t, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	server.Tell(t, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"browser_open","arguments":{"url":"https://app.test/code"}}}`)
	server.Output.Line(t, "{", `"id":2`)

	p := signIn(t, origin, home.State())
	p.arrives("/shown/code")
	p.takeOver()
	p.click(0)
	p.write(code)
	testenv.Contains(t, string(p.arrives("/api/code").Body), code)
	p.handBack()
}
