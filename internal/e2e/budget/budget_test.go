package budget

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type params = cdptest.Params

const (
	payAt, idleAt, itemAt, sendAt = 20, 60, 100, 180 // from the page's top

	page = `<!doctype html><link rel=icon href="data:,"><style>body { margin: 0 } button, input { display: block; box-sizing: border-box; width: 200px; height: 40px }</style>
<form method=post action=/order><button id=pay>Pay now</button><button type=button onclick="beat()">Show</button><input id=item name=item value=tea><input name=note></form>
<button onclick="fetch('/send', {method: 'POST'})">Send</button>
<script>beat = () => fetch("/heartbeat", {method: "POST"})</script>`
	dryRun = "commits: {mode: refuse}\n"
)

func shop(t *testing.T, more string) (*testenv.Origin, string) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, page)
	}))
	return origin, "version: 1\nname: shop\nhosts: {write: [shop.test]}\nbrowser: {path: " + testenv.HeadlessShell(t) + "}\n" + more + "\n" + origin.Upstream("shop.test")
}

// visit is one run of a serve, which has spent one action on opening the shop.
type visit struct {
	*testing.T
	*cdptest.Session
	browser *cdptest.Client
}

func open(t *testing.T, serve *cdptest.Serve) visit {
	browser := serve.Connect(t)
	v := visit{t, browser.NewPage(t, ""), browser}
	v.Navigate(t, "https://shop.test/")
	return v
}

func (v visit) call(method string, p params) error {
	_, err := v.Call(method, p)
	return err
}

func (v visit) click(y float64) error {
	if err := v.call("Input.dispatchMouseEvent", cdptest.Mouse("mousePressed", 20, y)); err != nil {
		return err
	}
	return v.call("Input.dispatchMouseEvent", cdptest.Mouse("mouseReleased", 20, y))
}

func (v visit) typeKeys(text string) {
	for _, key := range strings.Split(text, "") {
		v.Must(v.T, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": key})
	}
}

func (v visit) want(err error, reason string) {
	v.Helper()
	if reason == "" && err != nil || reason != "" && !strings.Contains(fmt.Sprint(err), "("+reason+")") {
		v.Fatalf("got %v, want reason %q", err, reason)
	}
}

// alive shows that no limit has been reached, since after one no request leaves.
func (v visit) alive() {
	v.Helper()
	if v.Eval(v.T, `new Promise(done => document.head.append(Object.assign(document.createElement("link"),
		{rel: "preload", as: "fetch", href: "/alive?" + Math.random(), onload: () => done(true), onerror: () => done(false)})))`) != true {
		v.Fatal("the run has stopped early")
	}
}

func wantEnds(t *testing.T, serve *cdptest.Serve, limit string, runs int) {
	t.Helper()
	isEnd := func(l cdptest.Line) bool {
		return l.Type == "run_end" && l.Reason == "limit" && strings.Contains(l.Message, "Raise "+limit)
	}
	ends := map[string]bool{}
	serve.WaitRecord(t, func(l cdptest.Line) bool {
		if isEnd(l) {
			ends[l.Raw] = true
		}
		return len(ends) == runs
	})
}

func TestActionsAreCountedAndTheLastIsRefused(t *testing.T) {
	origin, policy := shop(t, dryRun+"limits: {actions: 7, retries: 0}")
	serve := cdptest.StartServe(t, policy)
	v := open(t, serve)
	v.want(v.click(itemAt), "") // 2
	v.typeKeys("a pot of tea")  // 3
	v.want(v.call("Input.insertText", params{"text": "!"}), "")
	v.want(v.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Tab", "windowsVirtualKeyCode": 9}), "")
	v.typeKeys("no milk") // 4
	for range 25 {        // 5, with its resends, and writes that the page starts
		v.want(v.click(payAt), "dry_run")
		v.Eval(t, `beat().then(() => 1)`)
	}
	v.want(v.click(idleAt), "")                // 6
	v.Navigate(t, "https://shop.test/seventh") // 7
	if v.call("Page.navigate", params{"url": "https://shop.test/eighth"}) == nil {
		t.Error("the eighth action was done")
	}
	wantEnds(t, serve, "limits.actions", 1)
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "limit" && strings.HasSuffix(l.URL, "/eighth") })
	if slices.ContainsFunc(origin.Arrivals(), func(a testenv.Arrival) bool { return a.Path == "/eighth" }) {
		t.Error("the eighth action reached the origin")
	}
	open(t, serve).alive()
	if serve.Stop(t); !strings.Contains(serve.Stderr(), "limits: {actions: 14}") {
		t.Errorf("the notice has no remedy:\n%s", serve.Stderr())
	}
}

