package faults

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/internal/record/replay"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// The ways to write. The last two are also kinds of question.
const (
	byRule    = "rule"
	byPress   = "press"
	byRequest = "request"
)

var ways = []string{byRule, byPress, byRequest}

// visit is one run, as its agent sees it.
type visit struct {
	*shop
	client *cdptest.Client
	page   *cdptest.Session
	run    string
}

// write is one attempt to write, with a path that no other has.
type write struct {
	*visit
	kind, path, question string
	pressID              int64 // of the command that holds the button down
}

func (v *visit) newTab(t *testing.T) *visit {
	t.Helper()
	other := *v
	other.page = v.client.NewPage(t, "https://shop.test/")
	return &other
}

// send starts a write that asks the origin for a fault, and waits for its question if it must have one.
func (v *visit) send(t *testing.T, kind, fault string) *write {
	t.Helper()
	w := v.start(t, kind, fault)
	if kind != byRule {
		q := v.Await(func(q operator.Question) bool { return strings.Contains(q.Request.URL+"?", w.path+"?") })
		if w.question = q.ID; q.Kind != kind {
			t.Fatalf("a %s raised a question about a %s", kind, q.Kind)
		}
	}
	return w
}

func (v *visit) start(t *testing.T, kind, fault string) *write {
	t.Helper()
	w := &write{visit: v, kind: kind, path: v.newPath("/order")}
	if kind == byRule {
		w.path = v.newPath("/drafts")
	}
	target := w.path + "?fault=" + fault
	if kind != byPress {
		// net/http repeats a request that has an Idempotency-Key.
		v.page.Eval(t, fmt.Sprintf(`window.outcome = fetch(%q, {method: "POST", headers: {"Idempotency-Key": "k"}, body: "item=tea"})
			.then(async r => (await r.text(), r.headers.get("Sallyport-Reason") ?? String(r.status))).catch(() => "broken"); 0`, target))
		return w
	}
	v.page.Eval(t, fmt.Sprintf(`document.forms[0].action = %q`, target))
	w.click(t)
	return w
}

// click does not wait for the page.
func (w *write) click(t *testing.T) {
	t.Helper()
	w.pressID = 1_000_000 + 2*w.paths.Add(1)
	for i, event := range []string{"mousePressed", "mouseReleased"} {
		raw, err := json.Marshal(cdptest.Params{
			"id": w.pressID + int64(i), "sessionId": w.page.ID, "method": "Input.dispatchMouseEvent",
			"params": cdptest.Mouse(event, 50, 50),
		})
		testenv.Check(t, err)
		testenv.Check(t, w.client.SendRaw(raw))
	}
}

// permit approves a write, if it needs that.
func (w *write) permit(t *testing.T) {
	t.Helper()
	if w.kind != byRule {
		w.approve(w.path, w.question)
		w.Approve(w.question)
	}
}

// outcome is what the agent is told: the gate's refusal, or else the status, or "broken".
func (w *write) outcome(t *testing.T) string {
	t.Helper()
	if w.kind != byPress {
		outcome, err := w.page.TryEval("outcome")
		if refusal := regexp.MustCompile(`refused this \((\w+)\)`).FindStringSubmatch(fmt.Sprint(err)); refusal != nil {
			return refusal[1] // The call came before the refusal, and waited for it.
		}
		testenv.Check(t, err)
		return fmt.Sprint(outcome)
	}
	if refusal := w.pressRefusal(t); refusal != "" {
		return refusal
	}
	w.page.WaitEvent(t, "Page.frameNavigated", w.path+"?")
	var shown any
	testenv.Eventually(t, "the form's answer has loaded", func() bool {
		shown, _ = w.page.TryEval(`document.readyState != "complete" ? "" : location.protocol == "chrome-error:" ? "broken" :
			document.body?.innerText.match(/\b[a-z]+_[a-z]+\b/)?.[0] ?? String(performance.getEntriesByType("navigation")[0].responseStatus)`)
		return shown != nil && shown != ""
	})
	return fmt.Sprint(shown)
}

func (w *write) pressRefusal(t *testing.T) string {
	t.Helper()
	reply, err := w.client.Wait(func(m cdptest.Message) bool { return m.ID == w.pressID })
	testenv.Check(t, err)
	if reply.Error != nil {
		return reply.Error.Message
	}
	return ""
}

func (w *write) succeeds(t *testing.T) {
	t.Helper()
	w.permit(t)
	w.origin.await(t, w.path)
	if got := w.outcome(t); got != "200" {
		t.Errorf("a write by %s ended in %q", w.kind, got)
	}
}

// works shows that a new page of the run can write.
func (v *visit) works(t *testing.T, kind string) {
	t.Helper()
	v.page = v.client.NewPage(t, "https://shop.test/")
	v.send(t, kind, "").succeeds(t)
}

// line waits for a line of the run's record.
func (v *visit) line(t *testing.T, what string, match func(audit.Entry) bool) audit.Entry {
	t.Helper()
	for deadline := time.Now().Add(outwait); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		all := lines(t, v.state, v.run)
		if i := slices.IndexFunc(all, match); i >= 0 {
			return all[i]
		}
	}
	t.Fatalf("the record of %s has no %s", v.run, what)
	return audit.Entry{}
}

func (v *visit) ends(t *testing.T, reason string, message ...string) {
	t.Helper()
	last := v.line(t, "end", func(e audit.Entry) bool { return e.Type == "run_end" })
	if last.Reason != reason {
		t.Errorf("the run ended with the reason %q, want %q", last.Reason, reason)
	}
	testenv.Contains(t, last.Message, message...)
}

// judged waits for the run's verdict, which both the report and the replay must give.
func (v *visit) judged(t *testing.T, status string, says ...string) {
	t.Helper()
	var text string
	testenv.Eventually(t, "the run has a verdict", func() bool {
		text = v.Report(v.run)
		return !strings.Contains(text, ": running\n")
	})
	testenv.Contains(t, text, append(says, "Run "+v.run+": "+status+"\n")...)
	if timeline, err := replay.Read(v.state, v.run, 0); err != nil || timeline.Verdict == nil || timeline.Verdict.Status != status {
		t.Errorf("the replay's verdict is %+v, %v; want %s", timeline.Verdict, err, status)
	}
}

// closes expects the record to say how a write's question ended.
func (w *write) closes(t *testing.T, outcomes ...string) {
	t.Helper()
	answer := w.line(t, "answer", func(e audit.Entry) bool { return e.Type == "answer" && e.Detail["id"] == w.question })
	if !slices.Contains(outcomes, fmt.Sprint(answer.Detail["outcome"])) {
		t.Errorf("the question about a %s was %v, want one of %q", w.kind, answer.Detail["outcome"], outcomes)
	}
}
