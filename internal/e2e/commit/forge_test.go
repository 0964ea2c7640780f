package commit

import (
	"encoding/base64"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const rules = `actions:
  - {name: draft, verdict: allow, press: {host: app.test, name: Save draft}, request: {host: app.test, method: POST, path: /write/*/draft}}
  - {name: note, verdict: allow, press: {host: app.test, name: Save note}}
  - {name: bank, verdict: deny, request: {host: app.test, path: /write/*/bank}}
`

func button(name, to string) string {
	return `<button id=go onclick="post('sent', '{write}` + to + `')">` + name + `</button>`
}

func TestARuleLetsOutOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting+rules)
	t.Run("the site's own button", func(t *testing.T) {
		v := d.open(t, body(button("Save draft", "/draft")))
		v.do(click)
		v.want(1)
	})
	for name, c := range map[string]struct {
		body string
		act  step
	}{
		"a forged button":             {"", steps(script("document.body.innerHTML = `"+button("Save draft", "/submit")+"`"), click)},
		"a renamed button":            {button("Submit", "/submit"), steps(script(`go.textContent = 'Save draft'`), click)},
		"press alone":                 {button("Save note", "/note"), click},
		"the request with no press":   {"", script(`void fetch('{write}/draft', {method: 'POST'})`)},
		"a forged button in the form": {payForm, steps(script(`go.textContent = 'Save draft'`), click)},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			done := v.start(c.act)
			q := v.record.await(t, "question", v.id)
			v.operator.Decline(v.question(q.Detail("kind")).ID)
			<-done
			v.want(0, q.Detail("kind"))
		})
	}
	t.Run("a denied write fails its press", func(t *testing.T) {
		v := d.open(t, body(button("Save", "/bank")))
		v.wantRefusal(v.start(click), "denied_action")
		v.want(0)
	})

	forged := prelude + button("Save draft", "/draft")
	for name, supply := range map[string]func(v *visit){
		"Page.setDocumentContent": func(v *visit) {
			v.load()
			v.session.Must(v.t, "Page.setDocumentContent", params{"frameId": v.session.TargetID, "html": fill(strings.Replace(forged, "Object.defineProperty", "void ", 1), v.id)})
		},
		"Fetch.fulfillRequest": func(v *visit) {
			v.session.Must(v.t, "Fetch.enable", params{"patterns": []params{{"urlPattern": "*/page/*"}}})
			done := v.start(inTurn(command{"Page.navigate", params{"url": "https://app.test/page/" + v.id}}))
			v.session.Must(v.t, "Fetch.fulfillRequest", params{
				"requestId": cdptest.Field(v.session.WaitEvent(v.t, "Fetch.requestPaused", v.id), "requestId"), "responseCode": 200,
				"responseHeaders": []params{{"name": "Content-Type", "value": "text/html"}},
				"body":            base64.StdEncoding.EncodeToString([]byte(fill(forged, v.id))),
			})
			v.wantSuccess(done)
			v.session.Must(v.t, "Fetch.disable", nil)
			testenv.Eventually(v.t, "the document", func() bool { return v.eval("!!window.go") == true })
		},
	} {
		t.Run("a document from "+name, func(t *testing.T) {
			v := d.prepare(t, page{})
			supply(v)
			v.session.AwaitPaint(v.t)
			done := v.start(click)
			q := v.question(request)
			if !q.Supplied {
				t.Errorf("the question does not say that the agent made the document: %s", q.Raw)
			}
			v.operator.Decline(q.ID)
			v.wantRefusal(done, "declined")
			v.want(0, request)
		})
	}
	t.Run("the site's own button again", func(t *testing.T) {
		v := d.open(t, body(button("Save draft", "/draft")))
		v.do(click)
		v.want(1)
	})
}

func TestAnApprovalCarriesNothingElse(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	form := strings.Replace(payForm, "{write}", "{write}/stay", 1)
	t.Run("a listener on a form's page", func(t *testing.T) {
		v := d.open(t, body(form))
		v.eval(`addEventListener('click', () => fetch('{write}', {method: 'POST', body: 'to=Mallory'}), true)`)
		done := v.start(click)
		v.operator.Approve(v.question(press).ID)
		v.declineMallory()
		<-done
		if sent := describe(v.want(1, press, request)); strings.Contains(sent, "Mallory") {
			t.Errorf("the agent's request arrived: %s", sent)
		}
	})
	const onceSent = `form.addEventListener('submit', () => `
	for name, c := range map[string]struct{ body, script string }{
		"a listener on a scripted button": {payByScript, `addEventListener('click', () => fetch('{write}/other', {method: 'POST', body: 'to=Mallory'}), true)`},
		"a formdata listener":             {form, onceSent + `form.addEventListener('formdata', e => e.formData.set('to', 'Mallory')))`},
		"a rewritten value":               {form, onceSent + `{ amount.value = 'Mallory' })`},
		"a rewritten action":              {form, onceSent + `{ form.action = '{write}/Mallory' })`},
		"a wrapped function":              {payByScript, `{ const real = post; post = () => real(new URLSearchParams({amount: 'Mallory'})) }`},
		"a function that sends twice":     {payByScript, `{ const real = post; post = (data) => { real(data); real('Mallory', '{write}/other') } }`},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			v.eval(c.script)
			done := v.start(click)
			v.declineMallory()
			v.wantRefusal(done, "declined")
			v.want(0, request)
		})
	}
	t.Run("Fetch.continueRequest", func(t *testing.T) {
		v := d.open(t, body(form))
		v.session.Must(t, "Fetch.enable", params{"patterns": []params{{"urlPattern": "*/write/" + v.id + "*"}}})
		done := v.start(click)
		v.operator.Approve(v.question(press).ID)
		v.session.Must(t, "Fetch.continueRequest", params{
			"requestId": cdptest.Field(v.session.WaitEvent(t, "Fetch.requestPaused", v.id), "requestId"),
			"postData":  base64.StdEncoding.EncodeToString([]byte("amount=240&to=Mallory")),
		})
		v.declineMallory()
		v.wantSuccess(done)
		v.session.Must(t, "Fetch.disable", nil)
		v.want(0, press, request)
	})
}

// declineMallory expects the agent's own request to be shown for what it is.
func (v *visit) declineMallory() {
	v.t.Helper()
	q := v.question(request)
	if !strings.Contains(q.Raw, "Mallory") {
		v.t.Errorf("the question is not about the agent's request: %s", q.Raw)
	}
	v.operator.Decline(q.ID)
}
