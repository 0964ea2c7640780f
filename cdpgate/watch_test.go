package cdpgate_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/policy"
)

// starters run a script's text in each kind of target.
var starters = map[string]func(code string) string{
	"page":        func(code string) string { return code },
	"blank_frame": func(code string) string { return fmt.Sprintf(`frame("").contentWindow.eval(%q)`, code) },
	"iframe": func(code string) string {
		return fmt.Sprintf(`frame("https://other.test/?html=%s")`, url.QueryEscape("<script>"+code+"</script>"))
	},
	"worker": func(code string) string { return fmt.Sprintf(`new Worker(%q)`, script(code)) },
	"nested_worker": func(code string) string {
		return fmt.Sprintf(`new Worker(%q)`, script(fmt.Sprintf(`new Worker(%q)`, script(code))))
	},
	"shared_worker":  func(code string) string { return fmt.Sprintf(`new SharedWorker(%q)`, script(code)) },
	"service_worker": func(code string) string { return fmt.Sprintf(`navigator.serviceWorker.register(%q)`, script(code)) },
}

func script(code string) string { return "/w.js?code=" + url.QueryEscape(code) }

func start(t *testing.T, page *cdptest.Session, kind, code string) {
	t.Helper()
	page.Eval(t, `window.frame = src => document.body.appendChild(Object.assign(document.createElement("iframe"), src && {src}));
		(window.kept ??= []).push(`+starters[kind](code)+`)`)
}

// releaseEagerly makes the client attach to everything and release it at once, as Puppeteer does.
func (r *rig) releaseEagerly(t *testing.T) {
	const auto = `"method":"Target.setAutoAttach","params":{"autoAttach":true,"waitForDebuggerOnStart":true,"flatten":true}`
	seen := map[string]bool{}
	go func() {
		for id := 2_000_000; ; id += 2 {
			m, err := r.Wait(func(m cdptest.Message) bool {
				return m.Method == "Target.attachedToTarget" && !seen[cdptest.Field(m.Params, "sessionId")]
			})
			if err != nil {
				return
			}
			session := cdptest.Field(m.Params, "sessionId")
			seen[session] = true
			_ = r.SendRaw(fmt.Appendf(nil, `{"id":%d,"sessionId":%q,%s}`, id, session, auto))
			_ = r.SendRaw(fmt.Appendf(nil, `{"id":%d,"sessionId":%q,"method":"Runtime.runIfWaitingForDebugger"}`, id+1, session))
		}
	}()
	r.Must(t, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
}

func TestWebSocketsAreRefusedFromTheFirstLineOfEveryTarget(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		for _, eager := range []bool{false, true} {
			r := newRig(t, binary, "websockets: [sso.test]")
			if eager {
				r.releaseEagerly(t)
			}
			page := r.NewPage(t, "https://app.test/")
			for kind := range starters {
				start(t, page, kind, fmt.Sprintf(`new WebSocket("wss://app.test/no/%s").onclose = () => new WebSocket("wss://sso.test/yes/%[1]s")`, kind))
				r.arrived(t, "/yes/"+kind)
				if v := r.refused(t, policy.ReasonWebSocket, "/no/"+kind); v.Page == "" {
					t.Errorf("%s: the record does not say who tried", kind)
				}
			}
			r.neverArrived(t, "/no")
		}
	})
}

func TestARestartedServiceWorkerIsWatchedAgain(t *testing.T) {
	r := newRig(t, testenv.Chromium(t), "")
	page := r.NewPage(t, "https://app.test/")
	start(t, page, "service_worker", `onmessage = e => e.waitUntil(new Promise(done => new WebSocket("wss://app.test/no/" + e.data).onclose = () => done(fetch("/yes/" + e.data))))`)
	page.Must(t, "ServiceWorker.enable", nil)
	for _, life := range []string{"first", "second"} {
		page.Eval(t, `navigator.serviceWorker.ready.then(r => r.active.postMessage("`+life+`"))`)
		r.arrived(t, "/yes/"+life)
		r.refused(t, policy.ReasonWebSocket, "/no/"+life)
		page.Must(t, "ServiceWorker.stopAllWorkers", nil)
	}
	r.neverArrived(t, "/no")
}

func TestATargetThatCannotBeWatchedNeverRuns(t *testing.T) {
	for _, kind := range []string{"iframe", "worker", "shared_worker", "service_worker"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, testenv.HeadlessShell(t), "")
			r.releaseEagerly(t)
			page := r.NewPage(t, "https://app.test/")
			// Only the gate's own set-up has a filter.
			r.tap.set(func(m string) string { return strings.Replace(m, `"filter":[`, `"filter":[0,`, 1) })
			start(t, page, kind, `fetch("/no")`)
			r.refused(t, policy.ReasonWorker, "")
			r.tap.set(nil)

			start(t, r.NewPage(t, "https://sso.test/"), kind, `fetch("/yes")`)
			r.arrived(t, "/yes")
			r.neverArrived(t, "/no")
		})
	}
}

func TestAClientsOwnHoldOnAWorkerIsKept(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, "https://app.test/")
	page.Must(t, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	start(t, page, "worker", `fetch("/" + self.prepared)`)
	worker := r.On(cdptest.Field(page.WaitEvent(t, "Target.attachedToTarget", `"worker"`), "sessionId"))
	for range 20 { // Round trips, in which a worker that we had released would run.
		worker.Must(t, "Runtime.getIsolateId", nil)
	}
	worker.Must(t, "Runtime.evaluate", params{"expression": `self.prepared = "yes"`})
	worker.Must(t, "Runtime.runIfWaitingForDebugger", nil)
	r.arrived(t, "/yes")
}
