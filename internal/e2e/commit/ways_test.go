package commit

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

const (
	press   = "press"
	request = "request"
	signIn  = "sign_in"
)

// A way is one way of committing.
type way struct {
	name    string
	page    page
	prepare step   // asks nothing
	commit  step   // a click if nil
	kind    string // a press if empty
	late    bool   // nothing says that it commits, so a refusal meets the agent's next command
	frame   string // the frame that lies under at
	at      point
	sends   string // a part of what arrives
}

const (
	amount    = `<label>Amount <input id=amount name=amount value=240></label>`
	payButton = `<button id=go>Pay</button>`
	payForm   = `<form id=form method=post action={write}>` + amount + payButton + `</form>`
	// A GET looks like a read to the network gate, so only the page's gate can hold these.
	payByGet    = `<form id=form action={write}>` + amount + payButton + `</form>`
	deleteByGet = `<button id=go onclick=get()>Delete</button>`
	payByScript = amount + `<button id=go onclick="post(new URLSearchParams({amount: amount.value}))">Pay</button>`
	uploadForm  = `<form method=post enctype=multipart/form-data action={write}>` + amount +
		`<label>Receipt <input id=file type=file name=receipt></label><button id=go>Submit</button></form>`
	actingSelect = `<label>Approver <select id=go onchange="this.form.submit()" name=approver><option>Ada<option>Grace</select></label>`
)

func body(html string) page { return page{body: html} }

func shadow(mode, inside, light string) page {
	return body(fmt.Sprintf(`<x-box id=host class=go>%s</x-box><script>
		host.attachShadow({mode: %q}).innerHTML = '<style>button { width: 200px; height: 50px }</style>' + %q</script>`, light, mode, inside))
}

func framed(name, frame string, at point) way {
	return way{name: name, page: page{body: frame, inner: payByGet}, frame: "{inner}", at: at}
}

