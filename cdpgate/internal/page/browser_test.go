package page_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/forms"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/notes"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// tab is a page of real Chromium, with the library loaded in an isolated world as the gate loads it.
type tab struct {
	*cdptest.Session
	world int
}

// The control under test has the attribute x.
const helpers = `
function show(html) { document.body.setHTMLUnsafe(html); }
function marked() { return elementsIn(document, "[x]")[0]; }
function verdict(control) { return !control ? "none" : control.signIn ? "sign-in" : control.commit ? "commit" : "free"; }
`

func openTab(t testing.TB) tab {
	t.Helper()
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		// Markup under test loads and runs nothing.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		_, _ = w.Write([]byte("<!doctype html><title>Shop</title><body>"))
	}))
	session := cdptest.StartPlain(t, testenv.HeadlessShell(t), origin.ChromiumFlags()...).NewPage(t, "https://shop.test/here")
	var world struct{ ExecutionContextID int }
	if err := json.Unmarshal(session.Must(t, "Page.createIsolatedWorld", cdptest.Params{"frameId": session.TargetID}), &world); err != nil {
		t.Fatal(err)
	}
	b := tab{session, world.ExecutionContextID}
	b.must(t, nil, page.Library()+credentials.Source+forms.Source+notes.ConfirmationSource+helpers)
	return b
}

// run evaluates script in the library's world, and returns the message of what it throws.
func (b tab) run(t testing.TB, result any, script string) (thrown string) {
	t.Helper()
	raw := b.Must(t, "Runtime.evaluate", cdptest.Params{"expression": script, "contextId": b.world, "awaitPromise": true, "returnByValue": true})
	var reply struct {
		Result struct{ Value json.RawMessage }
	}
	if err := json.Unmarshal(raw, &reply); err != nil {
		t.Fatal(err)
	}
	if thrown = cdptest.Field(raw, "exceptionDetails", "exception", "description"); thrown == "" && result != nil {
		if err := json.Unmarshal(reply.Result.Value, result); err != nil {
			t.Fatalf("%v: %.300s", err, raw)
		}
	}
	return thrown
}

func (b tab) must(t testing.TB, result any, script string) {
	t.Helper()
	if thrown := b.run(t, result, script); thrown != "" {
		t.Fatalf("%.200s: %s", script, thrown)
	}
}

// on shows markup and evaluates an expression.
func (b tab) on(t testing.TB, html string, result any, expression string) {
	t.Helper()
	b.must(t, result, "show("+literal(html)+");"+expression)
}

func literal(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
