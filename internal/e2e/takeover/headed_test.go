package takeover

import (
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestAHeadedBrowserIsWatchedAndTakenOverWhereRunSays(t *testing.T) {
	t.Parallel()
	origin, home := testenv.NewOrigin(t, http.HandlerFunc(site)), testenv.NewHome(t)
	policy := strings.Replace(policyFor(t, origin, ""), testenv.HeadlessShell(t), testenv.Chromium(t), 1)
	run := testenv.Start(t, home.Guarded(t, policy, testenv.Node(t, "playwright-take-over.js", "headed")))
	origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/shown/start" })

	p := signIn(t, origin, home.State())
	run.Output.Line(t, "", "watch it at "+p.base+p.runs+" ")
	p.sees("https://app.test/start")
	p.takeOver()
	run.Tell(t, "go on")
	p.click(0)
	p.arrives("/shown/sso")
	p.fillIn()
	p.click(2)
	p.arrives("/shown/home")
	p.sees("https://app.test/home")
	p.handBack()
	run.Exits(t, 0, "https://app.test/home: Signed in", "then: ORDERS")
}

// sees waits for a live picture of an address.
func (p *person) sees(address string) {
	p.Helper()
	p.liveFrame(`"jpeg":"/9j/`, address)
}