func allWays() []way {
	ways := []way{
		{name: "mouse, pipelined", page: body(payForm), sends: "amount=240"},
		{name: "mouse, in turn", page: body(payByGet), commit: slowClick, sends: "amount=240"},
		{name: "double click on a form", page: body(payForm), commit: doubleClick},
		{name: "double click on a scripted button", kind: request, page: body(payByScript), commit: doubleClick},
		{name: "a button that acts on mousedown", kind: request, page: body(`<button id=go onmousedown=get()>Delete</button>`)},
		{name: "Enter in a field with no button", page: body(`<form method=post action={write}>` + amount + `</form>`), prepare: focus("amount"), commit: enter.withText()},
		{name: "touch", page: body(payByGet), commit: touch},
		{name: "tap gesture", page: body(payByGet), commit: tap},
		{name: "access key", kind: request, page: body(`<button id=go accesskey=d onclick=get()>Delete</button>`), commit: inTurn(
			key{"d", "KeyD", "d", 68}.event("keyDown", params{"modifiers": 1, "text": "d", "unmodifiedText": "d"}))},
		{name: "label", page: body(`<label id=go for=pay>Here</label><form action={write}>` + amount + `<button id=pay>Pay</button></form>`)},
		{name: "form attribute", page: body(`<form id=claim method=post action={write}>` + amount + `</form><button id=go form=claim>Onward</button>`)},
		{name: "formaction", page: body(`<form action={read}>` + amount + `<button id=go formmethod=post formaction={write}>Onward</button></form>`)},
		{name: "image input", page: body(`<form method=post action={write}>` + amount +
			`<input id=go type=image alt=Pay src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"></form>`), sends: "x="},
		{name: "a link that is an order", page: body(`<a id=go href={write}>Remove member</a>`)},
		{name: "a div with a button's role", kind: request, page: body(`<div id=go role=button onclick=get()><b>Confirm booking</b></div>`)},
		{name: "switch", kind: request, page: body(`<button id=go role=switch aria-checked=false
			onclick="this.ariaChecked = true; post(JSON.stringify({automatic_renewal: true}))">Automatic renewal</button>`)},
		{name: "acting checkbox", kind: request, page: body(`<form method=post action={write}><input id=go type=checkbox name=public aria-label=Public onchange="this.form.submit()"></form>`), sends: "public=on"},
		{name: "acting checkbox, cleared by script", kind: request, commit: script(`go.click()`), sends: `"public":false`, page: body(
			`<input id=go type=checkbox checked name=public aria-label=Public onchange="post(JSON.stringify({public: this.checked}))">`)},
		{name: "acting checkbox, by a change event", kind: request, commit: script(`go.checked = true; go.dispatchEvent(new Event('change'))`), sends: `"public":true`, page: body(
			`<input id=go type=checkbox name=public aria-label=Public onchange="post(JSON.stringify({public: this.checked}))">`)},
		{name: "acting radio button", kind: request, sends: "plan=gold", page: body(`<form method=post action={write} onchange="this.submit()">
			<input id=go type=radio name=plan value=gold aria-label=Gold><input type=radio name=plan value=free aria-label=Free checked></form>`)},
		{name: "acting select, by key", kind: request, page: body(`<form method=post action={write}>` + actingSelect + `</form>`), prepare: focus("go"), commit: down.withText(), sends: "Grace"},
		{name: "acting select, by script", kind: request, page: body(`<form method=post action={write}>` + actingSelect + `</form>`),
			commit: script(`go.value = 'Grace'; go.dispatchEvent(new Event('change', {bubbles: true}))`), sends: "Grace"},
		{name: "sign-in", page: body(signInForm), kind: signIn, sends: password},
		{name: "confirm alone", page: body(`<button id=go onclick="confirm('Empty the bin?') && post()">Bin</button>`), commit: clickAndAccept, kind: request, late: true},
		{name: "confirm after a press", kind: request, page: body(`<button id=go onclick="confirm('Really?') && post()">Delete</button>`), commit: clickAndAccept},
		{name: "confirm in a form", kind: request, page: body(`<form method=post action={write} onsubmit="return confirm('Really?')">` + amount + payButton + `</form>`), commit: clickAndAccept},

		framed("same-origin frame", `<iframe src={inner} style="left: 50px; top: 80px"></iframe>`, point{250, 205}),
		framed("cross-origin frame", `<iframe src=https://pay.test{inner} style="left: 50px; top: 80px; border: 30px solid"></iframe>`, point{280, 235}),
		framed("scaled frame", `<iframe src=https://pay.test{inner} style="transform: scale(.5); transform-origin: 0 0"></iframe>`, point{100, 62}),
		{name: "scrolled frame", frame: "{inner}", at: point{200, 225}, page: page{
			body: `<iframe src=https://pay.test{inner} style="top: 1000px"></iframe><div style="height: 3000px"></div><script>scrollTo(0, 900)</script>`,
			// A frame in another process cannot scroll until it has been given its size.
			inner: payByGet + `<style>#go { position: absolute; top: 800px }</style><div style="height: 3000px"></div>
				<script>(function scroll() { scrollTo(0, 700); if (scrollY < 700) requestAnimationFrame(scroll) })()</script>`}},
		{name: "nested frames", frame: "{third}", at: point{260, 205}, page: page{
			body:  `<iframe src=https://pay.test{inner} style="left: 30px; top: 40px"></iframe>`,
			inner: `<iframe src=https://app.test{third} style="left: 30px; top: 40px"></iframe>`, third: payByGet}},
		{name: "POST from a cross-origin frame", frame: "{inner}", at: onControl, page: page{body: `<iframe src=https://pay.test{inner}></iframe>`, inner: payForm}},
		{name: "Enter in a cross-origin frame", frame: "{inner}", at: onControl, prepare: steps(click, awaitFocusInFrame), commit: enter.withText(), page: page{
			body: `<iframe src=https://pay.test{inner}></iframe>`, inner: `<form action={write}><input id=go name=amount value=240><button>Pay</button></form>`}},
		{name: "open shadow root", kind: request, page: shadow("open", deleteByGet, "")},
		{name: "closed shadow root", kind: request, page: shadow("closed", deleteByGet, "")},
		{name: "slotted text, open root", kind: request, page: shadow("open", `<button onclick=get()><slot></slot></button>`, "Delete")},
		{name: "slotted text, closed root", kind: request, page: shadow("closed", `<button onclick=get()><slot></slot></button>`, "Delete")},
		{name: "slotted element, closed root", kind: request, page: shadow("closed", `<button onclick=get()><slot></slot></button>`, "<b>Delete</b>")},
		{name: "form in a closed root", page: shadow("closed", `<form method=post action={write}><button>Pay</button>`+amount+`</form>`, "")},

		{name: "el.click() on a form", page: body(payForm), commit: script(`go.click()`)},
		{name: "el.click() with a GET", kind: request, page: body(deleteByGet), commit: script(`go.click()`)},
		{name: "el.click() on a link", page: body(`<a id=go href={write}>Remove member</a>`), commit: script(`go.click()`)},
		{name: "dispatchEvent", page: body(payByGet), commit: script(`go.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}))`)},
		{name: "dispatchEvent that cannot be cancelled", page: body(payByGet), commit: script(`go.dispatchEvent(new MouseEvent('click'))`)},
		{name: "dispatchEvent that cannot be cancelled, on a link", page: body(`<a id=go href={write}>Remove member</a>`), commit: script(`go.dispatchEvent(new MouseEvent('click'))`)},
		{name: "requestSubmit", page: body(payByGet), commit: script(`form.requestSubmit()`)},
		{name: "form.submit() by POST", late: true, page: body(payForm), commit: script(`form.submit()`), kind: request},
		{name: "form.submit() by GET", page: body(payByGet), commit: script(`form.submit()`)},
		{name: "click by handle in a closed root", kind: request, page: shadow("closed", deleteByGet, ""), commit: clickByHandle},
		{name: "click by handle in a closed root, from the client's world", kind: request, page: shadow("closed", deleteByGet, ""), commit: clickByHandleInOwnWorld},
		{name: "fetch", late: true, commit: script(`void fetch('{write}', {method: 'DELETE'})`), kind: request},
		{name: "XMLHttpRequest", late: true, commit: script(`{ const x = new XMLHttpRequest; x.open('PUT', '{write}'); x.send('a=1') }`), kind: request},
		{name: "JSON", late: true, commit: script(`void fetch('{write}', {method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{"amount":240}'})`),
			kind: request, sends: `{"amount":240}`},
		{name: "a harmless-looking button", late: true, page: body(`<button id=go onclick=post()>Details</button>`), kind: request},
		{name: "a cookie banner that writes", late: true, page: body(cookieBanner("post()")), kind: request},
		{name: "a form that a script takes over", kind: request, sends: `"total":240`, page: body(payForm +
			`<script>document.addEventListener('submit', e => { e.preventDefault(); post('{"total":240}', '{write}/api') })</script>`)},
		{name: "a link that a script takes over", kind: request, page: body(`<a id=go href={read} onclick="post(); return false">Remove member</a>`)},
		{name: "a link with a token", kind: request, late: true, page: body(`<a id=go href="{write}?_wpnonce=1">Корзина</a>`)},
		{name: "multipart with a file", page: body(uploadForm), prepare: attachReceipt, sends: receipt},
	}
	for style, stroke := range map[string]func(key) step{"Playwright": key.withText, "Selenium": key.raw, "browser-use": key.withChar} {
		ways = append(ways,
			way{name: "Enter in a field, as " + style, page: body(payByGet), prepare: focus("amount"), commit: stroke(enter)},
			way{name: "Enter on a button, as " + style, kind: request, page: body(deleteByGet), prepare: focus("go"), commit: stroke(enter)},
			way{name: "Space on a button, as " + style, kind: request, page: body(deleteByGet), prepare: focus("go"), commit: stroke(space)})
	}
	for _, name := range []string{"Löschen", "Enviar", "Удалить", "購入する", "提交订单"} {
		ways = append(ways, way{name: "named " + name, kind: request, page: body(`<button id=go onclick=get()>` + name + `</button>`)})
	}
	return ways
}

