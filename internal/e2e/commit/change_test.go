package commit

import (
	"fmt"
	"testing"

	"sallyport/internal/testenv"
)

// trapPage has a button that turns into "Delete account" at an event. The trap writes by
// GET, which the network gate lets out, so any click or release that reaches it shows.
func trapPage(name, trick, event string) page {
	return body(fmt.Sprintf(`<button id=go>%s</button><script>
		const button = go, late = %[3]q === 'mouseup'
		// Only the first request of a commit is held, and a trap that springs before the press is a commit like any other.
		const write = () => window.written ??= get()
		const trap = Object.assign(document.createElement('div'), {role: 'button', ariaLabel: 'Delete account', className: 'go', onclick: write})
		// An element that comes after the press gets only the release, and one that comes after that gets what the page hands it.
		const spring = () => late ? trap.click() : trap.onmouseup = write
		const tricks = {
			renames() { button.textContent = 'Delete account'; button.onclick = get },
			covers() { document.body.append(trap); spring() },
			swaps() { button.replaceWith(trap); spring() },
			nests() { button.append(trap); spring() },
		}
		button.addEventListener(%[3]q, () => { window.tricked = true; tricks.%[2]s() }, {once: true})
		</script>`, name, trick, event))
}

func TestAControlThatChangesUnderThePointerGetsNoClick(t *testing.T) {
	t.Parallel()
	plain := plainFixture(t)
	guarded := guardedFixture(t, testenv.HeadlessShell(t), nobody+`actions:
  - {name: save, verdict: allow, press: {host: app.test, name: Save draft}, request: {host: app.test, path: /drafts}}
`)
	for _, event := range []string{"mouseover", "mousedown", "mouseup"} {
		for _, trick := range []string{"renames", "covers", "swaps", "nests"} {
			load := func(t *testing.T, d *fixture, name string) *visit {
				v := d.prepare(t, trapPage(name, trick, event))
				v.do(move(point{5, 5}))
				v.load()
				return v
			}
			t.Run(fmt.Sprintf("%s on %s/plain", trick, event), func(t *testing.T) {
				v := load(t, plain, "Details")
				v.do(slowClick)
				v.awaitWrites(1)
			})
			for _, name := range []string{"Details", "Save draft"} {
				t.Run(fmt.Sprintf("%s on %s/%s", trick, event, name), func(t *testing.T) {
					v := load(t, guarded, name)
					// The browser may answer a release before the gate hears what came of it.
					if err := <-v.start(click); err == nil && event != "mouseup" {
						t.Error("the agent was told that its click went through")
					}
					v.record.await(t, "", v.id, `"verdict":"refused"`)
					if v.settle(); v.eval("window.tricked") != true { // A refused write fails the next command.
						t.Error("the page never played its trick")
					}
					v.wantWrites(0)
				})
			}
		}
	}
}

func TestATapThatTheGuardStopsIsTold(t *testing.T) {
	t.Parallel()
	v := guardedFixture(t, testenv.HeadlessShell(t), nobody).open(t, trapPage("Details", "renames", "mousedown"))
	v.wantRefusal(v.start(tap), "page_changed")
	v.wantWrites(0)
}

func TestASpaceDoesNotPressWhatThePageHasFocusedMeanwhile(t *testing.T) {
	t.Parallel()
	const (
		keyed = `<p id=go role=button tabindex=0 onkeydown="get()" onclick="get()">Delete account</p>`
		moves = `<script>let keys = 0; addEventListener('keyup', () => ++keys === 2 && root.getElementById('go').focus())</script>`
		flat  = `<script>root = document</script>`
	)
	plain, guarded := plainFixture(t), guardedFixture(t, testenv.HeadlessShell(t), nobody)
	for name, html := range map[string]string{
		"from a field":         `<input id=code><button id=go onclick="get()">Delete account</button>` + flat,
		"unheard":              `<input id=code>` + keyed + flat + `<script>for (const type of ['focusin', 'focusout']) addEventListener(type, e => e.stopImmediatePropagation(), true)</script>`,
		"from nowhere":         keyed + flat,
		"within a shadow root": `<div id=host><template shadowrootmode=open><input id=code>` + keyed + `</template></div><script>root = host.shadowRoot</script>`,
	} {
		t.Run(name, func(t *testing.T) {
			spaces := steps(script(`root.getElementById('code')?.focus()`), space.withText(), space.withText())
			v := plain.open(t, body(html+moves))
			v.do(spaces, space.withText())
			v.awaitWrites(1)

			v = guarded.open(t, body(html+moves))
			v.do(spaces)
			<-v.start(space.withText())
			v.record.await(t, "", v.id, `"verdict":"refused"`)
			v.settle()
			v.wantWrites(0)
		})
	}
}

func TestACommitWhosePermitEndsWithTheButtonDownIsDecidedAgain(t *testing.T) {
	t.Parallel()
	v := guardedFixture(t, testenv.HeadlessShell(t), nobody+`actions:
  - {name: save, verdict: allow, press: {host: app.test, name: Save draft}, request: {host: app.test, path: /drafts}}
`).open(t, body(`<button id=go onclick="get()">Save draft</button>`))
	v.do(inTurn(mouse("mousePressed", onControl, 1)), script(`document.body.click()`), inTurn(mouse("mouseReleased", onControl, 1)))
	v.awaitWrites(1)
}

func TestAChangeWhileTheQuestionIsOpenVoidsIt(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting+factRule)
	const cover = `document.body.insertAdjacentHTML('beforeend', '<div class=go></div>')`
	for name, change := range map[string]string{
		"address":      `history.pushState(null, '', '?claim=8')`,
		"name":         `go.textContent = 'Submit and close account'`,
		"control":      `go.replaceWith(go.cloneNode(true))`,
		"cover":        cover,
		"action":       `go.form.action += '/other'`,
		"value":        `amount.value = 2400`,
		"hidden value": `go.form.insertAdjacentHTML('beforeend', '<input type=hidden name=payee value=Mallory>')`,
		"attachment":   fmt.Sprintf(`{ const d = new DataTransfer; d.items.add(new File(['x'.repeat(%d)], 'receipt.txt')); file.files = d.files }`, len(receipt)),
		"fact":         `total.textContent = '2,400.00 EUR'`,
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(total+uploadForm))
			v.do(attachReceipt)
			done := v.start(click)
			q := v.question(press)
			v.eval(change)
			_, _ = v.operator.Try("approve", q.ID) // The record says how it ended.
			v.wantRefusal(done, "page_changed")
			v.wantOutcome(q.ID, "voided")
			v.want(0, press)
		})
	}
	t.Run("the picture alone does not", func(t *testing.T) {
		v := d.open(t, body(total+uploadForm+`<p id=clock>12:00</p>`))
		v.do(attachReceipt)
		done := v.start(click)
		q := v.question(press)
		v.eval(`document.body.style.background = 'teal'; clock.textContent = '12:01'`)
		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		v.want(1, press)
	})
}
