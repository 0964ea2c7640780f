package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const (
	callsPerRound  = 100
	clicksPerRound = 10
	actionHost     = "site.test"
	actionURL      = "https://" + actionHost + "/"
)

// A driver opens the page in a plain browser, a guarded one and any controls, and returns their arms in that order.
type driver func(b *testing.B, binary, policy string, site *testenv.Origin) []*arm

// BenchmarkAction reports guarded time over plain time for each thing that a client does in a page.
func BenchmarkAction(b *testing.B) {
	text := strings.Repeat("a night at the hotel", 10)
	for _, action := range []struct {
		name  string
		drive driver
	}{
		{"script", byPlaywright("", callsPerRound, fmt.Sprint(callsPerRound), "script", callsPerRound)},
		{"click", byPlaywright("", clicksPerRound, fmt.Sprint(clicksPerRound), "click", clicksPerRound)},
		{"first-click", byPlaywright("", 1, "1", "firstClick")},
		{"frames-click", byPlaywright("frames", clicksPerRound, fmt.Sprint(clicksPerRound), "click", clicksPerRound)},
		{"raw-click", rawClicks},
		{"type", byPlaywright("", 1, text, "type", text)},
		{"screenshot", byPlaywright("", 1, "5000", "screenshot")},
	} {
		b.Run(action.name, func(b *testing.B) {
			inEachBrowser(b, func(b *testing.B, binary string) { compareAction(b, binary, action.drive) })
		})
	}
}

func compareAction(b *testing.B, binary string, drive driver) {
	site := newActionSite(b)
	arms := drive(b, binary, benchPolicy(binary, "write", []string{actionHost}, site.Upstream(actionHost)), site)
	for _, a := range arms {
		act, pause := a.turn, 50*time.Millisecond
		if a == arms[1] { // What the guard does after an action, such as its picture, must not slow the next browser's turn.
			pause = 500 * time.Millisecond
		}
		a.turn = func(round int) float64 {
			defer time.Sleep(pause)
			return act(round)
		}
	}
	settle()
	interleave(b, warmUpRounds, rounds, arms...)
	reportArms(b, arms[0], arms[1], arms[2:]...)
}

// newActionSite serves a form and a table, with a button between them that only counts its clicks.
// At /frames the page also has 200 frames.
func newActionSite(b *testing.B) *testenv.Origin {
	page := `<!doctype html><link rel=icon href="data:,"><body style="margin: 0; height: 5000px"><main style="height: 100%; overflow: clip"><form method=post>` +
		strings.Repeat(`<label>Amount <input name=amount></label>`, 10) + `<button>Submit</button></form><section><div>
		<button style="position: fixed; left: 100px; top: 100px; width: 200px; height: 50px" onclick="clicks++"><span>Details</span></button>
		</div></section><table>` + strings.Repeat(`<tr><td>Hotel<td>240.00<td><a href=/claim>Open</a>`, 200) +
		`</table></main><script>clicks = 0</script>`
	pages := map[string]string{
		"/": page, "/frame": `<!doctype html><p>Hotel <a href=/claim>Open</a>`,
		"/frames": strings.Replace(page, "<table>", strings.Repeat(`<iframe src=/frame width=60 height=30></iframe>`, 200)+"<table>", 1),
	}
	return testenv.NewOrigin(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
}

// byPlaywright times a step that does its action so many times, on the page at path.
func byPlaywright(path string, times float64, proof string, step ...any) driver {
	in := func(name string, client *playwright) *arm {
		client.do("", "open", false)
		client.do("0 h2 routed=false failed=", "load", actionURL+path, "clicks")
		return &arm{name: name, turn: func(int) float64 { return client.do(proof, step...) / times }}
	}
	return func(b *testing.B, binary, policy string, site *testenv.Origin) []*arm {
		clients := newSides(b, binary, policy)
		arms := []*arm{in("", clients.unguarded(site.ChromiumFlags())), in("", clients.guarded)}
		arms[1].cpu = cpuOf(b, clients.supervisor)
		for _, c := range clients.controls(site.Addr(), site.ChromiumFlags()) {
			arms = append(arms, in(c.name, c.client))
		}
		return arms
	}
}

func rawClicks(b *testing.B, binary, policy string, site *testenv.Origin) []*arm {
	guard := cdptest.StartServe(b, policy, "--warm", "0")
	address, flags := guardedAddress(b, guard)
	return []*arm{
		{turn: rawClicksAt(b, unguardedAddress(b, binary, flags, site.ChromiumFlags()))},
		{turn: rawClicksAt(b, address), cpu: cpuOf(b, guard.Process.Pid)},
	}
}

func rawClicksAt(b *testing.B, address string) func(int) float64 {
	page := cdptest.Dial(b, address).NewPage(b, "")
	prepareLikePlaywright(b, page)
	page.Navigate(b, actionURL)
	return func(int) float64 {
		page.Eval(b, "clicks = 0")
		start := time.Now()
		for range clicksPerRound {
			page.Must(b, "Input.dispatchMouseEvent", params{"type": "mouseMoved", "x": 200, "y": 125})
			for _, kind := range []string{"mousePressed", "mouseReleased"} {
				page.Must(b, "Input.dispatchMouseEvent", params{"type": kind, "x": 200, "y": 125, "button": "left", "clickCount": 1})
			}
		}
		elapsed := time.Since(start)
		if got := page.Eval(b, "clicks"); got != float64(clicksPerRound) {
			b.Fatalf("the page counted %v clicks, want %d", got, clicksPerRound)
		}
		return milliseconds(elapsed) / clicksPerRound
	}
}

func prepareLikePlaywright(b *testing.B, page *cdptest.Session) {
	for _, domain := range []string{"Page", "Log", "Runtime", "Network"} {
		page.Must(b, domain+".enable", nil)
	}
	page.Must(b, "Page.setLifecycleEventsEnabled", params{"enabled": true})
	page.Must(b, "Page.addScriptToEvaluateOnNewDocument", params{"source": "", "worldName": "utility"})
	page.Must(b, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	page.Must(b, "Emulation.setFocusEmulationEnabled", params{"enabled": true})
	page.Must(b, "Emulation.setDeviceMetricsOverride", params{"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false})
}