func TestEachKindOfRepeatStopsTheRun(t *testing.T) {
	origin, policy := shop(t, dryRun+"limits: {retries: 2}")
	serve := cdptest.StartServe(t, policy)
	// Each does the action whose number it is given. Only the same number makes a repeat.
	for runs, kind := range []struct {
		name string
		do   func(v visit, n int)
	}{
		{"press", func(v visit, n int) {
			_, _ = v.TryEval(fmt.Sprint("item.value = ", n))
			_, _ = v.click(idleAt), v.click(payAt)
		}},
		{"scripted press", func(v visit, n int) { _, _ = v.TryEval(fmt.Sprint("item.value = ", n, "; pay.click()")) }},
		{"address", func(v visit, n int) { _ = v.call("Page.navigate", params{"url": fmt.Sprint("https://evil.test/", n)}) }},
		{"write", func(v visit, n int) {
			_, _ = v.TryEval(fmt.Sprint(`fetch("/order", {method: "POST", body: "n=`, n, `"}).then(() => 1)`))
		}},
		{"call", func(v visit, n int) { _ = v.call("Page.navigate", params{"url": fmt.Sprint("file:///none", n)}) }},
	} {
		t.Run(kind.name, func(t *testing.T) {
			v := open(t, serve)
			for _, n := range []int{1, 2, 3, 4, 4, 1} {
				kind.do(v, n)
			}
			v.Navigate(t, "https://shop.test/")
			v.alive()
			kind.do(v, 4)
			wantEnds(t, serve, "limits.retries", runs+1)
		})
	}
	origin.WantCount(t, 0, testenv.IsWrite)
}

func TestWaitingForAnOpenQuestionIsNoRetry(t *testing.T) {
	_, policy := shop(t, "commits: {hold: 20ms}\nlimits: {retries: 0}")
	v := open(t, cdptest.StartServe(t, policy))
	for range 3 {
		v.want(v.click(payAt), "unanswered")
		v.want(v.click(itemAt), "")
	}
	v.alive()
}

func TestRepeatingAPressWhoseWriteWasDeclinedCounts(t *testing.T) {
	origin, policy := shop(t, "commits: {hold: 1m}\nlimits: {retries: 1}")
	serve := cdptest.StartServe(t, policy)
	v, person, first := open(t, serve), operator.At(t, serve.StateDir), make(chan error)
	go func() { first <- v.click(sendAt) }()
	person.Decline(person.Await(nil).ID)
	v.want(<-first, "declined")
	v.want(v.click(itemAt), "")
	v.want(v.click(sendAt), "declined")
	v.want(v.click(itemAt), "")
	_ = v.click(sendAt)
	wantEnds(t, serve, "limits.retries", 1)
	origin.WantCount(t, 0, testenv.IsWrite)
}

func TestRepeatingADeclinedDisclosureCounts(t *testing.T) {
	_, policy := shop(t, "commits: {hold: 20ms}\nlimits: {retries: 1}")
	serve := cdptest.StartServe(t, policy)
	v, person := open(t, serve), operator.At(t, serve.StateDir)
	// A cookie of another site activates the exfiltration guard.
	v.browser.Must(t, "Storage.setCookies", params{"cookies": []params{{"name": "id", "value": "1", "domain": "bank.test"}}})
	v.want(v.click(itemAt), "")
	insert := func() error { return v.call("Input.insertText", params{"text": "private"}) }
	for range 3 { // The question is open.
		v.want(insert(), "exfiltration")
	}
	person.Decline(person.Await(nil).ID)
	v.want(insert(), "exfiltration")
	v.want(insert(), "exfiltration")
	_ = insert()
	wantEnds(t, serve, "limits.retries", 1)
}

func TestAClientsResendsDoNotCount(t *testing.T) {
	for name, c := range map[string]struct {
		limits string
		args   []string
		status int
		says   string
	}{
		"Playwright":       {"{actions: 3, retries: 0}", []string{"playwright-order.js", "click", "fill"}, 0, "fill: done"},
		"Playwright again": {"{retries: 1}", []string{"playwright-order.js", "click", "click", "click", "thanks"}, 124, "limits: {retries: 2}"},
		"Puppeteer":        {"{actions: 2, retries: 0}", []string{"puppeteer-order.js", `{"headless": "shell"}`, "locator"}, 0, "locator: Timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			origin, policy := shop(t, dryRun+"limits: "+c.limits)
			testenv.Run(t, testenv.NewHome(t).Guarded(t, policy, testenv.Node(t, c.args[0], c.args[1:]...)), c.status, c.says)
			origin.WantCount(t, 0, testenv.IsWrite)
		})
	}
}
