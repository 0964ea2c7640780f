// Package operate tests runs, pause, resume, stop and approvers, with the real binary and a real browser.
package operate

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const shopPage = `<!doctype html><title>Shop</title>
<form method=post action=/order><input id=item name=item value=tea> <button id=pay>Pay now</button></form>`

func contains(t testing.TB, text any, wanted ...string) {
	t.Helper()
	testenv.Contains(t, fmt.Sprint(text), wanted...)
}

// shop is an origin, its policy and an operator.
type shop struct {
	*operator.Operator
	origin *testenv.Origin
	policy string
	serve  *cdptest.Serve

	answerSlow chan struct{} // close it to let /slow end
	script     atomic.Value  // a string that follows each page
}

func newShop(t testing.TB, browser string) *shop {
	s := &shop{answerSlow: make(chan struct{})}
	s.origin = testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			select {
			case <-s.answerSlow:
			case <-r.Context().Done():
			}
		}
		w.Header().Set("Content-Type", "text/html")
		script, _ := s.script.Load().(string)
		_, _ = io.WriteString(w, shopPage+script)
	}))
	s.policy = "version: 1\nname: shop\nhosts: {write: [shop.test]}\nbrowser: {path: " + browser + "}\n" + s.origin.Upstream("shop.test")
	return s
}

func servedShop(t testing.TB, browser string, args ...string) *shop {
	s := newShop(t, browser)
	s.start(t, args...)
	return s
}

func (s *shop) start(t testing.TB, args ...string) {
	s.serve = cdptest.StartServe(t, s.policy, args...)
	s.Operator = operator.At(t, s.serve.StateDir)
}

// visit starts a run, and returns its id too.
func (s *shop) visit(t testing.TB) (*cdptest.Client, *cdptest.Session, string) {
	client := s.serve.Connect(t)
	page := client.NewPage(t, "https://shop.test/")
	runs := s.Runs()
	return client, page, runs[len(runs)-1].ID
}

// order makes a write, and returns its question.
func (s *shop) order(t testing.TB, page *cdptest.Session) operator.Question {
	page.Eval(t, `void fetch("/order", {method: "POST", body: new URLSearchParams({item: "darjeeling"})})`)
	return s.Await(nil)
}

func (s *shop) arrived(t testing.TB, path string, want int) {
	t.Helper()
	s.origin.WantCount(t, want, func(a testenv.Arrival) bool { return a.Path == path })
}

func (s *shop) await(t testing.TB, path string) {
	t.Helper()
	s.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == path })
}

// ticks waits until the page's own timer has fetched n more times, which measures time as the page has it.
func (s *shop) ticks(t testing.TB, n int) {
	t.Helper()
	enough := len(s.origin.Arrivals()) + n
	s.origin.WaitFor(t, func(testenv.Arrival) bool { return len(s.origin.Arrivals()) >= enough })
}

const ticking = `setInterval(() => { new Image().src = "/tick?" + Math.random() }, 50)`
