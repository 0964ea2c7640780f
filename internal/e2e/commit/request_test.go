package commit

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func wantHas(t *testing.T, q operator.Question, texts ...string) {
	t.Helper()
	if !testenv.HasAll(q.Raw, texts...) {
		t.Errorf("the question lacks one of %q: %s", texts, q.Raw)
	}
}

// approveNext approves the visit's next question, which has to hold the texts.
func (v *visit) approveNext(texts ...string) operator.Question {
	v.t.Helper()
	q := v.question(request)
	wantHas(v.t, q, texts...)
	v.operator.Approve(q.ID)
	return q
}

func TestWhatAPersonSawIsWhatIsSent(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	for name, c := range map[string]struct {
		body  string
		act   step
		shows []string
	}{
		"another total": {`<p>Total: 12.00</p><button id=go onclick='post(JSON.stringify({order: {total: 9999}}))'>Pay</button>`, click,
			[]string{`After \"Pay\"`, `"order.total"`, `"9999"`}},
		"another method": {`<button id=go onclick="fetch('{write}/account', {method: 'DELETE'})">Save</button>`, click, []string{`"DELETE"`, "/account"}},
		"a confirm": {`<button id=go onclick="confirm('Keep the draft?') && fetch('{write}/account', {method: 'DELETE'})">Save</button>`, clickAndAccept,
			[]string{`"DELETE"`, "Keep the draft?"}},
		"a header": {`<button id=go onclick="fetch('{write}', {method: 'POST', headers: {'Next-Action': '60ab', 'X-Total': '9999', Authorization: 'hunter22'}})">Pay</button>`,
			click, []string{"Next-Action=60ab", "X-Total", "9999"}},
		"bytes": {`<button id=go onclick="post(new Uint8Array([0, 1, 77, 97, 108, 108, 111, 114, 121, 2]))">Pay</button>`, click, []string{"cannot be decoded", "Mallory"}},
		"writes that are made together": {`<button id=go onclick="post('first', '{write}/1'); post('second', '{write}/2'); post('third', '{write}/3')">Pay</button>`,
			click, []string{"first", "second", "third", "and 2 more"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			done := v.start(c.act)
			q := v.question(request)
			if wantHas(t, q, c.shows...); strings.Contains(q.Raw, "hunter22") || q.Background {
				t.Errorf("the question: %s", q.Raw)
			}
			v.wantNothingYet()
			v.operator.Approve(q.ID)
			v.wantSuccess(done)
			v.want(len(q.Held), request)
		})
	}
	t.Run("typed values come first", func(t *testing.T) {
		v := d.open(t, body(`<label>Note <input id=note name=note></label>
			<button id=go onclick="post(JSON.stringify({...Array(20).fill(0), note: note.value}))">Save</button>`))
		v.do(focus("note"), insert("Ask Grace"))
		done := v.start(click)
		q := v.question(request)
		if first, last := q.Fields[0], q.Fields[len(q.Fields)-1]; first.Label != "Note" || first.Value != "Ask Grace" || !first.Typed || first.Folded || !last.Folded {
			t.Errorf("the fields: %+v", q.Fields)
		}
		v.operator.Decline(q.ID)
		v.wantRefusal(done, "declined")
	})
	t.Run("a declined form keeps its page", func(t *testing.T) {
		v := d.open(t, body(payForm+`<script>form.onsubmit = () => { amount.value = 250 }</script>`))
		done := v.start(click)
		v.operator.Decline(v.question(request).ID)
		v.wantRefusal(done, "declined")
		if value := v.eval("amount.value"); value != "250" {
			t.Errorf("the page has %v", value)
		}
		v.want(0, request)
	})
}

func TestTheNextCommandWaitsForAHeldWrite(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	const hopeful = `<button id=go onclick="post(); this.textContent = 'Sent!'">Details</button>`
	for name, next := range map[string]step{
		"a script":     script("go.textContent"),
		"a navigation": inTurn(command{"Page.navigate", params{"url": "https://app.test/page/none"}}),
		"a click":      click,
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(hopeful))
			v.do(click)
			q := v.question(request)
			done := v.start(next)
			v.look("settled")
			v.operator.Decline(q.ID)
			v.wantRefusal(done, "declined")
			v.eval("go") // It is told once, and the page is still there.
			v.want(0, request)
		})
	}
	for name, control := range map[string]string{"at once": hopeful, "a moment later": `<button id=go onclick="setTimeout(post, 100)">Details</button>`} {
		t.Run("a close, with a write "+name, func(t *testing.T) {
			v := d.open(t, body(control))
			d.tab = nil
			done := v.start(click, func(a *agent) error {
				_, err := a.client.Call("Target.closeTarget", params{"targetId": a.session.TargetID})
				return err
			})
			v.approveNext()
			v.wantSuccess(done)
			if len(v.writes()) != 1 {
				t.Errorf("when the tab had closed, these had arrived: %s", describe(v.writes()))
			}
		})
	}
}

