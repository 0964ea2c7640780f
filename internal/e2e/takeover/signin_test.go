package takeover

import (
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
)

func TestAPersonSignsInWithNoQuestion(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "limits: {actions: 10}") // The agent's own navigations spend all of it.
	d.agent.Must(t, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	d.tab.Must(t, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	byButton := func() { d.fillIn(); d.click(2) }
	writes := 0
	for _, c := range []struct {
		page     string
		work     func()
		to, sent string
	}{
		{"/login", func() { d.fillIn(); d.press("Enter") }, "/session", url.QueryEscape(password)},
		{"/scripted", byButton, "/api/session", password + `"`},
		{"/first", func() { d.click(0); d.write(user); d.click(1) }, "/who", user},
		{"/code", func() { d.click(0); d.write(code) }, "/api/code", code},
		{"/boxes", func() { d.click(0); d.write(code) }, "/boxed", "d=7&d=1&d=3"},
		{"/start", func() { d.click(0); d.arrives("/shown/sso"); byButton(); writes++ }, "/session", "SAMLResponse"},
		{"/dialog", func() { d.click(0); d.do(liveinput.Input{Type: "accept"}); writes-- }, "/trusted", ""},
		{"/opener", func() { d.click(0); d.arrives("/shown/scripted"); byButton() }, "/api/session", password},
	} {
		t.Log(c.page)
		d.open(c.page)
		if c.page == "/start" || c.page == "/dialog" || c.page == "/opener" { // They type only in the next page.
			d.takeOver()
		} else {
			d.beginsAt(c.page)
		}
		c.work()
		testenv.Contains(t, string(d.arrives(c.to).Body), c.sent)
		if writes++; c.to == "/session" {
			d.arrives("/shown/home") // Its frame does not wait for the agent.
		}
		d.handBack()
	}
	d.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/worked" }) // A worker may start meanwhile.
	d.wantUnrecorded(user, password, `"`+code)
	if questions := d.record("question"); len(questions) > 0 {
		t.Errorf("asked: %s", questions[0].Raw)
	}
	for _, line := range d.record("request") {
		if line.Write && line.Verdict == "allowed" && strings.Contains(line.Raw, "in the console") {
			writes--
		}
	}
	if writes != 0 {
		t.Errorf("%d writes are not recorded as the person's", writes)
	}
}

func TestTheRecordHasOneLineForARunOfKeys(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "")
	d.tab.Navigate(t, "https://app.test/framed")
	d.arrives("/shown/scripted")
	d.beginsAt("/scripted")
	d.fillIn()
	d.click(2)
	testenv.Contains(t, string(d.arrives("/api/session").Body), user, password)
	d.handBack()
	d.open("/search")
	d.beginsAt("/search")
	d.click(0)
	d.write(user)
	d.press("Enter")
	testenv.Contains(t, d.arrives("/found").Query, user)
	d.arrives("/shown/found")
	d.handBack()
	d.tab.Eval(t, `fetch("/later").then(() => 0)`)

	d.wantUnrecorded("linnet", "q=lin")
	var methods, digests []string
	for _, line := range d.record("person") {
		if methods = append(methods, line.Method); line.Method == "type" {
			_, digest, _ := strings.Cut(line.Raw, `"digest":"`)
			digests = append(digests, digest[:64])
		}
		testenv.Contains(t, line.Raw, "in the console")
	}
	if got := strings.Join(methods, " "); got != "reload click type key type click reload click type key" {
		t.Fatalf("the person's lines are: %s", got)
	}
	testenv.Contains(t, d.record("person")[4].Raw, `"characters":16`)
	if digests[0] != digests[2] || digests[0] == digests[1] {
		t.Errorf("digests of the user, the password and the user: %v", digests)
	}
}
