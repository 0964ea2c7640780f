package parity

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// prefetchSite lets all be cached. Its service worker keeps whatever answer it gets, as many do.
func prefetchSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=600")
	w.Header().Set("Content-Type", "text/html")
	text := "<!doctype html><body>the page"
	if strings.HasSuffix(r.URL.Path, ".js") {
		w.Header().Set("Content-Type", "text/javascript")
		text = `document.body.textContent = "the script"`
	}
	if r.URL.Path == "/kept/worker.js" {
		text = `onfetch = e => e.respondWith(caches.open("all").then(async c => await c.match(e.request) ??
			fetch(e.request).then(async r => (await c.put(e.request, r.clone()), r))))`
	}
	_, _ = io.WriteString(w, text)
}

func TestWhatWasPrefetchedShowsWhenItIsUsed(t *testing.T) {
	const (
		add   = `const add = (tag, set) => new Promise(done => document.body.append(Object.assign(document.createElement(tag), set, {onload: done, onerror: done})));`
		click = `document.body.appendChild(Object.assign(document.createElement("a"), {href: "%s"})).click()`
	)
	useAll := func(browser *cdptest.Client) {
		tab := browser.NewPage(t, "https://shop.test/")
		tab.Must(t, "Preload.enable", nil)
		shows := func(what, want string) {
			t.Helper()
			if got := tab.Eval(t, "document.body.textContent"); got != want {
				t.Errorf("%s: the page shows %q", what, got)
			}
		}
		follow := func(link string) {
			tab.Eval(t, fmt.Sprintf(click, link))
			tab.WaitEvent(t, "Page.frameNavigated", link)
			testenv.Eventually(t, "the load", func() bool { return tab.Eval(t, "document.readyState") == "complete" })
			shows(link, "the page")
		}
		tab.Eval(t, `fetch("/next", {headers: {Purpose: "prefetch", "X-Sec-Purpose": "prefetch", Sec_Purpose: "prefetch"}}).then(r => r.text()).then(html => { document.body.innerHTML = html })`)
		shows("a script's prefetch", "the page")
		tab.Eval(t, `navigator.serviceWorker.register("/kept/worker.js").then(r => new Promise(done => r.installing.onstatechange = () => r.active && done()))`)

		for _, folder := range []string{"/plain/", "/kept/"} {
			tab.Navigate(t, "https://shop.test"+folder)
			tab.Eval(t, `{`+add+`Promise.all([add("link", {rel: "prefetch", href: "linked"}), add("link", {rel: "prefetch", as: "script", href: "a.js"})])
				.then(() => add("script", {src: "a.js"})).then(() => 1) }`)
			shows(folder+"a.js", "the script")
			follow(folder + "linked")

			tab.Eval(t, `{`+add+`void add("script", {type: "speculationrules", text: '{"prefetch": [{"urls": ["guessed"]}]}'}) }`)
			_, err := browser.Wait(func(m cdptest.Message) bool {
				status := cdptest.Field(m.Params, "status")
				return strings.HasSuffix(cdptest.Field(m.Params, "prefetchUrl"), folder+"guessed") && (status == "Ready" || status == "Failure")
			})
			testenv.Check(t, err)
			follow(folder + "guessed")
		}
	}
	origin := testenv.NewOrigin(t, http.HandlerFunc(prefetchSite))
	useAll(cdptest.StartPlain(t, testenv.Chromium(t), origin.ChromiumFlags()...))
	if t.Failed() {
		t.Fatal("That was plain Chromium.")
	}

	origin = testenv.NewOrigin(t, http.HandlerFunc(prefetchSite))
	serve := cdptest.StartServe(t, fmt.Sprintf("version: 1\nname: prefetch\nbrowser: {path: %q}\nhosts: {write: [shop.test]}\n%s", testenv.Chromium(t), origin.Upstream("shop.test")))
	browser, person := serve.Connect(t), operator.At(t, serve.StateDir)
	useAll(browser)
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "prefetch" && strings.HasSuffix(l.URL, "/plain/a.js") })

	// A prefetched link that commits waits for a person, as any fetch of it does.
	browser.NewPage(t, "https://shop.test/").Eval(t, `void fetch("/items/7/delete", {headers: {Purpose: "prefetch"}})`)
	person.Decline(person.Await(nil).ID)
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "declined" && l.Type == "request" })
	origin.WantCount(t, 0, func(a testenv.Arrival) bool { return a.Path == "/items/7/delete" })
}