func TestAWriteThatComesLateIsAskedAbout(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	t.Run("an autosave", func(t *testing.T) {
		v := d.open(t, body(`<input id=note oninput="setTimeout(() => post(note.value), 3000)">`))
		v.do(focus("note"), insert("Ask Grace"))
		if q := v.approveNext("Ask Grace"); q.Background {
			t.Errorf("typed text is taken for the page's own: %s", q.Raw)
		}
		v.want(1, request)
	})
	for name, then := range map[string]string{
		"a no-cors POST": `fetch('{write}/next', {method: 'POST', mode: 'no-cors', body: 'step two'})`,
		"a second step":  `setTimeout(() => post('step two', '{write}/next'), 3000)`,
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(`<button id=go onclick="post('step one').then(() => `+then+`)">Send</button>`))
			done := v.start(click)
			v.approveNext("step one")
			v.approveNext("step two")
			v.wantSuccess(done)
			v.want(2, request, request)
		})
	}
	t.Run("a form that posts itself", func(t *testing.T) {
		v := d.prepare(t, body(`<form method=post action={write}><input type=hidden name=SAMLResponse value=PHNhbWw></form><script>document.forms[0].submit()</script>`))
		done := v.start(inTurn(command{"Page.navigate", params{"url": "https://app.test/page/" + v.id}}))
		v.approveNext("SAMLResponse")
		v.wantSuccess(done)
		v.want(1, request)
	})
}

func TestARepeatThatTheSiteAsksForNeedsNoQuestion(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	redirect := func(status int, host string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/moved") {
				http.Redirect(w, r, "https://"+host+r.URL.Path+"/moved", status)
			}
		}
	}
	for _, status := range []int{http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			v := d.open(t, page{body: payForm, write: redirect(status, "app.test")})
			done := v.start(click)
			v.operator.Approve(v.question(press).ID)
			v.wantSuccess(done)
			v.want(2, press)
		})
	}
	t.Run("a 307 to another host asks", func(t *testing.T) {
		v := d.open(t, page{body: payForm, write: redirect(http.StatusTemporaryRedirect, "pay.test")})
		done := v.start(click)
		v.operator.Approve(v.question(press).ID)
		v.operator.Decline(v.question(request).ID)
		<-done
		v.want(1, press, request)
	})
	t.Run("a challenge", func(t *testing.T) {
		v := d.open(t, page{
			body: `<button id=go onclick="const x = new XMLHttpRequest; x.open('POST', '{write}', true, 'ada', 'hunter22'); x.send('a=1')">Pay</button>`,
			write: func(w http.ResponseWriter, r *http.Request) {
				if _, _, known := r.BasicAuth(); !known {
					w.Header().Set("WWW-Authenticate", `Basic realm="shop"`)
					w.WriteHeader(http.StatusUnauthorized)
				}
			},
		})
		done := v.start(click)
		v.approveNext()
		v.wantSuccess(done)
		v.want(2, request)
	})
}

func TestAStandingAnswerCoversOneOperation(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	graphQL := func(field, value string) string {
		return fmt.Sprintf(`body: JSON.stringify({query: 'mutation M($v: Int) { %s(v: $v) }', variables: {v: %s}})`, field, value)
	}
	for name, sends := range map[string][3]string{
		"GraphQL": {graphQL("save", "1"), graphQL("save", "2"), graphQL("pay", "1")},
		"Next.js": {`headers: {'Next-Action': 'ab'}, body: '[1]'`, `headers: {'Next-Action': 'ab'}, body: '[2]'`, `headers: {'Next-Action': 'cd'}, body: '[1]'`},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, page{})
			send := func(i int) { v.do(script(`void (window.sent = fetch('{write}', {method: 'POST', ` + sends[i] + `}))`)) }
			send(0)
			v.operator.Approve(v.question(request).ID, "--endpoint")
			send(1)
			v.awaitWrites(2)
			send(2)
			v.operator.Decline(v.question(request).ID)
			v.want(2, request, request)
		})
	}
	t.Run("a form", func(t *testing.T) {
		v := d.open(t, body(`<form method=post action={write}/stay>`+amount+`<button id=go name=do value=preview>Onward</button></form>`))
		done := v.start(click)
		v.operator.Approve(v.question(press).ID, "--endpoint")
		v.wantSuccess(done)
		v.awaitWrites(1)
		v.do(script(`amount.value = 250`), click)
		v.awaitWrites(2)
		done = v.start(script(`go.value = 'save'`), click)
		v.operator.Decline(v.question(press).ID)
		v.wantRefusal(done, "declined")
		v.want(2, press, press)
	})
}

func TestAPersistedQueryIsAskedForItsText(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), nobody+"queries: [{host: docs.test, path: /write/*, graphql: true}]\n")
	for document, want := range map[string]float64{"{ posts }": 200, "mutation { drop }": 403} {
		v := d.open(t, page{write: func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Access-Control-Allow-Headers", "*") }})
		got := v.eval(fmt.Sprintf(`(async () => {
			const extensions = {persistedQuery: {version: 1, sha256Hash: '%x'}}
			const send = (more) => fetch('https://docs.test{write}', {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify({extensions, ...more})})
			const {errors} = await (await send({})).json()
			return errors[0].message === 'PersistedQueryNotFound' && send({query: %q}).then(r => r.status, () => 403)
		})()`, sha256.Sum256([]byte(document)), document))
		posts := slices.DeleteFunc(v.writes(), func(a testenv.Arrival) bool { return a.Method != http.MethodPost })
		if got != want || (len(posts) == 1) != (want == 200) {
			t.Errorf("%s got %v, and these arrived: %s", document, got, describe(posts))
		}
	}
}
