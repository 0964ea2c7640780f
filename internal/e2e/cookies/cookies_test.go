package cookies

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const (
	standIn = "sallyport-hidden-"
	session = "sid=" + canary
	sockets = "allow: {websockets: [app.test]}"
)

func cookieSite(w http.ResponseWriter, r *http.Request) {
	set := func(line string) { w.Header().Add("Set-Cookie", line) }
	w.Header().Set("Content-Type", "text/html")
	switch r.URL.Path {
	case "/enter":
		set(session + "; Secure; HttpOnly; Path=/")
		set("theme=dark; Path=/")
		set("foreign=" + canary + "; Domain=elsewhere.test; httponly")
		set("insecure=" + canary + "; SameSite=None; HTTPONLY")
		set("=" + canary + "; HttpOnly; Path=/elsewhere")
		set("malformed=" + canary + strings.Repeat("x", 5000) + "; HttpOnly")
		http.Redirect(w, r, "/home", http.StatusFound)
	case "/renew":
		set("renewed=" + canary + "; Secure; HttpOnly; Path=/")
	case "/socket":
		set("socket=" + canary + "; Secure; HttpOnly")
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.CloseNow()
		}
	default:
		_, _ = io.WriteString(w, `<!doctype html><link rel=icon href="data:,"><p>Hello`)
	}
}

// pause starts a fetch, and returns it as the client sees it paused.
func (d *fixture) pause(stage, path string) (paused map[string]any, done chan error) {
	d.must(d.tab, "Fetch.enable", params{"patterns": []params{{"requestStage": stage}}})
	done = d.start("Runtime.evaluate", params{"expression": `fetch("` + path + `", {mode: "no-cors"}).then(r => r.text())`, "awaitPromise": true})
	if err := json.Unmarshal(d.tab.WaitEvent(d.T, "Fetch.requestPaused", path), &paused); err != nil {
		d.Fatal(err)
	}
	return paused, done
}

func (d *fixture) resume(method string, p params, done chan error) {
	d.must(d.tab, method, p)
	d.finish(done)
	d.must(d.tab, "Fetch.disable", nil)
}

// browse makes the browser tell of cookies in every way that it has.
func (d *fixture) browse() {
	d.must(d.tab, "Network.enable", nil)
	d.must(d.tab, "Audits.enable", nil)
	d.must(d.tab, "Log.enable", nil)
	d.must(d.browser.On(""), "Tracing.start", params{"traceConfig": params{"includedCategories": []string{"*", "disabled-by-default-devtools.timeline"}}})
	d.tab.Navigate(d.T, "https://app.test/enter")
	d.must(d.browser.On(""), "Tracing.end", nil)
	d.browser.WaitEvent(d.T, "Tracing.tracingComplete")
	d.tab.Eval(d.T, `new Promise(done => new WebSocket("wss://app.test/socket").onclose = () => done(1))`)
	for stage, path := range map[string]string{"Request": "/paused", "Response": "/renew"} {
		paused, done := d.pause(stage, path)
		d.resume("Fetch.continueRequest", params{"requestId": paused["requestId"]}, done)
	}
	d.must(d.tab, "Network.getCookies", nil)
	d.must(d.tab, "Network.getAllCookies", nil)
	d.must(d.browser.On(""), "Storage.getCookies", nil)
}

func methodsOf(messages []string) string {
	methods := map[string]bool{}
	for _, message := range messages {
		methods[strings.Fields(message)[0]] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(methods)), " ")
}

var tellers = strings.Fields(`Network.getCookies Network.getAllCookies Storage.getCookies Fetch.requestPaused
	Network.requestWillBeSentExtraInfo Network.responseReceivedExtraInfo Network.webSocketHandshakeResponseReceived`)

func (d *fixture) jar() (all []params, sid params) {
	var reply struct{ Cookies []params }
	if err := json.Unmarshal(d.must(d.tab, "Network.getAllCookies", nil), &reply); err != nil {
		d.Fatal(err)
	}
	for _, c := range reply.Cookies {
		if c["name"] == "sid" {
			sid = c
		}
	}
	return reply.Cookies, sid
}

// sent returns the Cookie header with which an address is requested.
func (d *fixture) sent(host, path string) string {
	d.tab.Navigate(d.T, "https://"+host+path)
	return d.arrival(path).Header.Get("Cookie")
}

func with(cookie, changes params) params {
	changed := maps.Clone(cookie)
	maps.Copy(changed, changes)
	return changed
}

func entries(headers any) (list []params) {
	for name, value := range headers.(map[string]any) {
		list = append(list, params{"name": name, "value": value})
	}
	return list
}