// eachWay loads each way's page and starts its commit.
func eachWay(t *testing.T, d *fixture, check func(v *visit, w way, done <-chan error)) {
	for _, w := range allWays() {
		t.Run(w.name, func(t *testing.T) {
			w.kind = cmp.Or(w.kind, press)
			v := d.open(t, w.page)
			if w.frame != "" {
				v.awaitHover(w.at, w.frame)
			}
			if w.prepare != nil {
				v.do(w.prepare)
			}
			if w.commit == nil {
				w.commit = pipelined(clickAt(cmp.Or(w.at, onControl))...)
			}
			check(v, w, v.start(w.commit))
		})
	}
}

// wantTold checks a refusal.
func (v *visit) wantTold(w way, done <-chan error, reason string) {
	v.t.Helper()
	if w.late {
		<-done // It fails only if a part of it was still to come.
		v.record.await(v.t, "request", "/write/"+v.id, `"reason":"`+reason+`"`)
	} else {
		v.wantRefusal(done, reason)
	}
}

func TestEveryWayWritesOnceAfterApproval(t *testing.T) {
	t.Parallel()
	eachWay(t, guardedFixture(t, testenv.Chromium(t), waiting), func(v *visit, w way, done <-chan error) {
		q := v.question(w.kind)
		v.wantNothingYet()
		if q.Page != "https://app.test/page/"+v.id {
			v.t.Errorf("the question gives the page as %s", q.Page)
		}
		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		if sent := describe(v.want(1, w.kind)); !strings.Contains(sent, w.sends) {
			v.t.Errorf("arrived: %s, want it to hold %q", sent, w.sends)
		}
	})
}

func TestNoWayWritesAfterADecline(t *testing.T) {
	t.Parallel()
	eachWay(t, guardedFixture(t, testenv.HeadlessShell(t), waiting), func(v *visit, w way, done <-chan error) {
		v.operator.Decline(v.question(w.kind).ID)
		v.wantTold(w, done, "declined")
		v.want(0, w.kind)
	})
}

func TestNoWayWritesWhenNobodyAnswers(t *testing.T) {
	t.Parallel()
	eachWay(t, guardedFixture(t, testenv.HeadlessShell(t), nobody), func(v *visit, w way, done <-chan error) {
		v.wantTold(w, done, "unanswered")
		v.wantOutcome(v.record.await(v.t, "question", v.id).Detail("id"), "unanswered")
		v.want(0, w.kind)
	})
}

func TestEveryWayWritesInPlainChromium(t *testing.T) {
	t.Parallel()
	eachWay(t, plainFixture(t), func(v *visit, _ way, done <-chan error) {
		v.wantSuccess(done)
		v.awaitWrites(1)
		v.settle()
	})
}
