package limits

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/sandbox/cgroup"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// hog stops by itself at 1 GiB, so that a limit which fails does not cost the machine its memory.
const hog = `<script>onload = () => setTimeout(() => {
	window.held = Array.from({length: 64}, () => new Uint8Array(16 << 20).fill(1))
}, 100)</script>`

func needLimits(t *testing.T) {
	if _, err := cgroup.CheckLimits(); err != nil {
		t.Skip(err)
	}
}

func site(t *testing.T, limits string) (policy string) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<!doctype html><link rel=icon href="data:,"><title>fine</title>`)
		if r.URL.Path == "/hog" {
			_, _ = io.WriteString(w, hog)
		}
	}))
	return "version: 1\nname: site\nhosts: {read: [site.test]}\nbrowser: {path: " + testenv.HeadlessShell(t) + "}\n" +
		"limits: " + limits + "\n" + origin.Upstream("site.test")
}

func TestAPageThatEatsMemoryEndsOnlyItsOwnRun(t *testing.T) {
	needLimits(t)
	serve := cdptest.StartServe(t, site(t, "{memory: 400MiB}"))
	healthy := serve.Connect(t).NewPage(t, "")
	healthy.Navigate(t, "https://site.test/")
	greedy := serve.Connect(t)
	_, _ = greedy.NewPage(t, "").Call("Page.navigate", cdptest.Params{"url": "https://site.test/hog"}) // It may die first.

	end := serve.WaitRecord(t, func(line cdptest.Line) bool { return line.Type == "run_end" })
	if end.Reason != "out_of_memory" || !strings.Contains(end.Message, "400MiB") {
		t.Errorf("the run ended with %s", end.Raw)
	}
	<-greedy.Done()
	healthy.Navigate(t, "https://site.test/again")
	if title := healthy.Eval(t, "document.title"); title != "fine" {
		t.Errorf("the other run sees %v", title)
	}
	metrics := serve.Metrics(t)
	for _, want := range []string{
		`crashes_total\{kind="out_of_memory",policy="site"\} 1\n`, `crashes_total\{kind="browser",policy="site"\} 0\n`,
		`browser_memory_bytes\{policy="site"\} [1-9]`, `browser_cpu_seconds_total\{policy="site"\} [0.]*[1-9]`,
	} {
		if !regexp.MustCompile(want).MatchString(metrics) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestABrowserThatCannotStartInItsMemorySaysSoInTheRecord(t *testing.T) {
	needLimits(t)
	serve := cdptest.StartServe(t, site(t, "{memory: 8MiB}"))
	if conn, _, err := websocket.Dial(t.Context(), serve.NewAddress(t), nil); err == nil {
		_ = conn.CloseNow()
		t.Fatal("the browser started")
	}
	if end := serve.WaitRecord(t, func(line cdptest.Line) bool { return line.Type == "run_end" }); end.Reason != "out_of_memory" {
		t.Errorf("the run ended with %s", end.Raw)
	}
}
