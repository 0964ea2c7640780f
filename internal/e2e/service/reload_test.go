package service

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestAReloadClosesHostsToLiveRuns(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/socket" {
			if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
				for err == nil {
					var message []byte
					if _, message, err = conn.Read(r.Context()); err == nil {
						err = conn.Write(r.Context(), websocket.MessageText, message)
					}
				}
			}
		}
	}))
	const echoRule = "{name: echo, verdict: allow, request: {host: app.test, method: MESSAGE, path: /socket}}"
	deny := write(t, filepath.Join(t.TempDir(), "deny"), "# none yet\n")
	s := cdptest.StartServe(t, policyText(t, origin, "shop",
		"hosts: {read: [denied.test], write: [app.test, gone.test]}\nallow: {websockets: [app.test, gone.test]}\n"+
			"actions: [{name: draft, verdict: allow, request: {host: app.test, method: POST, path: /draft/*}}, "+echoRule+"]"), "--deny-list", deny)
	client := s.Connect(t)
	page, doomed := client.NewPage(t, "https://app.test/"), client.NewPage(t, "https://gone.test/")
	arrives := func(page *cdptest.Session, host, path string) bool {
		page.Eval(t, `fetch("https://`+host+path+`", {mode: "no-cors"}).then(() => 0, () => 0)`)
		return slices.ContainsFunc(origin.Arrivals(), func(a testenv.Arrival) bool { return a.Host == host && a.Path == path })
	}
	page.Eval(t, `Promise.all(["app", "gone"].map(name => new Promise(open => {
		const socket = window[name] = new WebSocket("wss://" + name + ".test/socket");
		socket.onopen = () => open(0);
		socket.ended = new Promise(done => socket.onclose = () => done("closed"));
	})))`)
	doomed.Eval(t, `window.held = fetch("/held", {method: "POST", body: "a=1"}).then(() => 0, () => 0), 0`)
	person := operator.At(t, s.StateDir)
	question := person.Await(func(operator.Question) bool { return true })

	write(t, s.PolicyFile, "version: 1\nname: shop\nhosts: {reed: []}\n")
	if !arrives(page, "denied.test", "/before") {
		t.Fatal("the host is not denied yet")
	}
	write(t, deny, "denied.test\n")
	reload(t, s, "the reload failed")
	testenv.Contains(t, s.Stderr(), `did you mean "read"`)
	testenv.Contains(t, s.Metrics(t), `sallyport_reloads_total{result="failed"} 1`)
	if !arrives(page, "gone.test", "/before") || arrives(page, "denied.test", "/urgent") {
		t.Fatal("a bad file must keep the old policy, and not hold up the deny list")
	}
	draft := func(name string) any {
		return page.Eval(t, `fetch("/draft/`+name+`", {method: "POST"}).then(r => r.headers.get("Sallyport-Reason") ?? "sent")`)
	}
	if got := draft("before"); got != "sent" {
		t.Errorf("under its rule, the draft was %v", got)
	}

	write(t, s.PolicyFile, policyText(t, origin, "shop", "hosts: {read: [denied.test, new.test], write: [app.test]}\nallow: {websockets: [app.test]}\nactions: ["+echoRule+"]"))
	reload(t, s, "reloaded; policies in force: 1; denied hosts: 1")
	if arrives(page, "gone.test", "/after") || arrives(page, "denied.test", "/after") || arrives(page, "new.test", "/after") {
		t.Error("a live run reached a host that was removed, denied or added")
	}
	if !arrives(page, "app.test", "/after") || page.Eval(t, `new Promise(done => { app.onmessage = e => done(e.data); app.send("echo") })`) != "echo" {
		t.Error("the host that stayed was closed too")
	}
	if got := draft("after"); got != "unapproved_write" {
		t.Errorf("without its rule, the draft was %v", got)
	}
	page.Eval(t, "gone.ended")
	doomed.Eval(t, "held")
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "host_denied" })
	_, _ = person.Try("approve", question.ID) // It is withdrawn, or about to be.

	fresh := s.Connect(t).NewPage(t, "https://app.test/")
	if !arrives(fresh, "new.test", "/fresh") || arrives(fresh, "denied.test", "/fresh") {
		t.Error("a new run must get the new policy, under the deny list")
	}
	s.Stop(t)
	if slices.ContainsFunc(origin.Arrivals(), func(a testenv.Arrival) bool { return a.Path == "/held" || a.Path == "/draft/after" }) {
		t.Error("a write arrived whose host or rule was removed")
	}
}

func TestAReloadAddsAndRemovesPolicies(t *testing.T) {
	origin, folder := testenv.NewOrigin(t, nil), t.TempDir()
	write(t, filepath.Join(folder, ".draft.yaml"), "not: a policy")
	s := cdptest.StartServe(t, policyText(t, origin, "first", "hosts: {read: [app.test]}"), "--policy", folder)
	second := write(t, filepath.Join(folder, "second.yml"), policyText(t, origin, "second", "hosts: {read: [new.test]}"))
	reload(t, s, "in force: 2")
	testenv.Contains(t, s.Stderr(), `point the clients of "first" at /p/first/`)
	s.URL += "/p/second"
	client := s.Connect(t)
	client.NewPage(t, "https://new.test/")

	testenv.Check(t, os.Remove(second))
	reload(t, s, "in force: 1")
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && l.Reason == "stopped" })
	<-client.Done()
	testenv.Contains(t, get(t, http.DefaultClient, s.URL+"/json/version"), "404")
}
