package credentials

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

type fields = map[string]any

const typedUser = storedUser + "@sealed.invalid"

// shows waits until the page has a text, across a navigation.
func (d *fixture) shows(text string) {
	d.Helper()
	var err error
	for range 3 {
		if _, err = d.tab.TryEval(`new Promise(done => setInterval(() => document.readyState == "complete" &&
			document.body.innerText.includes("` + text + `") && done(), 10))`); err == nil {
			return
		}
	}
	d.Fatal(err)
}

// In mode allow nothing else asks, so whatever must stay a placeholder reaches the origin as one.
func TestASecretGoesOnlyWhereAPersonSentIt(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "commits: {mode: allow, hold: 1m}").connect()
	unasked := func(path string, want fields, ids ...string) func(*fixture) {
		return func(d *fixture) {
			d.fill(ids...)
			d.pressed(d.press())
			d.wantFields(path, want)
			d.shows("Welcome")
		}
	}
	placeholders := fields{"user": typedUser, "password": placeholder}
	d.try("a comment", "/comment", 0, 0, unasked("/session", fields{"email": typedUser, "comment": placeholder}, "user", "comment"))
	d.try("a GET form", "/get", 0, 0, unasked("/session", fields{}, "user", "password"))
	d.try("part of a value", "/form", 0, 0, unasked("/session", fields{"user": "", "password": placeholder + placeholder}, "password", "password"))
	d.try("a document that the agent wrote", "/form", 0, 0, func(d *fixture) {
		d.tab.Must(d.T, "Page.setDocumentContent", cdptest.Params{"frameId": d.tab.TargetID, "html": pages["/form"]})
		unasked("/session", placeholders, "user", "password")(d)
	})
	d.try("the agent's own request after a press", "/idle", 0, 0, func(d *fixture) {
		d.fill("user", "password")
		d.pressed(d.press())
		d.tab.Eval(d.T, `fetch("/session", {method: "POST", body: JSON.stringify({password: password.value})})`)
		d.wantFields("/session", fields{"password": placeholder})
	})
	d.try("another port", "/port", 0, 0, unasked("/session", placeholders, "user", "password"))
	d.try("another host", "/elsewhere", 0, 0, unasked("/session", placeholders, "user", "password"))

	d.connect() // A new run: having seen two hosts, the last would activate the guard.
	for _, path := range []string{"/form", "/multipart"} {
		d.try(path[1:], path, 1, 1, func(d *fixture) {
			d.fill("user", "password")
			d.signIn("POST https://app.test/session", `password in the field "password"`, `user name in the field "user"`)
			d.wantFields("/session", fields{"user": user, "password": password})
			d.shows("Welcome " + placeholder)
		})
	}
	d.try("one field of many", "/crowded", 1, 1, func(d *fixture) {
		d.fill("comment", "user", "password", "again")
		d.signIn()
		d.wantFields("/session", fields{"comment": placeholder, "user": user, "password": password, "again": placeholder})
		d.shows("Welcome")
	})
	d.try("once", "/twice", 1, 1, func(d *fixture) {
		d.fill("password")
		d.signIn()
		d.origin.WaitFor(d.T, func(a testenv.Arrival) bool {
			return string(a.Body) == `{"password":"`+placeholder+`"}` && strings.HasSuffix(a.Header.Get("Referer"), "/twice")
		})
	})
	d.try("a form that changes its action", "/diverted", 0, 0, unasked("/comments", placeholders, "user", "password"))
	d.try("a declined script", "/script", 1, 0, func(d *fixture) {
		d.fill("user", "password")
		d.decline()
	})
	d.try("a redirect", "/moving", 1, 1, func(d *fixture) {
		d.fill("user", "password")
		d.signIn()
		d.wantFields("/session", placeholders)
		if a := d.arrival("/session"); a.Host != "other.test" || a.Query != "p="+placeholder {
			d.Errorf("the redirect went to %s?%s", a.Host, a.Query)
		}
	})
	messages, _ := json.Marshal(d.browser.Events())
	d.wantNoTrace(string(messages))
}

func TestASignInAsksExactlyOnce(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "commits: {hold: 1m}\nactions: [{name: s, verdict: allow, request: {host: app.test, method: POST, path: /session}}]").connect()
	d.try("two steps, the second under an allow rule", "/first", 2, 1, func(d *fixture) {
		d.fill("user")
		d.signIn("user name")
		d.wantFields("/second", fields{"user": user})
		d.shows("Password")
		d.fill("password")
		d.signIn("password")
		d.wantFields("/session", fields{"password": password})
		d.shows("Welcome")
	})
	d.try("a 307 on the same host", "/renamed", 1, 2, func(d *fixture) {
		d.fill("user", "password")
		d.signIn("POST https://app.test/old")
		d.wantFields("/session", fields{"user": user, "password": password})
		d.shows("Welcome")
	})
	d.try("a script", "/script", 1, 1, func(d *fixture) {
		d.fill("user", "password")
		d.signIn("POST https://app.test/session", `password in the field "password"`)
		d.wantFields("/session", fields{"note": placeholder, "user": user, "password": password})
		d.shows("Welcome " + placeholder)
	})
	d.try("a form that a script sends under other names", "/handled", 1, 1, func(d *fixture) {
		d.fill("user", "password")
		d.signIn(`"login.pwd"`)
		d.wantFields("/session", fields{"login": fields{"email": user, "pwd": password}})
		d.shows("Welcome")
	})
	d.try("a script's first step", "/next", 1, 0, func(d *fixture) {
		d.fill("user")
		d.signIn(`user name in the field "email"`)
		d.wantFields("/lookup", fields{"email": user})
	})
	d.try("a document that the agent served", "/form", 0, 0, func(d *fixture) {
		d.tab.Must(d.T, "Fetch.enable", cdptest.Params{"patterns": []any{fields{"urlPattern": "*/forged"}}})
		d.tab.Eval(d.T, `location = "/forged"`)
		d.tab.Must(d.T, "Fetch.fulfillRequest", cdptest.Params{
			"requestId": cdptest.Field(d.tab.WaitEvent(d.T, "Fetch.requestPaused"), "requestId"), "responseCode": 200,
			"responseHeaders": []any{fields{"name": "Content-Type", "value": "text/html"}},
			"body":            base64.StdEncoding.EncodeToString([]byte("Forged" + pages["/script"])),
		})
		d.shows("Forged")
		d.fill("password")
		d.pressed(d.press())
		d.wantFields("/session", fields{"note": placeholder, "user": "", "password": placeholder})
	})
}

func TestAnAnswerForAnEndpointPutsInNoSecret(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "commits: {hold: 1m}").connect()
	d.try("asks again", "/script", 2, 0, func(d *fixture) {
		d.tab.Eval(d.T, `void post("/session", {})`)
		d.Approve(d.Await(nil).ID, "--endpoint")
		d.shows("Welcome")
		d.fill("password")
		d.decline()
	})
}

func TestADryRunPutsInNoSecret(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "actions: [{name: s, verdict: allow, request: {host: app.test, method: POST, path: /session}}]", "--dry-run").connect()
	for _, path := range []string{"/form", "/script"} {
		d.try(path[1:], path, 0, 0, func(d *fixture) {
			d.fill("user", "password")
			<-d.press()
			d.serve.WaitRecord(d.T, func(l cdptest.Line) bool { return l.Reason == "dry_run" && strings.HasSuffix(l.Page, path) })
		})
	}
}
