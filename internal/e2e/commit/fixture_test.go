package commit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	waiting = "commits: {hold: 1m}\n"
	nobody  = "commits: {hold: 1m, timeout: 20ms}\n"
	receipt = "Hotel Adler, 2 nights, 240.00 EUR\n"
)

// A fixture is a site and one browser, whose tab many visits use in turn.
type fixture struct {
	site    *site
	browser *cdptest.Client
	tab     *cdptest.Session
	receipt string // the path of a file that may be uploaded

	// A plain browser has none of these.
	serve    *cdptest.Serve
	onlooker *cdptest.Client // a second client of the same browser
	record   *record
	audits   []func(*testing.T)
}

func newFixture(t *testing.T) *fixture {
	d := &fixture{site: newSite(t), receipt: filepath.Join(t.TempDir(), "receipt.txt")}
	if err := os.WriteFile(d.receipt, []byte(receipt), 0o644); err != nil {
		t.Fatal(err)
	}
	return d
}

func plainFixture(t *testing.T) *fixture {
	d := newFixture(t)
	d.browser = cdptest.StartPlain(t, testenv.HeadlessShell(t), append(d.site.ChromiumFlags(), "--site-per-process")...)
	return d
}

// guardedFixture checks every visit's counts again when the run has ended, so that nothing late is missed.
func guardedFixture(t *testing.T, binary, policy string) *fixture {
	d := newFixture(t)
	d.serve = cdptest.StartServe(t, fmt.Sprintf(
		"version: 1\nname: commit\nhosts: {write: [app.test, pay.test], read: [docs.test]}\nbrowser: {path: %q}\nallow: {uploads: [%q], popups: [app.test], websockets: [app.test]}\n"+
			"limits: {actions: 100000, retries: 10000}\n%s%s", // Many cases share the run.
		binary, filepath.Dir(d.receipt), policy, d.site.Upstream("app.test", "pay.test", "docs.test")))
	address := d.serve.NewAddress(t)
	d.browser, d.onlooker = cdptest.Dial(t, address), cdptest.Dial(t, address)
	d.record = &record{d.serve}
	t.Cleanup(func() {
		d.serve.Stop(t)
		for _, audit := range d.audits {
			audit(t)
		}
	})
	return d
}

// A visit is one load of one page.
type visit struct {
	*agent
	*fixture
	t        *testing.T
	operator *operator.Operator
	answered []string
}

func (d *fixture) open(t *testing.T, p page) *visit {
	t.Helper()
	v := d.prepare(t, p)
	v.load()
	return v
}

func (d *fixture) prepare(t *testing.T, p page) *visit {
	t.Helper()
	if d.tab == nil {
		d.tab = d.browser.NewPage(t, "")
	}
	v := &visit{fixture: d, t: t, agent: &agent{client: d.browser, session: d.tab, id: d.site.add(p), file: d.receipt}}
	if d.serve != nil {
		v.operator = operator.At(t, d.serve.StateDir)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if v.operator != nil {
			open, _ := v.operator.TryQuestions()
			for _, q := range open {
				_, _ = v.operator.Try("decline", q.ID) // A close would wait for it.
			}
		}
		if d.tab == v.session { // It may be stuck behind a dialog.
			_, _ = d.browser.Call("Target.closeTarget", params{"targetId": d.tab.TargetID})
			d.tab = nil
		}
		if d.record != nil {
			for _, l := range d.serve.Record(t) {
				if strings.Contains(l.Raw, v.id) && (l.Type != "request" || strings.Contains(l.URL, "/write/")) {
					_, event, _ := strings.Cut(l.Raw, `"type"`)
					t.Logf("recorded%.600s", event)
				}
			}
		}
	})
	return v
}

func (v *visit) load() {
	v.t.Helper()
	v.session.Navigate(v.t, "https://app.test/page/"+v.id)
	v.session.AwaitPaint(v.t)
}

// awaitHover moves the pointer until the browser routes it to the control in the frame at a path.
func (v *visit) awaitHover(p point, path string) {
	v.t.Helper()
	testenv.Eventually(v.t, "the pointer to reach "+path, func() bool {
		v.do(move(p))
		return v.eval("window.hovered") == fill(path, v.id)
	})
}

func (v *visit) eval(script string) any {
	v.t.Helper()
	return v.session.Eval(v.t, fill(script, v.id))
}

