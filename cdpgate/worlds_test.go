package cdpgate_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// ownNames reads the gate's secrets off the pipe, which no client can do.
func (r *rig) ownNames(t *testing.T) (session, world, binding string) {
	t.Helper()
	sent := r.tap.sent.All()
	for i := len(sent) - 1; i >= 0; i-- {
		m := json.RawMessage(sent[i])
		if cdptest.Field(m, "method") == "Runtime.addBinding" {
			return cdptest.Field(m, "sessionId"), cdptest.Field(m, "params", "executionContextName"), cdptest.Field(m, "params", "name")
		}
	}
	t.Fatal("the gate made no world")
	return
}

func TestTheGatesWorldIsNeitherAnnouncedNorReachable(t *testing.T) {
	for _, runtimeEnabled := range []bool{true, false} {
		t.Run(fmt.Sprint("Runtime.enable=", runtimeEnabled), func(t *testing.T) {
			r := newRig(t, testenv.HeadlessShell(t), "")
			page := r.NewPage(t, "")
			if runtimeEnabled {
				page.Must(t, "Runtime.enable", nil)
			}
			page.Must(t, "Debugger.enable", nil)
			page.Must(t, "Profiler.enable", nil)
			page.Must(t, "Profiler.startPreciseCoverage", nil)
			page.Navigate(t, "https://other.test/")
			page.Navigate(t, "https://app.test/")
			session, world, binding := r.ownNames(t)

			if coverage := page.Must(t, "Profiler.takePreciseCoverage", nil); strings.Contains(string(coverage), "functionName") {
				t.Errorf("a page with no script has this coverage: %.300s", coverage)
			}
			for _, m := range r.Events() {
				if m.Method == "Debugger.scriptParsed" {
					t.Errorf("a page with no script parsed %.300s", m.Params)
				}
			}

			var made struct{ ExecutionContextID int }
			if err := json.Unmarshal(page.Must(t, "Page.createIsolatedWorld", params{"frameId": page.TargetID, "worldName": "mine"}), &made); err != nil {
				t.Fatal(err)
			}
			var usable, refused int
			document := cdptest.Field(page.Must(t, "Runtime.evaluate", params{"expression": "document"}), "result", "objectId")
			for id := 1; id <= made.ExecutionContextID; id++ {
				result, err := page.Call("Runtime.evaluate", params{"contextId": id, "expression": "typeof " + binding})
				if err == nil {
					usable++
				}
				if cdptest.Field(result, "result", "value") == "function" {
					t.Errorf("context %d is the gate's, and ran the client's script", id)
				}
				_, nodeErr := page.Call("DOM.resolveNode", params{"backendNodeId": 1, "executionContextId": id})
				if err != nil && nodeErr == nil {
					t.Errorf("context %d gave the client an object", id)
				}
				forged := regexp.MustCompile(`\.\d+\.`).ReplaceAllString(document, fmt.Sprintf(".%d.", id))
				before := len(r.record.All())
				_, _ = page.Call("Runtime.getProperties", params{"objectId": forged})
				refused += len(r.record.All()) - before
			}
			if usable != 2 || refused != 1 {
				t.Errorf("%d contexts are usable and %d refuse objects; want the page's and the client's, and the gate's", usable, refused)
			}

			wantError(t, page, "Page.createIsolatedWorld", params{"frameId": page.TargetID, "worldName": world}, "cdp_method")
			wantError(t, page, "Page.addScriptToEvaluateOnNewDocument", params{"source": "1", "worldName": world}, "cdp_method")
			wantError(t, page, "Runtime.addBinding", params{"name": binding}, "cdp_method")
			wantError(t, r.On(session), "Runtime.evaluate", params{"expression": "1"}, "Session with given id not found")
			wantError(t, &r.Session, "Target.detachFromTarget", params{"sessionId": session}, "No session")

			isolated := 0
			for _, m := range r.Events() {
				if text := m.SessionID + string(m.Params); strings.Contains(text, world) || strings.Contains(text, session) {
					t.Errorf("the client was told %s %s", m.Method, m.Params)
				}
				if m.Method == "Debugger.scriptParsed" && strings.Contains(string(m.Params), `"isolated"`) {
					isolated++
				}
			}
			if isolated != 1 {
				t.Errorf("the client heard of %d scripts in isolated worlds; it ran one", isolated)
			}
		})
	}
}
