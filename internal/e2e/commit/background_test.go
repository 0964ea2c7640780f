package commit

import (
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const details = `<button id=go>Details</button>`

func TestOnlyReportsAndPingsAreRefusedUnasked(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.Chromium(t), nobody)
	csp := map[string]string{"Content-Security-Policy": "img-src data: https://app.test/read; report-uri {write}"}
	for name, c := range map[string]struct {
		page page
		act  step
	}{
		"a report on load":    {page{body: `<img src=/logo>`, header: csp}, steps()},
		"a report on a click": {page{body: details + `<script>go.onclick = () => { new Image().src = '/logo' }</script>`, header: csp}, click},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, c.page)
			v.do(c.act)
			v.record.await(t, "request", "/write/"+v.id, `"reason":"background_write"`)
			v.want(0)
		})
	}
}

func TestThePagesOwnWritesAskAndKeepNoAgentWaiting(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	for name, c := range map[string]struct {
		body string
		act  step
	}{
		"a write on load":               {`<script>post()</script>`, steps()},
		"a beacon on load":              {`<script>navigator.sendBeacon('{write}', 'seen')</script>`, steps()},
		"a beacon on a click":           {details + `<script>go.onclick = () => navigator.sendBeacon('{write}', 'clicked')</script>`, click},
		"a timer while the agent reads": {`<script>setTimeout(post, 300)</script>`, script(`document.querySelector('body').innerText`)},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			v.do(c.act)
			q := v.question(request)
			if v.settle(); !q.Background {
				t.Errorf("it is taken for the agent's: %s", q.Raw)
			}
			v.wantNothingYet()
			v.operator.Approve(q.ID)
			v.want(1, request)
		})
	}
	t.Run("a heartbeat asks once", func(t *testing.T) {
		v := d.open(t, body(details+`<script>beats = 0; timer = setInterval(() => { beats++; post(JSON.stringify({type: 'beat', at: Date.now()})) }, 50)</script>`))
		q := v.question(request)
		enough := v.eval("beats").(float64) + 5
		testenv.Eventually(t, "more beats", func() bool {
			v.do(click)
			return v.eval("beats").(float64) >= enough
		})
		v.wantNothingYet()
		v.operator.Approve(q.ID, "--endpoint")
		v.awaitWrites(len(q.Held) + 3)
		v.eval("clearInterval(timer)")
		if asked := v.asked(t); len(asked) != 1 {
			t.Errorf("%d questions", len(asked))
		}
	})
}

func TestAFloodCrowdsOutNeitherTheAgentsQuestionNorReads(t *testing.T) {
	t.Parallel()
	burst := "10"
	if testenv.Full() { // Under the race detector the gate would fall behind, and the agent's write stay in the browser's own queue.
		burst = "1"
	}
	for name, flood := range map[string]string{
		"requests": `setInterval(() => { for (let i = 0; i < ` + burst + `; i++) post(JSON.stringify({n: n++}), '{write}/flood/' + n) }, 10)`,
		"messages": `socket = new WebSocket('{write}/flood'); socket.onopen = () => setInterval(() => { for (let i = 0; i < 10; i++) socket.send('{"n":' + n++ + '}') }, 10)`,
	} {
		t.Run(name, func(t *testing.T) {
			d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
			var origin socketOrigin
			v := d.open(t, page{body: `<button id=go onclick="post('amount=240', '{write}/pay/stay')">Pay</button><script>n = 0; ` + flood + `</script>`, write: origin.serve})
			testenv.Eventually(t, "more writes than a connection has streams", func() bool { return v.eval("n").(float64) > 500 })
			done := v.start(click)
			q := v.operator.Await(func(q operator.Question) bool { return !q.Background })
			if open := v.operator.Questions(); len(q.Held) != 1 || !strings.Contains(q.Summary, "/pay") || open[0].ID != q.ID || len(open) > 2 {
				t.Errorf("the agent's question is %s, of %d", q.Summary, len(open))
			}
			if status := v.look("get('{read}')"); status != 200.0 {
				t.Errorf("a read got %v", status)
			}
			v.operator.Approve(q.ID)
			v.wantSuccess(done)
			testenv.Eventually(t, "the approved write", func() bool { return slices.ContainsFunc(v.writes(), testenv.IsWrite) })
			if posts := slices.DeleteFunc(v.writes(), func(a testenv.Arrival) bool { return !testenv.IsWrite(a) }); len(posts) != 1 || len(origin.all()) > 0 {
				t.Errorf("arrived: %.300s %.10q", describe(posts), origin.all())
			}
		})
	}
}

func TestTypedTextThatIsLostBehindASocketsBacklogIsRecorded(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	var origin socketOrigin
	v := d.open(t, page{write: origin.serve, body: `<input id=note autofocus oninput="socket.send(note.value)"><script>
		socket = new WebSocket('{write}/live'); socket.onopen = () => { for (let n = 0; n < 40; n++) socket.send('{"type":"beat"}') }</script>`})
	v.operator.Await(func(q operator.Question) bool { return q.Background })
	v.eval("note.focus()")
	d.tab.Must(t, "Input.insertText", cdptest.Params{"text": "Two teas"})
	d.serve.Stop(t)
	d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Verdict == "refused" && strings.Contains(l.Raw, `"typed":true`) })
}
