package chromium

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const updateService = "https://update.googleapis.com/service/update2/"

func TestOwnTraffic(t *testing.T) {
	// As Chromium 156 sends it when its component updater is left on.
	own := http.Header{"Sec-Fetch-Site": {"none"}, "Sec-Fetch-Mode": {"no-cors"}, "Sec-Fetch-Dest": {"empty"}}
	for address, want := range map[string]bool{
		updateService + "json": true,
		"https://update.googleapis.com:443/service/update2/json":         true,
		"http://update.googleapis.com/service/update2/json":              false,
		"https://update.googleapis.com.evil.test/service/update2/json":   false,
		"https://redirector.gvt1.com/edgedl/chrome/dict/en-us-10-2.bdic": true,
		"https://www.google.com/search":                                  false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if OwnTraffic(u, own) != want || OwnTraffic(u, http.Header{}) {
			t.Errorf("%s: want %v with the browser's headers, and false without", address, want)
		}
	}
}

// The test's proxy sends every name, Google's too, to the local origin.
func TestPageCannotPassForTheBrowser(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		r := launch(t, Options{Binary: binary}, nil)
		tab := r.NewPage(t, "https://app.test/")
		tab.Eval(t, `const at = "`+updateService+`";
			const forged = {"Sec-Fetch-Site": "none", "Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": "empty"};
			document.head.innerHTML = '<meta name=referrer content=no-referrer><link rel=prefetch href="' + at + 'prefetch">';
			fetch(at + "fetch", {mode: "no-cors", headers: forged});
			navigator.sendBeacon(at + "beacon");
			new Image().src = at + "image";
			new Worker(URL.createObjectURL(new Blob(['fetch("' + at + 'worker", {mode: "no-cors"})']))); 0`)
		arrived := func(name string) {
			r.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/service/update2/"+name })
		}
		for _, name := range []string{"fetch", "beacon", "image", "worker", "prefetch"} {
			arrived(name)
		}
		tab.Navigate(t, updateService+"navigation")
		arrived("navigation")

		// The agent can add headers over CDP. Chromium either fails such a request or overwrites them.
		tab.Must(t, "Network.enable", nil)
		tab.Must(t, "Network.setExtraHTTPHeaders", cdptest.Params{"headers": cdptest.Params{"Sec-Fetch-Site": "none"}})
		_, _ = tab.TryEval(`fetch("extra-headers", {mode: "no-cors", referrerPolicy: "no-referrer"}).then(() => 0)`)
		for _, a := range r.origin.Arrivals() {
			if OwnTraffic(&url.URL{Scheme: "https", Host: a.Host, Path: a.Path}, a.Header) {
				t.Errorf("%s passed for the browser's: %v", a.Path, a.Header)
			}
		}
	})
}

func TestBrowserSendsNothingOfItsOwn(t *testing.T) {
	withEachKind(t, func(t *testing.T, o Options) {
		r := launch(t, o, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			if r.URL.Path == "/" {
				_, _ = io.WriteString(w, `<html lang=fr><form method=post action=/in>Bonjour tout le monde
					<input name=email><input type=password name=password><input name=address><textarea></textarea></form>
					<textarea style="position: fixed; inset: 0; height: 99px">helo wrld </textarea>`)
			}
		}))
		tab := r.NewPage(t, "https://app.test/")
		tab.AwaitPaint(t)
		// A click and keys wake the spelling checker, once the page is idle; inserted text does not.
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			tab.Must(t, "Input.dispatchMouseEvent", cdptest.Params{"type": kind, "x": 20, "y": 10, "button": "left", "clickCount": 1})
		}
		for _, key := range "tpyo wrod " {
			tab.Must(t, "Input.dispatchKeyEvent", cdptest.Params{"type": "keyDown", "text": string(key)})
		}
		if typed, _ := tab.Eval(t, `document.querySelectorAll("textarea")[1].value`).(string); !strings.Contains(typed, "tpyo wrod ") {
			t.Fatalf("the keys did not reach the page: its text is %q", typed)
		}
		tab.Eval(t, "new Promise(done => requestIdleCallback(() => requestIdleCallback(() => done())))")
		for _, field := range []string{"email", "password"} {
			tab.Eval(t, "document.forms[0]."+field+".focus()")
			tab.Must(t, "Input.insertText", cdptest.Params{"text": field + "@app.test"})
		}
		tab.Eval(t, "document.forms[0].requestSubmit()")
		tab.WaitEvent(t, "Page.frameNavigated", "app.test/in")
		// Left on, the updater calls within about two seconds; no event marks its silence.
		r.NewPage(t, "https://app.test/last").Eval(t, "new Promise(done => setTimeout(done, 3000))")
		for _, name := range r.origin.Handshakes() {
			if name != "app.test" {
				t.Errorf("the browser called %s", name)
			}
		}
		for _, request := range r.plain.All() {
			t.Errorf("the browser called %s", request.URL)
		}
	})
}

func TestManagedPolicyIsInForce(t *testing.T) {
	r := launch(t, Options{Binary: find(t, testenv.Chromium(t))}, nil)
	got := r.NewPage(t, "chrome://prefs-internals/").Eval(t,
		"JSON.parse(document.body.innerText).profile.password_manager_leak_detection.value")
	if got != false {
		t.Errorf("password leak detection is %v", got)
	}
}