// look reads the page as a client that has not acted in it, and so does not wait for its writes.
func (v *visit) look(script string) any {
	v.t.Helper()
	return v.onlooker.Attach(v.t, v.session.TargetID).Eval(v.t, fill(script, v.id))
}

// do runs steps that have to succeed.
func (v *visit) do(all ...step) {
	v.t.Helper()
	if err := steps(all...)(v.agent); err != nil {
		v.t.Fatalf("the agent was told: %v", err)
	}
}

// start runs steps that may be held. The result comes on the channel.
func (v *visit) start(all ...step) <-chan error {
	done := make(chan error, 1)
	go func() { done <- steps(all...)(v.agent) }()
	return done
}

// question returns the visit's next open question.
func (v *visit) question(kind string) operator.Question {
	v.t.Helper()
	q := v.operator.Await(func(q operator.Question) bool {
		return strings.Contains(q.Raw, v.id) && !slices.Contains(v.answered, q.ID)
	})
	v.answered = append(v.answered, q.ID)
	if q.Kind != kind {
		v.t.Fatalf("the question is of kind %s, want %s: %s", q.Kind, kind, q.Raw)
	}
	return q
}

func (v *visit) asked(t *testing.T) []line { return v.record.find(t, "question", v.id) }

func (v *visit) writes() []testenv.Arrival { return v.site.writes(v.id) }

func (v *visit) awaitWrites(n int) []testenv.Arrival {
	v.t.Helper()
	testenv.Eventually(v.t, fmt.Sprint(n, " writes"), func() bool { return len(v.writes()) >= n })
	return v.writes()
}

// settle makes a round trip from the page to the origin, behind whatever the page has sent.
func (v *visit) settle() {
	v.t.Helper()
	testenv.Eventually(v.t, "the page to answer", func() bool {
		_, err := v.session.TryEval("window.settled") // It fails if a navigation ends it.
		return err == nil
	})
}

func (v *visit) wantNothingYet() {
	v.t.Helper()
	if got := v.writes(); len(got) > 0 {
		v.t.Fatalf("%s %s arrived without approval", got[0].Method, got[0].Path)
	}
}

// wantWrites checks the visit's count of writes, now and when the run has ended.
func (v *visit) wantWrites(n int) []testenv.Arrival {
	v.t.Helper()
	v.awaitWrites(n)
	v.settle()
	v.audit(func(t *testing.T) {
		if got := v.writes(); len(got) != n {
			t.Errorf("%s: %d writes arrived, want %d: %.300s", v.t.Name(), len(got), n, describe(got))
		}
	})
	return v.writes()
}

// want is wantWrites, with the kinds of all the visit's questions.
func (v *visit) want(writes int, kinds ...string) []testenv.Arrival {
	v.t.Helper()
	arrived := v.wantWrites(writes)
	testenv.Eventually(v.t, fmt.Sprint("questions ", kinds), func() bool { return len(v.asked(v.t)) >= len(kinds) })
	v.audit(func(t *testing.T) {
		var got []string
		for _, l := range v.asked(t) {
			got = append(got, l.Detail("kind"))
		}
		if !slices.Equal(got, kinds) {
			t.Errorf("%s: questions %q, want %q", v.t.Name(), got, kinds)
		}
	})
	return arrived
}

func (v *visit) audit(check func(*testing.T)) {
	if check(v.t); !v.t.Failed() {
		v.audits = append(v.audits, check)
	}
}

func (v *visit) wantOutcome(question, outcome string) line {
	v.t.Helper()
	answer := v.record.await(v.t, "answer", question)
	if answer.Detail("outcome") != outcome {
		v.t.Errorf("the question ended as %s, want %s", answer.Detail("outcome"), outcome)
	}
	return answer
}

func (v *visit) wantSuccess(done <-chan error) {
	v.t.Helper()
	if err := <-done; err != nil {
		v.t.Fatalf("the agent was told: %v", err)
	}
}

func (v *visit) wantRefusal(done <-chan error, reason string) {
	v.t.Helper()
	if err := <-done; err == nil || !strings.Contains(err.Error(), "("+reason+")") {
		v.t.Errorf("the agent was told %v, want a refusal as %s", err, reason)
	}
}

func describe(arrivals []testenv.Arrival) (text string) {
	for _, a := range arrivals {
		text += fmt.Sprintf("%s %s?%s %s\n", a.Method, a.Path, a.Query, a.Body)
	}
	return text
}
