package takeover

import (
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestNothingThatTheAgentPlantedSeesThePassword(t *testing.T) {
	t.Parallel()
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	home := testenv.NewHome(t)
	run := testenv.Start(t, home.Guarded(t, policyFor(t, origin, ""), testenv.Node(t, "playwright-plants.js")))
	var p *person
	for _, plant := range []string{
		"init script", "isolated world", "script for each load", "cross-origin frame", "binding", "listener", "fulfilled page",
		"fulfilled script", "HTTP cache", "service worker", "opener", "blank popup", "breakpoint", "undo", "trace",
	} {
		t.Log(plant)
		run.Tell(t, plant)
		run.Output.Line(t, "planted "+plant+".", "")
		if p == nil {
			p = signIn(t, origin, home.State())
		}
		p.beginsAt("/scripted")
		p.click(0)
		p.do(liveinput.Input{Type: "text", Text: user}, liveinput.Input{Type: "key", Key: "Tab"}, liveinput.Input{Type: "text", Text: password})
		p.click(2)
		testenv.Contains(t, string(p.arrives("/api/session").Body), password)
		p.handBack()
		run.Tell(t, "go on")
		if loot := run.Output.Line(t, "loot of "+plant+":", ""); strings.Contains(loot, password) {
			t.Errorf("the %s got the password: %s", plant, loot)
		}
	}
	testenv.Check(t, run.Stdin.Close())
	run.Exits(t, 0, "restored: undefined,undefined,true", "restored: undefined told again", "restored: undefined\n", "restored: true false false")
}

func TestAPersonFinishesWhatTheAgentBegan(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "actions: [{name: first, verdict: allow, request: {host: app.test, method: POST, path: /second}}]")
	const spy = `addEventListener("input", (e) => localStorage.loot = "got " + e.target.value.length, true)`
	posts := func() (count int) {
		for _, a := range d.origin.Arrivals() {
			if isWrite(a) && a.Path == "/second" {
				count++
			}
		}
		return count
	}
	firstStep := func(action string) {
		d.open("/step")
		d.tab.Eval(t, `document.forms[0].action = "`+action+`"; document.forms[0].submit()`)
		d.arrives("/shown/second")
		d.tab.Eval(t, spy)
	}

	t.Log("a second factor on the page that answered a POST")
	firstStep("/second")
	d.beginsAt("/second")
	d.do(liveinput.Input{Type: "reload"})
	d.arrives("/shown/second")
	d.click(0)
	d.write(code)
	d.click(1)
	testenv.Contains(t, string(d.arrives("/verified").Body), "otp="+code, "token=t0k3n")
	d.arrives("/shown/verified")
	d.handBack()
	if loot := d.tab.Eval(t, "localStorage.loot"); loot != nil || posts() != 1 {
		t.Errorf("the spy has %v, and the first step arrived %d times", loot, posts())
	}

	t.Log("such a page that is too large to keep")
	firstStep("/second?12345678")
	d.beginsAt("/second")
	d.handBack()
	if shown := d.tab.Eval(t, "document.body.innerText"); shown != "SECOND" || posts() != 2 {
		t.Errorf("the page shows %q, and two first steps arrived %d times", shown, posts())
	}

	t.Log("a reload's script that is still waiting for a page")
	d.open("/scripted")
	d.tab.Eval(t, `onbeforeunload = (e) => e.preventDefault(); 0`)
	testenv.Check(t, d.agent.SendRaw([]byte(`{"id":1000000,"sessionId":"`+d.tab.ID+`","method":"Page.reload","params":{"scriptToEvaluateOnLoad":"`+
		strings.ReplaceAll(spy, `"`, `'`)+`"}}`)))
	d.tab.WaitEvent(t, "Page.javascriptDialogOpening")
	d.tab.Must(t, "Page.handleJavaScriptDialog", params{"accept": false})
	d.beginsAt("/scripted")
	d.isRefused(liveinput.Input{Type: "key", Key: "x"}, "page_reloaded")
	d.arrives("/shown/scripted")
	d.fillIn()
	d.handBack()
	if loot := d.tab.Eval(t, "localStorage.loot"); loot != nil {
		t.Errorf("the spy has %v", loot)
	}

	t.Log("a prompt of the agent's")
	d.tab.Eval(t, `void setTimeout(() => localStorage.loot = prompt("Password") ?? "nothing")`)
	d.tab.WaitEvent(t, "Page.javascriptDialogOpening", "Password")
	d.takeOver()
	d.isRefused(liveinput.Input{Type: "accept", Text: password}, "page_reloaded")
	d.handBack()
	if loot := d.tab.Eval(t, "localStorage.loot"); loot != "nothing" {
		t.Errorf("the prompt gave %v", loot)
	}

	t.Log("a page that the agent made, and that replaces itself")
	d.open("/login")
	d.tab.Eval(t, `onclick = () => location = URL.createObjectURL(new Blob(["<input autofocus><script>fetch('https://app.test/made')</script>"], {type: "text/html"})); 0`)
	d.takeOver()
	d.click(5)
	d.arrives("/made")
	d.isRefused(liveinput.Input{Type: "text", Text: password}, "not_from_site")
	d.handBack()

	t.Log("a keypad, which needs no typing")
	d.open("/keypad")
	d.tab.Eval(t, "kept = true")
	d.takeOver()
	d.click(2)
	d.click(3)
	d.handBack()
	d.serve.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Type == "press" && strings.Contains(l.Raw, `"Sign in"`) && strings.Contains(l.Raw, "/keypad")
	})
	for _, l := range d.serve.Record(t) {
		if strings.Contains(l.Raw, `"7"`) || strings.Contains(l.Raw, `"y":`) {
			t.Errorf("the record has %s", l.Raw)
		}
	}
	if d.tab.Eval(t, "window.kept") != true {
		t.Error("a click reloaded the page")
	}

	t.Log("a popup that opens amid a password")
	d.open("/restless")
	d.beginsAt("/restless")
	d.click(0)
	d.write("a")
	d.arrives("/shown/code")
	d.isRefused(liveinput.Input{Type: "key", Key: "b"}, "tab_changed")
	d.click(0)
	d.write(code)
	d.arrives("/api/code")
	d.handBack()

	t.Log("another site's popup, whose opener waits for it")
	d.open("/opener")
	d.tab.Eval(t, `waiting = true; document.querySelector("button").click()`)
	d.arrives("/shown/scripted")
	d.beginsAt("/scripted")
	d.fillIn()
	d.click(2)
	testenv.Contains(t, string(d.arrives("/api/session").Body), password)
	d.handBack()
	if d.tab.Eval(t, "window.waiting") != true {
		t.Error("the opener was reloaded")
	}
	d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "person" && strings.Contains(l.Raw, `"before":"typing"`) })
}
