package operate

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// The clocks of these clients run on, since they connect straight to serve.

func TestAClientTypesOnThroughAPause(t *testing.T) {
	t.Parallel()
	const text = "two tins of green tea and one of black"
	for name, client := range map[string]func(t *testing.T, address string) []string{
		"Playwright": func(t *testing.T, address string) []string {
			return testenv.Node(t, "type-through-pause.js", "playwright", address, text)
		},
		"Puppeteer": func(t *testing.T, address string) []string {
			return testenv.Node(t, "type-through-pause.js", "puppeteer", address, text)
		},
		"browser-use": func(t *testing.T, address string) []string {
			return testenv.Python(t, "browser_use_type.py", address, text)
		},
	} {
		if name == "browser-use" && !testenv.Full() { // It is slow to start.
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := servedShop(t, testenv.HeadlessShell(t))
			s.script.Store(`<script>item.value = ""; item.oninput = () => item.setAttribute("value", item.value)
				item.addEventListener("keydown", () => { new Image().src = "/typing"; ` + ticking + ` }, {once: true})</script>`)
			agent := testenv.Start(t, testenv.NewHome(t).Command(t, client(t, s.serve.NewAddress(t))...))
			s.await(t, "/typing")
			run := s.Runs()[0].ID
			s.Pause(run)
			s.ticks(t, 60) // 3 s, which is longer than a press of an unknown client waits.
			if strings.Contains(agent.Output.String(), "typed:") {
				t.Fatal("the pause came too late")
			}
			agent.Tell(t, "finish")
			s.Resume(run)
			agent.Exits(t, 0, "typed: "+text)
			s.serve.Stop(t)
			for _, line := range s.serve.Record(t) {
				if line.Reason == "paused" {
					t.Errorf("the record has %+v", line)
				}
			}
		})
	}
}

func TestARunSaysThatPlaywrightGaveUpInAPause(t *testing.T) {
	t.Parallel()
	s := servedShop(t, testenv.HeadlessShell(t))
	agent := testenv.Start(t, testenv.NewHome(t).Command(t, testenv.Playwright(t, `
		const browser = await chromium.connectOverCDP("`+s.serve.NewAddress(t)+`"), page = await browser.newPage();
		await page.goto("https://shop.test/");
		console.log("ready");
		await new Promise((go) => process.stdin.once("data", go));
		await page.click("#item", {timeout: 300})`)...))
	agent.Output.Line(t, "ready", "")
	s.Pause(s.Runs()[0].ID)
	agent.Tell(t, "go on")
	agent.Exits(t, 1, "Timeout")
	end := s.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" })
	contains(t, end.Reason+": "+end.Message, "paused: The agent gave up")
}

// pausedShop is a shop whose policy says how long its client waits.
type pausedShop struct {
	*shop
	client *cdptest.Client
	page   *cdptest.Session
	run    string
}

func newPausedShop(t *testing.T, hold string) pausedShop {
	s := pausedShop{shop: newShop(t, testenv.HeadlessShell(t))}
	s.policy += "\ncommits: {hold: " + hold + "}\n"
	s.start(t)
	s.script.Store(`<script>onmousedown = () => { new Image().src = "/pressed" }; ` + ticking + `</script>`)
	s.client, s.page, s.run = s.visit(t)
	return s
}

// held sends a command into a pause of 3 s.
func (s pausedShop) held(t *testing.T, method string, params cdptest.Params) error {
	s.Pause(s.run)
	reply := send(s.page, method, params)
	s.ticks(t, 60)
	s.Resume(s.run)
	return reply()
}

func TestAPressOutlastsAPauseIfItsClientDoes(t *testing.T) {
	t.Parallel()
	s := newPausedShop(t, "1m")
	testenv.Check(t, s.held(t, "Input.dispatchMouseEvent", cdptest.Mouse("mousePressed", 300, 300)))
	s.await(t, "/pressed")
	s.page.Must(t, "Input.dispatchMouseEvent", cdptest.Mouse("mouseReleased", 300, 300))
}

func TestAPressThatOutlastsItsClientIsRefusedAndTheRunSaysSo(t *testing.T) {
	t.Parallel()
	s := newPausedShop(t, "1s")
	space := cdptest.Params{"type": "keyDown", "key": " ", "text": " "}
	s.page.Eval(t, `item.focus()`)
	testenv.Check(t, s.held(t, "Input.dispatchKeyEvent", space))
	s.page.Eval(t, `pay.focus()`)
	contains(t, s.held(t, "Input.dispatchKeyEvent", space), "(paused)")
	_, _ = s.client.On("").Call("Browser.close", nil) // The browser may go before its reply.
	end := s.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" })
	contains(t, end.Reason+": "+end.Message, "paused: ", "last action was refused", "run --connect")
	s.arrived(t, "/order", 0)
}
