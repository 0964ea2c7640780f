package exfiltration

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestABodyIsAskedAboutThoughThePageUsesItsAddress(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<!doctype html><link rel=icon href="data:,"><a href=/linked>Search</a>
<script>lookUp = (path) => fetch(path, {method: "POST", body: "q=tea"}).then((reply) => reply.status)</script>`)
	}))
	serve := cdptest.StartServe(t, "version: 1\nname: p\nhosts: {write: [app.test], read: [docs.test], private: [app.test]}\n"+
		"queries: [{host: docs.test, path: /search}, {host: docs.test, path: /linked}]\n"+
		"browser: {path: "+testenv.HeadlessShell(t)+"}\n"+origin.Upstream("app.test", "docs.test"))
	d := &fixture{T: t, Operator: operator.At(t, serve.StateDir), origin: origin, serve: serve, browser: serve.Connect(t)}
	d.tab = d.browser.NewPage(t, "")
	d.visit("https://app.test/home", "https://docs.test/start")
	pageAsks := func(path string) {
		if status := d.tab.Eval(t, `lookUp("`+path+`")`); status != float64(http.StatusOK) {
			t.Fatalf("the page's own query got %v", status)
		}
	}
	for _, path := range []string{"/search", "/linked"} {
		pageAsks(path)
		d.script(`fetch("` + path + `", {method: "POST", body: "q=` + secret + `"})`)
		d.Decline(d.question().ID)
		pageAsks(path)
	}
	for _, a := range origin.Arrivals() {
		if strings.Contains(string(a.Body), secret) {
			t.Errorf("%s got %s", a.Path, a.Body)
		}
	}
	d.wantQuestions(2)
}
