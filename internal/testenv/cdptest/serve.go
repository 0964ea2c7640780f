package cdptest

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

// raceStatus is what a program exits with once it has found a data race.
const raceStatus = 66

// Serve is a running `sallyport serve`.
type Serve struct {
	URL, MetricsURL, StateDir, PolicyFile string
	Process                               *testenv.Process

	records records
}

// StartServe runs the real program with this policy, and any further arguments, until the test ends.
func StartServe(t testing.TB, policyYAML string, args ...string) *Serve {
	t.Helper()
	home := testenv.NewHome(t)
	s := &Serve{StateDir: home.State(), PolicyFile: home.Write(t, "policy.yaml", policyYAML)}
	if at := slices.Index(args, "--state-dir"); at >= 0 {
		s.StateDir = args[at+1]
	}
	s.Process = testenv.Start(t, home.Sallyport(t, append([]string{"serve", "--state-dir", s.StateDir,
		"--policy", s.PolicyFile, "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"}, args...)...))
	t.Cleanup(func() { s.Stop(t) })
	s.URL = s.Process.Output.After(t, "sallyport: listening on ")
	s.MetricsURL = s.Process.Output.After(t, "sallyport: metrics on ")
	return s
}

// WaitLog returns the first line of its log, past or future, that holds text.
func (s *Serve) WaitLog(t testing.TB, text string) string {
	t.Helper()
	return s.Process.Output.Line(t, "", text)
}

// Stop sends SIGINT, which does not drain, and waits for the exit, after which the record is whole.
func (s *Serve) Stop(t testing.TB) {
	t.Helper()
	_ = s.Process.Signal(syscall.SIGINT)
	if s.Process.Status(t, testenv.Patience) == raceStatus {
		t.Error("the race detector ended sallyport")
	}
}

// Stderr returns what the program has printed so far.
func (s *Serve) Stderr() string { return s.Process.Output.String() }

// NewAddress returns the ws:// address of a new run.
func (s *Serve) NewAddress(t testing.TB) string {
	t.Helper()
	return Field(get(t, s.URL+"/json/version"), "webSocketDebuggerUrl")
}

// Connect starts a new run and connects to its browser.
func (s *Serve) Connect(t testing.TB) *Client {
	t.Helper()
	return Dial(t, s.NewAddress(t))
}

// Metrics returns the Prometheus page.
func (s *Serve) Metrics(t testing.TB) string {
	t.Helper()
	return string(get(t, s.MetricsURL))
}

func get(t testing.TB, url string) []byte {
	t.Helper()
	status, body := testenv.Get(t, url)
	if status != http.StatusOK {
		t.Fatalf("GET %s: status %d: %s", url, status, body)
	}
	return []byte(body)
}
