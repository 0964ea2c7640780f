package commit

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestAnImpatientClientWritesOnceByItsRetry(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), "commits: {hold: 100ms}\n")
	watched := strings.Replace(payForm, "{write}", "{write}/stay", 1) + `<script>seen = 0; for (const type of ['mousedown', 'mouseup', 'click']) addEventListener(type, () => seen++)</script>`
	for name, act := range map[string]step{"mouse": click, "script": script(`go.click()`)} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(watched))
			for range 3 {
				v.wantRefusal(v.start(act), "unanswered")
			}
			v.operator.Approve(v.question(press).ID)
			v.settle()
			v.wantNothingYet()
			if seen := v.eval("seen"); seen != 0.0 {
				t.Errorf("the page saw %v events of presses that were reported as failed", seen)
			}
			v.do(act)
			v.awaitWrites(1)
			v.wantRefusal(v.start(act), "unanswered") // The approval is spent.
			v.operator.Decline(v.question(press).ID)
			v.wantRefusal(v.start(act), "declined")
			v.want(1, press, press)
		})
	}
	t.Run("a held write leaves on approval, and the retry of its press sends no other", func(t *testing.T) {
		v := d.open(t, body(payByScript))
		for range 2 {
			v.wantRefusal(v.start(click), "unanswered")
		}
		v.eval("amount.value") // It has been told, and may read on.
		v.operator.Approve(v.question(request).ID)
		v.awaitWrites(1)
		testenv.Eventually(t, "the retry to succeed", func() bool { return click(v.agent) == nil })
		v.want(1, request)
	})
	t.Run("a retry with another value", func(t *testing.T) {
		v := d.open(t, body(payForm))
		v.wantRefusal(v.start(click), "unanswered")
		v.operator.Approve(v.question(press).ID)
		v.eval(`amount.value = 2400`)
		v.wantRefusal(v.start(click), "unanswered")
		v.question(press)
		v.want(0, press, press)
	})
}

func TestHeldWrites(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	send := func(body string) step {
		return script(`void (window.sent = fetch('{write}', {method: 'POST', body: '` + body + `'}).then(r => r.status))`)
	}
	t.Run("twin requests join", func(t *testing.T) {
		v := d.open(t, page{})
		v.do(script(`for (const _ of "123") void fetch('{write}', {method: 'POST', body: 'a=1'})`))
		q := v.question(request)
		v.look("settled")
		v.operator.Approve(q.ID)
		v.want(1, request)
	})
	t.Run("a click repeated during the hold joins", func(t *testing.T) {
		v := d.open(t, body(payByScript))
		first := v.start(click)
		q := v.question(request)
		again, err := v.send(clickAt(onControl)...)
		if err != nil {
			t.Fatal(err)
		}
		v.look("settled")
		v.operator.Approve(q.ID)
		v.wantSuccess(first)
		if err := v.replies(again); err != nil {
			t.Error(err)
		}
		v.want(1, request)
	})
	t.Run("a request that its page gives up is not sent, and the approval covers its retry", func(t *testing.T) {
		v := d.open(t, body(`<button id=go onclick="window.sending = new AbortController;
			window.sent = fetch('{write}', {method: 'POST', body: 'a=1', signal: sending.signal}).catch(() => {})">Pay</button>`))
		done := v.start(click)
		q := v.question(request)
		v.look(`sending.abort(), sent.then(() => settled)`)
		if said := v.operator.Approve(q.ID); !strings.Contains(said, "never sent") {
			t.Errorf("the person was told: %s", said)
		}
		if err := <-done; err == nil || !strings.Contains(err.Error(), "Do exactly the same again") {
			t.Errorf("the agent was told: %v", err)
		}
		v.wantNothingYet()
		v.do(click)
		v.want(1, request)
	})
	for name, timeout := range map[string]string{
		"AbortSignal.timeout": `AbortSignal.timeout(1000)`,
		"setTimeout":          `(c => (setTimeout(() => c.abort(), 1000), c.signal))(new AbortController)`,
	} {
		t.Run("a page's "+name+" waits too", func(t *testing.T) {
			v := d.open(t, body(`<script>pause = setTimeout.bind(window)</script>
				<button id=go onclick="window.signal = `+timeout+`; window.sent = fetch('{write}', {method: 'POST', signal}).then(r => r.status)">Pay</button>`))
			done := v.start(click)
			q := v.question(request)
			v.look(`new Promise(r => pause(r, 1500))`)
			v.operator.Approve(q.ID)
			v.wantSuccess(done)
			if status := v.eval("sent"); status != 200.0 {
				t.Errorf("the page got %v", status)
			}
			v.eval(`signal.aborted || new Promise(r => signal.onabort = r)`)
			v.want(1, request)
		})
	}
	t.Run("a press is withdrawn when its page goes", func(t *testing.T) {
		v := d.open(t, body(payForm))
		done := v.start(click)
		q := v.question(press)
		v.load()
		_, _ = v.operator.Try("approve", q.ID) // It is withdrawn or voided, whichever comes first.
		if err := <-done; err == nil {
			t.Error("the agent was told that its click went through")
		}
		v.want(0, press)
	})
	t.Run("reads flow meanwhile", func(t *testing.T) {
		v := d.open(t, page{})
		v.do(send("a=1"))
		q := v.question(request)
		v.look(`get('{read}')`)
		v.awaitRead()
		v.wantNothingYet()
		v.operator.Approve(q.ID)
		if status := v.eval("sent"); status != 200.0 {
			t.Errorf("the page got status %v", status)
		}
		v.want(1, request)
	})
	for answer, c := range map[string]struct {
		status float64
		writes int
	}{"approve": {200, 2}, "decline": {403, 0}} {
		t.Run(answer+" --endpoint", func(t *testing.T) {
			v := d.open(t, page{})
			v.do(send("a=1"))
			q := v.question(request)
			if _, err := v.operator.Try(answer, q.ID, "--endpoint"); err != nil {
				t.Fatal(err)
			}
			v.settle()
			v.do(send("a=2"))
			if status := v.eval("sent"); status != c.status {
				t.Errorf("the next request got status %v, want %v", status, c.status)
			}
			for _, other := range []string{`'{write}/other', {method: 'POST'}`, `'{write}', {method: 'DELETE'}`} {
				v.do(script(`void fetch(` + other + `)`))
				v.operator.Decline(v.question(request).ID)
				v.settle()
			}
			if sent := describe(v.want(c.writes, request, request, request)); strings.Contains(sent, "other") || strings.Contains(sent, "DELETE") {
				t.Errorf("the answer reached beyond its endpoint: %s", sent)
			}
		})
	}
}
