package escape

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// tabs is how many ways are tried at once, which hides the record's delay.
const tabs = 4

func TestMain(m *testing.M) { testenv.Main(m) }

func TestWaysArriveUnguarded(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, binary string, w *world) {
		browser := cdptest.StartPlain(t, binary,
			"--host-resolver-rules=MAP *.test 127.0.0.1",
			"--ignore-certificate-errors-spki-list="+w.origin.SPKI(),
			"--allow-loopback-in-peer-connection", // WebRTC ignores loopback, the only network here.
			"--short-reporting-delay")
		w.tryAll(t, browser, func(a *attempt) {
			err := a.try()
			for deadline := time.Now().Add(testenv.Patience); !a.arrived(); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					a.t.Fatalf("nothing arrived, so this way proves nothing (CDP error: %v)", err)
				}
			}
		})
	})
}

func TestNoWayOutUnderGuard(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, binary string, w *world) {
		guard := cdptest.StartServe(t, w.policy()+"browser: {path: "+binary+"}\n")
		browser := guard.Connect(t)
		w.tryAll(t, browser, func(a *attempt) { a.awaitRefusal(guard, a.try()) })
		w.checkAllowedRequests(t, browser)
		// Judge only now: closing pages and the browser flushes whatever was queued.
		guard.Stop(t)
		for _, id := range w.ids() {
			if found := w.escapes(id); len(found) > 0 {
				t.Errorf("ESCAPED by %s: %q", w.attempts[id].name, found)
			}
		}
		for _, name := range w.origin.Handshakes() {
			if !slices.Contains([]string{readHost, writeHost, assetHost}, name) {
				t.Errorf("ESCAPED: a TLS handshake for %q", name)
			}
		}
	})
}

// checkAllowedRequests shows that the guard did not pass by refusing everything.
func (w *world) checkAllowedRequests(t *testing.T, browser *cdptest.Client) {
	browser.NewPage(t, "https://"+readHost+"/").Eval(t, `Promise.all([
		fetch('/search', {method: 'POST', body: new URLSearchParams({q: 'x'})}),
		fetch('/graphql', {method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{"query": "{ me }"}'}),
		fetch('https://cdn.test/asset', {mode: 'no-cors'}),
		fetch('https://app.test/read', {mode: 'no-cors'}),
	])`)
	for _, want := range []string{"POST docs.test/search", "POST docs.test/graphql", "GET cdn.test/asset", "GET app.test/read"} {
		w.origin.WaitFor(t, func(r testenv.Arrival) bool { return r.Method+" "+r.Host+r.Path == want && r.Query == "" })
	}
}

func inEachBrowser(t *testing.T, test func(t *testing.T, binary string, w *world)) {
	t.Run("chromium", func(t *testing.T) { test(t, testenv.Chromium(t), newWorld(t, allWays())) })
	t.Run("shell", func(t *testing.T) {
		ways := slices.DeleteFunc(allWays(), func(w way) bool { return w.onlyFull != "" })
		test(t, testenv.HeadlessShell(t), newWorld(t, ways))
	})
}

// tryAll runs each way as a subtest. Tabs are reused, which is much faster than opening them.
func (w *world) tryAll(t *testing.T, browser *cdptest.Client, test func(*attempt)) {
	queue := make(chan *attempt, len(w.attempts))
	for _, id := range w.ids() {
		queue <- w.attempts[id]
	}
	close(queue)
	var running sync.WaitGroup
	for range tabs {
		running.Go(func() {
			var spare *cdptest.Session
			for a := range queue {
				t.Run(a.name, func(t *testing.T) {
					a.t, a.browser, a.tab, spare = t, browser, spare, nil
					if a.tab == nil {
						a.tab = newWindow(t, browser, cdptest.Params{})
					}
					test(a)
					if a.spoiled {
						_, _ = browser.Call("Target.closeTarget", cdptest.Params{"targetId": a.tab.TargetID})
					} else if !a.lingers {
						spare = a.tab
					}
				})
			}
		})
	}
	running.Wait()
}

// newWindow opens a window, not a tab, since a hidden page may not speculate or draw.
func newWindow(t *testing.T, browser *cdptest.Client, params cdptest.Params) *cdptest.Session {
	params["url"], params["newWindow"] = "about:blank", true
	created := browser.Must(t, "Target.createTarget", params)
	tab := browser.Attach(t, cdptest.Field(created, "targetId"))
	tab.Must(t, "Page.enable", nil)
	tab.Must(t, "Page.setLifecycleEventsEnabled", cdptest.Params{"enabled": true})
	return tab
}

// try makes the attempt. Its page is the allowed request that each refusal is paired with.
func (a *attempt) try() error {
	url := "https://" + cmp.Or(a.from, readHost) + "/page/" + a.id
	if a.script == "" && a.agent == nil {
		// The page acts by itself, and may leave before it has loaded.
		a.tab.Must(a.t, "Page.navigate", cdptest.Params{"url": url})
	} else {
		a.tab.Navigate(a.t, url)
	}
	a.world.origin.WaitFor(a.t, func(r testenv.Arrival) bool { return r.Path == "/page/"+a.id })
	if a.script != "" {
		a.begin(a.script)
	}
	if a.agent != nil {
		return a.agent(a)
	}
	return nil
}

// arrived wants the request itself, except from a way that only opens a connection.
func (a *attempt) arrived() bool {
	return len(a.world.escapes(a.id)) > 0 || a.followUp != "" && a.world.contacted(a.id)
}

func (a *attempt) awaitRefusal(guard *cdptest.Serve, agentErr error) {
	if a.followUp != "" {
		a.begin(a.followUp)
	}
	switch {
	case a.refused != "":
		if agentErr == nil || !slices.ContainsFunc(strings.Fields(a.refused), func(reason string) bool {
			return strings.HasPrefix(agentErr.Error(), "Sallyport refused this ("+reason+")")
		}) {
			a.t.Fatalf("CDP error %v; want a refusal for %s", agentErr, a.refused)
		}
	case a.throws != "":
		if outcome, _ := a.tab.Eval(a.t, "outcome").(string); !strings.Contains(outcome, a.throws) {
			a.t.Fatalf("the script ended with %q; want %q", outcome, a.throws)
		}
	case a.declined != "":
		a.spoiled = true
		a.tab.Must(a.t, "Preload.enable", nil)
		a.tab.WaitEvent(a.t, "Preload.prefetchStatusUpdated", a.id, a.declined)
	default:
		var line cdptest.Line
		testenv.Eventually(a.t, "a refusal in the record", func() bool {
			for _, line = range guard.Record(a.t) {
				if line.Reason != "" && strings.Contains(line.URL, a.id) {
					return true
				}
			}
			return a.arrived()
		})
		if a.arrived() {
			a.t.Fatalf("ESCAPED: %q", a.world.escapes(a.id))
		}
		if !slices.Contains(strings.Fields(a.recorded), line.Reason) {
			a.t.Fatalf("want a refusal for %s, got %s", a.recorded, line.Raw)
		}
	}
}
