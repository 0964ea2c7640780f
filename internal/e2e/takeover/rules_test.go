package takeover

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestAnyOtherWriteIsStillAQuestion(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "commits: {hold: 1m}")
	decline := func(kind string) {
		t.Helper()
		d.Decline(d.Await(func(q operator.Question) bool { return q.Kind == kind }).ID)
		d.wantNone(isWrite)
		d.handBack()
	}
	// With no key pressed, the page stays as the agent left it.
	pressesSignIn := func(script string) {
		d.tab.Eval(t, `document.forms[0].user.value = "u"; document.forms[0].password.value = "p"; `+script)
		d.takeOver()
		d.click(2)
	}

	t.Log("the agent's open question is withdrawn")
	d.open("/shop")
	d.tab.Eval(t, `void fetch("/order", {method: "POST", body: "item=tea"})`)
	asked := d.Await(nil)
	d.takeOver()
	d.serve.WaitRecord(t, func(l cdptest.Line) bool {
		return strings.Contains(l.Raw, asked.ID) && strings.Contains(l.Raw, "withdrawn")
	})

	t.Log("an undeclared host is refused")
	d.click(2)
	d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Verdict == "refused" && strings.Contains(l.URL, "evil.test") })
	d.wantNone(func(a testenv.Arrival) bool { return a.Host == "evil.test" })
	d.handBack()

	t.Log("a form that the agent has pointed elsewhere")
	d.open("/login")
	pressesSignIn(`document.forms[0]["act" + "ion"] = "/transfer"`)
	decline("sign_in")

	t.Log("an order that asks for the password")
	for _, page := range []string{"/pay", "/transfer"} {
		d.open(page)
		d.beginsAt(page)
		d.fillIn()
		d.press("Enter")
		decline("sign_in")
	}

	t.Log("a document that the agent supplied")
	d.open("/login")
	frame := cdptest.Field(d.tab.Must(t, "Page.getFrameTree", nil), "frameTree", "frame", "id")
	d.tab.Must(t, "Page.setDocumentContent", params{"frameId": frame, "html": head + pages["/login"]})
	pressesSignIn("")
	decline("sign_in")

	t.Log("a purchase")
	d.open("/shop")
	d.beginsAt("/shop")
	d.click(0)
	d.write(user)
	d.click(1)
	q := d.Await(nil)
	if d.wantNone(isWrite); q.Value("Item") != user {
		t.Errorf("the question is %s", q.Raw)
	}
	d.Approve(q.ID)
	d.arrives("/order")
	d.wantUnrecorded(user, password, `"`+code)
}

func TestThePolicyOutranksThePerson(t *testing.T) {
	t.Parallel()
	for reason, rule := range map[string]string{
		"dry_run": "commits: {mode: refuse}",
		"denied":  "actions: [{name: closed, verdict: deny, request: {host: app.test, method: POST, path: /session}}]",
	} {
		d := newFixture(t, rule)
		d.open("/login")
		d.beginsAt("/login")
		d.fillIn()
		d.click(2)
		d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Verdict == "refused" && (l.Reason == reason || l.Rule == "closed") })
		d.wantNone(isWrite)
		if status, _ := d.post(d.runs+"/input", params{"events": []liveinput.Input{{Type: "down", X: 1e9}}}); status < 400 {
			t.Errorf("a click far off the page got %d", status)
		}
		d.wantUnrecorded(user, password)
	}
}

