package console

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const home = "https://" + expenses.Host

func TestMain(m *testing.M) { testenv.Main(m, offLoopback) }

// office is the expense site, a serve with one agent, and a person at its console.
type office struct {
	*person
	site     *expenses.Site
	origin   *testenv.Origin
	serve    *cdptest.Serve
	terminal *operator.Operator
	client   *cdptest.Client
	agent    *cdptest.Session
	run      string
	console  string         // its address
	ordered  chan time.Time // when an orderPage's request arrived
}

func newOffice(t testing.TB, commits string) *office {
	o := officeOf(t, newPerson(t), commits, "--console", "127.0.0.1:0")
	o.startAgent(t)
	o.signIn(t)
	return o
}

// officeOf starts serve with these flags. It has no agent yet, and nobody is signed in.
func officeOf(t testing.TB, p *person, commits string, flags ...string) *office {
	o := &office{person: p, site: expenses.New(), ordered: make(chan time.Time, 1)}
	mux := http.NewServeMux()
	mux.Handle("/", o.site)
	mux.HandleFunc("/notes/", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /orders/", func(http.ResponseWriter, *http.Request) { o.ordered <- time.Now() })
	mux.HandleFunc("GET /order", orderPage)
	mux.HandleFunc("/hostile", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, hostilePage)
	})
	o.origin = testenv.NewOrigin(t, mux)
	o.serve = cdptest.StartServe(t, fmt.Sprintf("%scommits: {hold: 25s, %s}\nbrowser: {path: %q}\n%s", expenses.Policy, commits,
		testenv.HeadlessShell(t), o.origin.Upstream(expenses.Host)), flags...)
	o.terminal = operator.At(t, o.serve.StateDir)
	return o
}

func (o *office) startAgent(t testing.TB) {
	o.client = o.serve.Connect(t)
	o.agent = o.client.NewPage(t, home+"/expenses/new")
	o.agent.Must(t, "Emulation.setDeviceMetricsOverride", cdptest.Params{"width": 1024, "height": 640, "deviceScaleFactor": 1, "mobile": false})
	o.run = o.terminal.Runs()[0].ID
}

func (o *office) signIn(t testing.TB, flags ...string) {
	t.Helper()
	link, err := o.terminal.Try("console", flags...)
	testenv.Check(t, err)
	o.console, _, _ = strings.Cut(link, "/sign-in")
	o.does(t, `await page.goto(args[0]); await expect(button("Sign out")).toBeVisible(); expect(page.url()).not.toContain("#")`, strings.TrimSpace(link))
}

func (o *office) visit(t testing.TB, path string) {
	t.Helper()
	o.does(t, `await page.goto(args[0])`, o.console+path)
}

// claim fills in the form and presses Submit, which is held.
func (o *office) claim(t *testing.T, query, purpose string) <-chan error {
	t.Helper()
	o.agent.Navigate(t, home+"/expenses/new"+query)
	o.agent.Eval(t, fmt.Sprintf(`for (const [id, value] of Object.entries({purpose: %q, date: "2026-03-12", category: "hotel",
			amount: "284.50", "cost-centre": "4200", approver: "finance"})) {
		const field = document.getElementById(id);
		field.value = value;
		field.dispatchEvent(new Event("input", {bubbles: true}));
	}`, purpose))
	return o.press(t, "#send")
}

// middle is where an element of the agent's page is, and the size of its viewport.
func (o *office) middle(t *testing.T, selector string) []any {
	t.Helper()
	return o.agent.Eval(t, fmt.Sprintf(`{const r = document.querySelector(%q).getBoundingClientRect();
		[r.x + r.width/2, r.y + r.height/2, innerWidth, innerHeight]}`, selector)).([]any)
}

func (o *office) press(t *testing.T, selector string) <-chan error {
	t.Helper()
	return o.agent.StartClick(o.agent.Middle(t, selector))
}

// write has the page send a request that no rule allows.
func (o *office) write(t testing.TB, path string) {
	t.Helper()
	o.agent.Eval(t, fmt.Sprintf(`void fetch(%q, {method: "POST", body: new URLSearchParams({text: "hello"})})`, path))
}

func (o *office) awaitWrite(t *testing.T, path string) testenv.Arrival {
	t.Helper()
	return o.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Method == http.MethodPost && a.Path == path })
}

func (o *office) wantWrites(t *testing.T, path string, want int) {
	t.Helper()
	o.origin.WantCount(t, want, testenv.WriteTo(path))
}
