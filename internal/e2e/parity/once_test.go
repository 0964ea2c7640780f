package parity

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestCriticalHintsRepeatAReadAndNoWrite(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Accept-CH", "Sec-CH-Prefers-Color-Scheme")
		w.Header().Set("Critical-CH", "Sec-CH-Prefers-Color-Scheme")
		_, _ = io.WriteString(w, "<!doctype html>")
	}))
	browser := cdptest.StartServe(t, fmt.Sprintf("version: 1\nname: once\nbrowser: {path: %q}\nhosts: {write: [write.test, read.test]}\ncommits: {mode: allow}\n%s",
		testenv.Chromium(t), origin.Upstream("write.test", "read.test"))).Connect(t)
	browser.NewPage(t, "https://write.test/?_method=DELETE")
	browser.NewPage(t, "https://read.test/")
	cdptest.StartPlain(t, testenv.Chromium(t), origin.ChromiumFlags()...).NewPage(t, "https://plain.test/")
	for host, want := range map[string]int{"write.test": 1, "read.test": 2, "plain.test": 2} {
		origin.WantCount(t, want, func(a testenv.Arrival) bool { return a.Host == host && a.Path == "/" })
	}
}

// Chromium repeats every request of a connection that just ends.
func TestAnOverlongRequestDoesNotMakeChromiumRepeatAnother(t *testing.T) {
	over := make(chan struct{})
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "text/html"); r.URL.Path == "/pay" {
			<-over
		}
	}))
	tab := cdptest.StartServe(t, fmt.Sprintf("version: 1\nname: once\n%shosts: {write: [shop.test]}\ncommits: {mode: allow}\n%s",
		testenv.AnyBrowser(t), origin.Upstream("shop.test"))).Connect(t).NewPage(t, "https://shop.test/")
	tab.Eval(t, `void (paid = fetch("/pay", {method: "POST"}).catch(() => {}))`)
	origin.WaitFor(t, testenv.WriteTo("/pay"))
	got := tab.Eval(t, `fetch("/long", {headers: {long: "~".repeat(5 << 20)}}).then(r => r.status, () => "failed")`)
	close(over)
	if got != "failed" {
		t.Errorf("the overlong request got %v", got)
	}
	tab.Eval(t, `paid.then(() => fetch("/")).then(r => r.status)`)
	origin.WantCount(t, 1, testenv.WriteTo("/pay"))
}
