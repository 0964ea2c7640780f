package seal

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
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
	if _, err := os.Stat(filepath.Join(testenv.Root(), ".tools/venv/.installed-all")); err != nil {
		testenv.Missing(t, "browser-use")
	}
	d := newDesk(t, "commits: {hold: 1m}")
	var messages testenv.Journal[string]
	agent := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), ".tools/venv/bin/python"), "-u",
		filepath.Join(testenv.Root(), "testdata/clients/browser_use_sign_in.py"), tap(t, d.serve.NewAddress(t), &messages))
	agent.Dir = t.TempDir()
	agent.Env = append(os.Environ(), "HOME="+agent.Dir, "XDG_CONFIG_HOME="+agent.Dir, "XDG_CACHE_HOME="+agent.Dir, "ANONYMIZED_TELEMETRY=false")
	var output strings.Builder
	agent.Stdout, agent.Stderr = &output, &output
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = agent.Wait(); t.Failed() { // The test's context has ended it by now.
			t.Log(&output)
		}
	})
	d.arrival("/form")
	q := d.Await(nil)
	d.wantPasswords(0)
	d.Approve(q.ID)
	if err := agent.Wait(); err != nil || q.Kind != "sign_in" || d.answers() != 1 {
		t.Fatalf("%v, after %d questions, the first %s\n%s", err, d.answers(), q.Raw, &output)
	}
	d.wantFields("/session", fields{"user": user, "password": password})
	d.wantPasswords(1)

	// A picture shows the page's text.
	all := strings.Join(messages.All(), "\n")
	if !strings.Contains(output.String(), "Welcome "+sealed) || !strings.Contains(all, "Welcome "+sealed) || !strings.Contains(all, "Page.captureScreenshot") {
		t.Errorf("the agent did not see the echo as a placeholder:\n%s", &output)
	}
	d.wantNoTrace(all + output.String() + q.Raw)
}
