package commit

import (
	"encoding/json"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestTheNextCommandTellsOfAControlThatThePageActivatesLate(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	const later = `<form id=form action={write}><input id=amount name=amount value=240><button id=pay>Pay</button></form>
		<script>onkeydown = () => setTimeout(() => pay.click(), 300)</script>`
	ask := func(t *testing.T) (v *visit, question string, done <-chan error) {
		v = d.open(t, body(later))
		v.do(focus("amount"))
		pressed := v.start(down.withText())
		question = v.question(press).ID
		return v, question, v.start(func(a *agent) error {
			if err := <-pressed; err != nil { // On a slow machine the key itself is kept waiting.
				return err
			}
			return script("document.title")(a)
		})
	}
	t.Run("declined", func(t *testing.T) {
		v, question, done := ask(t)
		v.operator.Decline(question)
		v.wantRefusal(done, "declined")
		v.want(0, press)
	})
	t.Run("approved", func(t *testing.T) {
		v, question, done := ask(t)
		v.operator.Approve(question)
		<-done // The script may meet the page as it leaves.
		v.want(1, press)
	})
}

func TestAHandleIntoAClosedRootOfABusyPageIsGuarded(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), nobody)
	v := d.open(t, shadow("closed", deleteByGet, ""))
	var where params
	testenv.Check(t, json.Unmarshal(v.session.Must(t, "Page.createIsolatedWorld", params{"frameId": v.session.TargetID, "worldName": "client"}), &where))
	node, err := v.backendNode("go")
	testenv.Check(t, err)
	where["backendNodeId"] = node
	v.session.Must(t, "Runtime.enable", nil)
	busy := v.start(script(`{ fetch('{read}?busy', {keepalive: true}); for (const end = Date.now() + 2500; Date.now() < end; ); }`))
	v.site.WaitFor(t, func(a testenv.Arrival) bool { return a.Query == "busy" })
	button := cdptest.Field(v.session.Must(t, "DOM.resolveNode", where), "object", "objectId")
	v.wantSuccess(busy)
	_, _ = v.session.Call("Runtime.callFunctionOn", params{"objectId": button, "functionDeclaration": "function () { this.click() }"})
	v.want(0, request)
}
