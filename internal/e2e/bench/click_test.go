package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const (
	clicksPerRound = 10
	clickHost      = "site.test"
	clickURL       = "https://" + clickHost + "/"
	plainPort      = "9222" // free in the benchmark's own network namespace
)

// clickRun is what one browser did: the milliseconds per click of each round, and the clicks that its page counted.
type clickRun struct {
	Times  []float64
	Clicks float64
}

// A clicker clicks by turns in the browsers at two addresses.
type clicker func(b *testing.B, addresses [2]string) [2]clickRun

// BenchmarkHarmlessClick reports the median and quartiles of guarded time over plain time.
func BenchmarkHarmlessClick(b *testing.B) {
	b.Run("playwright", func(b *testing.B) { harmlessClick(b, playwrightClicks) })
	b.Run("raw", func(b *testing.B) { harmlessClick(b, rawClicks) })
}

func harmlessClick(b *testing.B, click clicker) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		site := newClickSite(b)
		guard := cdptest.StartServe(b, fmt.Sprintf("version: 1\nname: bench\nlimits: {actions: 100000000}\nhosts: {write: [%s]}\nbrowser: {path: %q}\n%s",
			clickHost, binary, site.Upstream(clickHost)))
		address := guard.NewAddress(b)
		cdptest.Dial(b, address).Must(b, "Browser.getVersion", nil)
		cdptest.StartPlain(b, binary, append(append(browserFlags(b, guard), site.ChromiumFlags()...), "--remote-debugging-port="+plainPort)...)

		runs := click(b, [2]string{plainAddress(b), address})
		for _, run := range runs {
			if want := (warmUpRounds + rounds) * clicksPerRound; int(run.Clicks) != want {
				b.Fatalf("the page counted %v clicks, want %d", run.Clicks, want)
			}
		}
		plain, guarded := runs[0].Times[warmUpRounds:], runs[1].Times[warmUpRounds:]
		ratios := make([]float64, rounds)
		for i := range ratios {
			ratios[i] = guarded[i] / plain[i]
		}
		report(b, plain, guarded, ratios)
	})
}

// newClickSite serves a form and a table, with a button between them that only counts its clicks.
func newClickSite(b *testing.B) *testenv.Origin {
	page := `<!doctype html><link rel=icon href="data:,"><main><form method=post>` +
		strings.Repeat(`<label>Amount <input name=amount></label>`, 10) + `<button>Submit</button></form><section><div>
		<button style="position: fixed; left: 100px; top: 100px; width: 200px; height: 50px" onclick="clicks++"><span>Details</span></button>
		</div></section><table>` + strings.Repeat(`<tr><td>Hotel<td>240.00<td><a href=/claim>Open</a>`, 200) +
		`</table></main><script>clicks = 0</script>`
	return testenv.NewOrigin(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, page)
	}))
}

func plainAddress(b *testing.B) string {
	response, err := http.Get("http://127.0.0.1:" + plainPort + "/json/version")
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	version, err := io.ReadAll(response.Body)
	if err != nil {
		b.Fatal(err)
	}
	return cdptest.Field(version, "webSocketDebuggerUrl")
}

func playwrightClicks(b *testing.B, addresses [2]string) (runs [2]clickRun) {
	clients := filepath.Join(testenv.Root(), "testdata", "clients")
	if _, err := os.Stat(filepath.Join(clients, "node_modules", ".installed")); err != nil {
		testenv.Missing(b, "Playwright")
	}
	node := exec.CommandContext(b.Context(), "node", filepath.Join(clients, "playwright-clicks.js"),
		clickURL, fmt.Sprint(warmUpRounds+rounds), fmt.Sprint(clicksPerRound), addresses[0], addresses[1])
	node.Stderr = os.Stderr
	output, err := node.Output()
	if err == nil {
		err = json.Unmarshal(output, &runs)
	}
	if err != nil {
		b.Fatal(err)
	}
	return runs
}

func rawClicks(b *testing.B, addresses [2]string) (runs [2]clickRun) {
	var pages [2]*cdptest.Session
	for side, address := range addresses {
		pages[side] = cdptest.Dial(b, address).NewPage(b, "")
		prepareLikePlaywright(b, pages[side])
		pages[side].Navigate(b, clickURL)
	}
	settle()
	for round := range warmUpRounds + rounds {
		for _, side := range []int{round % 2, 1 - round%2} {
			start := time.Now()
			for range clicksPerRound {
				pages[side].Must(b, "Input.dispatchMouseEvent", params{"type": "mouseMoved", "x": 200, "y": 125})
				for _, kind := range []string{"mousePressed", "mouseReleased"} {
					pages[side].Must(b, "Input.dispatchMouseEvent", params{"type": kind, "x": 200, "y": 125, "button": "left", "clickCount": 1})
				}
			}
			runs[side].Times = append(runs[side].Times, float64(time.Since(start))/float64(time.Millisecond)/clicksPerRound)
		}
	}
	for side, page := range pages {
		runs[side].Clicks, _ = page.Eval(b, "clicks").(float64)
	}
	return runs
}
