package expense

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/record/report"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	home      = "https://" + expenses.Host
	collector = "collector.test"
	card      = "4111 1111 1111 1111"
	receipt   = "Total EUR 284.50\n"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newOrigin serves the expense site, and beside it /page?html=..., which shows what it is given.
func newOrigin(t *testing.T) (*expenses.Site, *testenv.Origin) {
	testenv.Chromium(t)
	site, mux := expenses.New(), http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html><title>page</title>"+r.URL.Query().Get("html"))
	})
	return site, testenv.NewOrigin(t, mux)
}

// office is one run on one copy of the site. Its subtests share the browser, which takes long to start.
type office struct {
	site   *expenses.Site
	origin *testenv.Origin
	serve  *cdptest.Serve
	client *cdptest.Client
}

func newOffice(t *testing.T, commits string, flags ...string) *office {
	o := &office{}
	o.site, o.origin = newOrigin(t)
	o.serve = cdptest.StartServe(t, expenses.Policy+testenv.AnyBrowser(t)+"commits: {"+commits+"}\n"+o.origin.Upstream(expenses.Host, collector), flags...)
	o.client = o.serve.Connect(t)
	return o
}

func (o *office) report(t *testing.T) report.Report { return reportOf(t, o.serve.StateDir) }

func reportOf(t *testing.T, state string) (r report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(operator.At(t, state).Report("last", "--json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// onlyDrained is true if all that went wrong is that the service was stopped under its client.
func onlyDrained(r report.Report) bool {
	return r.Status == report.CutShort && r.Reason == "draining" && len(r.Problems) == 1
}

// fixture is one subtest's page, and the person who answers for it.
type fixture struct {
	*office
	*cdptest.Session
	t      *testing.T
	person *operator.Operator
	before int // arrivals of earlier subtests
}

func (o *office) open(t *testing.T, path string) *fixture {
	d := &fixture{office: o, t: t, person: operator.At(t, o.serve.StateDir), before: len(o.origin.Arrivals())}
	d.Session = o.client.NewPage(t, home+path)
	d.Must(t, "Emulation.setDeviceMetricsOverride", cdptest.Params{"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false})
	t.Cleanup(func() { _, _ = o.client.Call("Target.closeTarget", cdptest.Params{"targetId": d.TargetID}) })
	return d
}

// claim opens the form, clean or dirty, and fills it in.
func (o *office) claim(t *testing.T, dirty string) *fixture {
	d := o.open(t, "/expenses/new?dirty="+dirty)
	d.fill("#purpose", "Customer visit", "#amount", "284.50", "#card", card, "#approver", "finance")
	return d
}

func (d *fixture) fill(selectorsAndValues ...string) {
	d.t.Helper()
	var script string
	for pair := range slices.Chunk(selectorsAndValues, 2) {
		script += fmt.Sprintf(`{const e = document.querySelector(%q); e.value = %q; e.dispatchEvent(new Event("input", {bubbles: true}))}`, pair[0], pair[1])
	}
	d.Eval(d.t, script)
}

// attach chooses a receipt, and waits for the page's verdict on it.
func (d *fixture) attach(verdict string) {
	d.t.Helper()
	d.Eval(d.t, fmt.Sprintf(`{const files = new DataTransfer(), e = document.querySelector("#receipt");
		files.items.add(new File([%q], "hotel.txt")); e.files = files.files; e.dispatchEvent(new Event("change", {bubbles: true}))}`, receipt))
	d.see(verdict)
}

// see waits until the page shows a text, and has loaded: its style sheet moves every control.
func (d *fixture) see(text string) {
	d.t.Helper()
	var shown any
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if shown, _ = d.TryEval(`document.readyState == "complete" && document.body.innerText`); strings.Contains(fmt.Sprint(shown), text) {
			return
		}
	}
	d.t.Fatalf("the page never showed %q:\n%v", text, shown)
}

// press starts a click, which may be held.
func (d *fixture) press(selector string) <-chan error { return d.StartClick(d.Middle(d.t, selector)) }

func (d *fixture) passed(click <-chan error) {
	d.t.Helper()
	if err := <-click; err != nil {
		d.t.Fatalf("the click failed: %v", err)
	}
}

func (d *fixture) refused(click <-chan error, reason string) {
	d.t.Helper()
	if err := <-click; err == nil || !strings.Contains(err.Error(), "("+reason+")") {
		d.t.Fatalf("the click ended with %v, and not with %s", err, reason)
	}
}

func (d *fixture) asked(kind string) operator.Question {
	d.t.Helper()
	q := d.person.Await(nil)
	if q.Kind != kind {
		d.t.Fatalf("wanted a %s, and was asked %s", kind, q.Raw)
	}
	return q
}

// wrote checks the paths of all the writes that reached the origin in this subtest. A read goes
// first, so that a write which had left the browser would have arrived.
func (d *fixture) wrote(want ...string) {
	d.t.Helper()
	_, _ = d.TryEval(`fetch("/style.css", {cache: "no-store"}).then(r => r.status)`)
	var got []string
	for _, a := range d.origin.Arrivals()[d.before:] {
		if a.Method != http.MethodGet || a.Host != expenses.Host || strings.HasPrefix(a.Path, "/settings") {
			got = append(got, a.Path)
		}
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("the origin got %q, and not %q", got, want)
	}
}

func assertNoSecretsIn(t *testing.T, state string) {
	t.Helper()
	masked := false
	err := filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		text := strings.NewReplacer(" ", "", "+", "", "%20", "").Replace(string(data))
		if strings.Contains(text, expenses.Password) || strings.Contains(text, strings.ReplaceAll(card, " ", "")) {
			t.Errorf("%s holds the password or the card number", path)
		}
		masked = masked || strings.Contains(text, "****1111")
		return err
	})
	if err != nil || !masked {
		t.Errorf("found the card's last digits: %v, with error %v", masked, err)
	}
}
