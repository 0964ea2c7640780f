package cookies

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type (
	params  = cdptest.Params
	arrival = testenv.Arrival
)

const canary = "CANARY7f3a"

// A fixture is one browser, with all that its client was told.
type fixture struct {
	*testing.T
	origin  *testenv.Origin
	serve   *cdptest.Serve
	browser *cdptest.Client
	tab     *cdptest.Session
	replies *testenv.Journal[string]
}

func newFixture(t *testing.T, site http.HandlerFunc, browserKeys, more string, args ...string) *fixture {
	origin := testenv.NewOrigin(t, site)
	serve := cdptest.StartServe(t, "version: 1\nname: p\nhosts: {write: [app.test, other.test]}\n"+more+
		"\nbrowser: {path: "+testenv.HeadlessShell(t)+browserKeys+"}\n"+origin.Upstream("app.test", "other.test"), args...)
	return &fixture{T: t, origin: origin, serve: serve, replies: &testenv.Journal[string]{}}
}

func (d *fixture) connect() *fixture {
	d.browser = d.serve.Connect(d.T)
	d.tab = d.browser.NewPage(d.T, "")
	return d
}

func (d *fixture) run(name string, test func(d *fixture)) {
	d.Run(name, func(t *testing.T) {
		sub := *d
		sub.T = t
		test(&sub)
	})
}

func (d *fixture) must(s *cdptest.Session, method string, p params) json.RawMessage {
	d.Helper()
	reply := s.Must(d.T, method, p)
	d.replies.Add(method + " " + string(reply))
	return reply
}

// start sends a command that may be held, and returns where its error will come.
func (d *fixture) start(method string, p params) chan error {
	done := make(chan error, 1)
	go func() {
		reply, err := d.tab.Call(method, p)
		d.replies.Add(method + " " + string(reply))
		done <- err
	}()
	return done
}

func (d *fixture) finish(done chan error) {
	d.Helper()
	if err := <-done; err != nil {
		d.Fatal(err)
	}
}

// heard returns the replies and events that hold a text.
func (d *fixture) heard(text string) (messages []string) {
	all := d.replies.All()
	for _, event := range d.browser.Events() {
		all = append(all, event.Method+" "+string(event.Params))
	}
	for _, message := range all {
		if at := strings.Index(message, text); at >= 0 {
			method, _, _ := strings.Cut(message, " ")
			messages = append(messages, method+" … "+message[max(0, at-80):min(len(message), at+80)])
		}
	}
	return messages
}

func (d *fixture) wantNoCanary() {
	d.Helper()
	for _, message := range d.heard(canary) {
		d.Errorf("the client was told: %s", message)
	}
}

func (d *fixture) arrival(path string) testenv.Arrival {
	d.Helper()
	return d.origin.WaitFor(d.T, func(a testenv.Arrival) bool { return a.Path == path })
}

func (d *fixture) want(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("%q is not in %.2000s", part, text)
		}
	}
}