func TestHttpOnlyValuesReachNoClient(t *testing.T) {
	d := newFixture(t, cookieSite, "", sockets).connect()
	d.browse()
	d.want(d.arrival("/home").Header.Get("Cookie"), session)
	d.want(methodsOf(d.heard(standIn)), tellers...)
	d.want(methodsOf(d.heard("theme=dark")), "Fetch.requestPaused", "Network.requestWillBeSentExtraInfo", "Network.responseReceivedExtraInfo")
	all, sid := d.jar()

	d.run("cookies written back keep the session, and are no import", func(d *fixture) {
		d.must(d.tab, "Network.setCookie", sid)
		d.want(d.sent("app.test", "/rewritten"), session)
		d.must(d.tab, "Network.clearBrowserCookies", nil)
		hidden := slices.DeleteFunc(slices.Clone(all), func(c params) bool { return c["httpOnly"] == false })
		d.must(d.browser.On(""), "Storage.setCookies", params{"cookies": hidden})
		d.want(d.sent("app.test", "/restored"), session)
		d.must(d.tab, "Network.clearBrowserCookies", nil)
		d.must(d.tab, "Network.setCookie", with(sid, params{"domain": ".app.test"})) // as chromedriver writes it
		d.want(d.sent("app.test", "/dotted"), session)
		d.sent("other.test", "/read")
		d.sent("other.test", "/unasked") // An active exfiltration guard would hold this.
	})
	d.run("a stand-in moves the value nowhere", func(d *fixture) {
		for _, changes := range []params{
			{"httpOnly": false}, {"name": "copy", "httpOnly": false}, {"domain": "other.test"}, {"domain": ".app.test"},
			{"path": "/copy"}, {"value": standIn + "000000000000000000000000"},
		} {
			d.must(d.tab, "Network.setCookies", params{"cookies": []params{with(sid, changes)}})
		}
		if got := d.sent("other.test", "/moved"); got != "" {
			d.Errorf("another host got %q", got)
		}
		if got := d.sent("app.test", "/copy"); strings.Count(got, "sid=") != 1 || !strings.Contains(got, session) || strings.Contains(got, "copy=") {
			d.Errorf("the site got %q", got)
		}
		d.must(d.tab, "Runtime.evaluate", params{"expression": "document.cookie"})
	})
	d.run("headers written back", func(d *fixture) {
		for path, to := range map[string]string{"/same": "https://app.test/same", "/diverted": "https://other.test/diverted"} {
			paused, done := d.pause("Request", path)
			headers := entries(paused["request"].(map[string]any)["headers"])
			d.resume("Fetch.continueRequest", params{"requestId": paused["requestId"], "url": to, "headers": headers}, done)
		}
		d.want(d.arrival("/same").Header.Get("Cookie"), session)
		if got := d.arrival("/diverted").Header.Get("Cookie"); got != "" {
			d.Errorf("another host got %q", got)
		}
		for _, method := range []string{"Fetch.continueResponse", "Fetch.fulfillRequest"} {
			d.must(d.tab, "Network.deleteCookies", params{"name": "renewed", "domain": "app.test"})
			paused, done := d.pause("Response", "/renew?"+method)
			headers := append(paused["responseHeaders"].([]any), params{"name": "Set-Cookie", "value": "sid=" + sid["value"].(string) + "; Secure; Path=/"})
			d.resume(method, params{"requestId": paused["requestId"], "responseCode": 200, "responseHeaders": headers}, done)
			d.want(d.sent("app.test", "/after-"+method), session, "renewed="+canary)
		}
	})
	d.run("an expired stand-in deletes its cookie", func(d *fixture) {
		d.must(d.tab, "Network.setCookie", with(sid, params{"expires": 0}))
		if got := d.sent("app.test", "/deleted"); strings.Contains(got, "sid=") {
			d.Errorf("the site got %q", got)
		}
	})
	d.run("traces of the network are refused", func(d *fixture) {
		for _, p := range []params{{"categories": "v8,netlog"}, {"perfettoConfig": ""}, {"traceConfig": params{"includedCategories": []string{"disabled-by-default-*"}}}} {
			if _, err := d.browser.Call("Tracing.start", p); err == nil || !strings.Contains(err.Error(), "expose_cookies") {
				d.Errorf("%v: %v", p, err)
			}
		}
	})
	d.wantNoCanary()
	d.serve.Stop(t)
	d.want(d.serve.Stderr(), "Cookies left unset: 1.")
}

// This also shows that the browser does tell the canary in each of those ways.
func TestExposeCookiesShowsThem(t *testing.T) {
	d := newFixture(t, cookieSite, ", expose_cookies: true", sockets).connect()
	d.browse()
	d.want(methodsOf(d.heard(canary)), tellers...)
	t.Log(methodsOf(d.heard(canary)))
	if hidden := d.heard(standIn); len(hidden) > 0 {
		t.Errorf("stand-ins in %s", methodsOf(hidden))
	}
}

func TestPlaywrightStorageState(t *testing.T) {
	for keys, exposed := range map[string]bool{"": false, ", expose_cookies: true": true} {
		d := newFixture(t, cookieSite, keys, "")
		program := testenv.NewHome(t).Command(t, testenv.Node(t, "playwright-cookies.js")...)
		program.Env = append(program.Env, "SALLYPORT_CDP_URL="+d.serve.NewAddress(t))
		state := json.RawMessage(testenv.Run(t, program, 0))
		d.want(string(state), `"value":"dark"`)
		if strings.Contains(string(state), canary) != exposed || strings.Contains(string(state), standIn) == exposed || cdptest.Field(state, "document") != "theme=dark" {
			t.Errorf("exposed: %v, and the program has %s", exposed, state)
		}
		for _, path := range []string{"/routed", "/filtered", "/restored"} {
			d.want(path+" "+d.arrival(path).Header.Get("Cookie"), session)
		}
		if got := d.arrival("/cleared").Header.Get("Cookie"); strings.Contains(got, "sid=") {
			t.Errorf("after clearCookies the site got %q", got)
		}
		d.serve.Stop(t)
	}
}
