package credentials

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
)

// tap relays one CDP connection, and keeps every message of both directions.
func tap(t *testing.T, to string, messages *testenv.Journal[string]) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		browser, _, err := websocket.Dial(ctx, to, nil)
		if err != nil {
			return
		}
		client, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		relay := func(from, to *websocket.Conn) {
			defer cancel()
			from.SetReadLimit(-1)
			for {
				kind, data, err := from.Read(ctx)
				if messages.Add(string(data)); err != nil || to.Write(ctx, kind, data) != nil {
					return
				}
			}
		}
		go relay(browser, client)
		relay(client, browser)
	}))
	t.Cleanup(server.Close)
	return "ws" + strings.TrimPrefix(server.URL, "http")
}

func TestTheCanaryReachesTheOriginOnceAndNothingElse(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "commits: {hold: 1m}")
	var messages testenv.Journal[string]
	agent := testenv.Start(t, testenv.NewHome(t).Command(t, testenv.Python(t, "browser_use_sign_in.py", tap(t, d.serve.NewAddress(t), &messages))...))
	d.arrival("/form")
	q := d.Await(nil)
	d.wantPasswords(0)
	d.Approve(q.ID)
	output := agent.Exits(t, 0)
	if q.Kind != "sign_in" || d.answers() != 1 {
		t.Fatalf("%d questions, the first %s", d.answers(), q.Raw)
	}
	d.wantFields("/session", fields{"user": user, "password": password})
	d.wantPasswords(1)

	// A picture shows the page's text.
	all := strings.Join(messages.All(), "\n")
	if !strings.Contains(output, "Welcome "+placeholder) || !strings.Contains(all, "Welcome "+placeholder) || !strings.Contains(all, "Page.captureScreenshot") {
		t.Errorf("the agent did not see the echo as a placeholder:\n%s", output)
	}
	d.wantNoTrace(all + output + q.Raw)
}