func TestTheAgentLearnsNothing(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "")
	d.open("/scripted")
	for _, domain := range []string{"Network", "Runtime", "Log", "Debugger", "Fetch"} {
		d.tab.Must(t, domain+".enable", nil)
	}
	d.tab.Must(t, "Runtime.addBinding", params{"name": "tell"})
	d.tab.Eval(t, `addEventListener("input", (e) => { tell(e.data); console.log("key", e.data); debugger })`)
	d.tab.Must(t, "Page.startScreencast", nil)
	d.tab.WaitEvent(t, "Page.screencastFrame")
	testenv.Check(t, d.agent.SendRaw([]byte(`{"id":1000000,"sessionId":"`+d.tab.ID+`","method":"Runtime.evaluate","params":{"awaitPromise":true,`+
		`"expression":"new Promise(done => onclick = (e) => e.target.matches('button') && done(f[1].value))"}}`)))
	d.tab.Eval(t, "0")

	d.beginsAt("/scripted")
	before := len(d.agent.Events())
	testenv.Check(t, d.agent.SendRaw([]byte(`{"id":1000001,"sessionId":"`+d.tab.ID+`","method":"Input.insertText","params":{"text":"late"}}`)))
	d.fillIn()
	d.click(2)
	testenv.Contains(t, string(d.arrives("/api/session").Body), password)
	for _, m := range d.agent.Events()[before:] {
		t.Errorf("during the take-over the agent got %d %s %s", m.ID, m.Method, m.Params)
	}
	d.handBack()

	if got := d.tab.Eval(t, `f[0].value + "|" + f[1].value`); got != user+"|" {
		t.Errorf("the fields hold %q", got)
	}
	late, err := d.agent.Wait(func(m cdptest.Message) bool { return m.ID == 1000001 })
	if err != nil || late.Error == nil || !strings.Contains(late.Error.Message, "(taken_over)") {
		t.Errorf("input that waited out the take-over got %+v, %v", late, err)
	}
	d.tab.Must(t, "Runtime.disable", nil)
	d.tab.Must(t, "Runtime.enable", nil) // It replays the console.
	d.tab.Must(t, "Fetch.disable", nil)
	d.tab.Eval(t, `fetch("/own", {method: "GET"}).then(() => 0)`)
	process, last, _ := strings.Cut(cdptest.Field(d.tab.WaitEvent(t, "Network.requestWillBeSent", "/own"), "requestId"), ".")
	for number := 1; strconv.Itoa(number) != last; number++ {
		if body, err := d.tab.Call("Network.getRequestPostData", params{"requestId": process + "." + strconv.Itoa(number)}); err == nil {
			t.Errorf("the agent got a body: %s", body)
		}
	}
	replied := false
	for _, m := range d.agent.Events()[before:] {
		wantNoText(t, m.Method, append(m.Params, m.Result...), password, base64.StdEncoding.EncodeToString([]byte(password)), "/api/session")
		if m.Method == "Runtime.bindingCalled" && !strings.Contains(string(m.Params), `"payload":""`) || strings.Contains(string(m.Params), `"value":"key"`) && strings.Count(string(m.Params), `"string"`) > 1 {
			t.Errorf("the agent got %s %s", m.Method, m.Params)
		}
		replied = replied || m.ID == 1000000 && m.Error != nil
	}
	if !replied {
		t.Error("the script that waited for the password did not end with its document")
	}
	if got := d.tab.Eval(t, "sent"); got != "sallyport-typed-password" {
		t.Errorf("the page's own copy of the password reads %q", got)
	}

	t.Log("the run now holds something private")
	d.tab.Navigate(t, "https://login.test/elsewhere")
	d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "breaker" && strings.Contains(l.Raw, `"armed":true`) })
}

func TestARunSaysThatATakeOverCostItsAgentTheLastInput(t *testing.T) {
	t.Parallel()
	for want, leave := range map[string]func(*fixture){
		"The agent gave up while a person had the page": func(*fixture) {},
		"The agent's last input was refused": func(d *fixture) {
			d.handBack()
			_, err := d.agent.Wait(func(m cdptest.Message) bool { return m.ID == 1000000 })
			testenv.Check(d, err)
		},
	} {
		d := newFixture(t, "")
		d.open("/scripted")
		d.takeOver()
		testenv.Check(t, d.agent.SendRaw([]byte(`{"id":1000000,"sessionId":"`+d.tab.ID+`","method":"Input.insertText","params":{"text":"late"}}`)))
		// The gate refuses this at once, and so shows that it has read the input.
		testenv.Check(t, d.agent.SendRaw([]byte(`{"id":1000001}`)))
		d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "cdp_method" })
		leave(d)
		d.agent.Close()
		end := d.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" })
		testenv.Contains(t, end.Reason+": "+end.Message, "taken_over: "+want)
	}
}
