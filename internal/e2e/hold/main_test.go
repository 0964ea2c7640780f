// Package hold shows how the ordinary programs of testdata/clients take a held or refused commit.
package hold

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Only "Pay now" and "Send" are commits by their names. "Send" gives up after 2 s.
const shopPage = `<!doctype html><title>Shop</title>
<form method=post action=/order><label>Item <input id=item name=item value=tea></label> <button id=pay>Pay now</button></form>
<button id=more onclick="if (confirm('Order the same again?')) fetch('/again', {method: 'POST'})">More</button>
<button id=also onclick="if (confirm('With biscuits?')) fetch('/biscuits', {method: 'POST'})">Also</button>
<button id=send onclick="fetch('/send', {method: 'POST', body: item.value, signal: AbortSignal.timeout(2000)}).then(() => this.id = 'thanks')">Send</button>
<button id=details onclick="fetch('/details', {method: 'POST', body: item.value})">Details</button>`

const restlessScript = `<script>setInterval(() => item.value = Date.now(), 10)</script>`

func (v *visit) shop(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	page := shopPage
	if r.Method == http.MethodPost {
		page = `<!doctype html><title>Shop</title><h1 id=thanks>Thank you</h1>`
	} else if v.restless.Load() {
		page += restlessScript
	}
	_, _ = io.WriteString(w, page)
}

// A visit is one program at the shop, and the person who answers for it.
type visit struct {
	*testing.T
	*operator.Operator
	*testenv.Process
	home     *testenv.Home
	origin   *testenv.Origin
	policy   string
	restless atomic.Bool // the form's value keeps changing
	stdout   testenv.Stream
}

// newVisit takes further lines of the policy. The headless shell starts in half the time.
func newVisit(t *testing.T, policy string) *visit {
	t.Helper()
	v := &visit{T: t, home: testenv.NewHome(t)}
	v.origin = testenv.NewOrigin(t, http.HandlerFunc(v.shop))
	v.policy = "version: 1\nname: shop\nhosts: {write: [shop.test]}\nbrowser: {path: " + testenv.HeadlessShell(t) + "}\n" +
		policy + "\n" + v.origin.Upstream("shop.test")
	v.Operator = operator.At(t, v.home.State())
	return v
}

// guarded puts `sallyport run` in front of a command.
func (v *visit) guarded(command []string) []string {
	v.home.Write(v.T, "policy.yaml", v.policy)
	return v.home.RunLine(v.T, command)
}

func run(t *testing.T, policy string, command []string) *visit {
	t.Helper()
	v := newVisit(t, policy)
	v.start(v.guarded(command))
	return v
}

func (v *visit) start(command []string) {
	v.Helper()
	cmd := v.home.Command(v.T, command...)
	cmd.Stdout = &v.stdout
	v.Process = testenv.Start(v.T, cmd)
	v.Cleanup(func() { v.Logf("stdout:\n%s", &v.stdout) })
}

// question waits for one of this kind, and checks that nothing was written before it.
func (v *visit) question(kind string) operator.Question {
	v.Helper()
	q := v.Await(nil)
	if q.Kind != kind {
		v.Fatalf("want a question of kind %s, got %s", kind, q.Raw)
	}
	v.wantWrites(0)
	return q
}

// wantLine waits for the program to say of a step something that holds the text.
func (v *visit) wantLine(step, text string) {
	v.Helper()
	v.stdout.Line(v.T, step, text)
}

func (v *visit) wantWrites(want int) {
	v.Helper()
	v.origin.WantCount(v.T, want, testenv.IsWrite)
}

// finish waits for a clean exit, and counts the writes of the whole visit.
func (v *visit) finish(writes int) {
	v.Helper()
	v.Exits(v.T, 0)
	v.wantWrites(writes)
}
