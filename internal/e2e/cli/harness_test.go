// Package cli tests `run` and `serve` with the real binary and a real browser.
package cli

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
)

const agentVariable = "CLI_TEST_IS_AGENT"

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a home folder with a policy that reads docs.test from origin.
type site struct {
	*testenv.Home
	origin *testenv.Origin
}

func newSite(t *testing.T, morePolicy string) *site {
	t.Helper()
	testenv.Chromium(t)
	// The name tries the shim's quoting, and is too long for a socket's address.
	home := testenv.NewNamedHome(t, "it's $a "+strings.Repeat("long", 25))
	s := &site{Home: home, origin: testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<title>docs</title>")
	}))}
	s.Write(t, "ca.pem", testenv.ReadFile(t, s.origin.CAFile()))
	upstream := strings.ReplaceAll(s.origin.Upstream("docs.test", "evil.test"), s.origin.CAFile(), "ca.pem")
	s.Write(t, "policy.yaml", "version: 1\nname: cli\nhosts: {read: [docs.test]}\n"+upstream+"\n"+morePolicy)
	return s
}

// withoutRoot makes later commands run unprivileged, as they do anyway when the tests are not root's.
func (s *site) withoutRoot(t *testing.T) {
	if testenv.CanChangeUser() {
		s.User = testenv.Stranger(t)
	} else {
		t.Log("the tests have no privilege to give up")
	}
}

func (s *site) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := s.Sallyport(t, append([]string{"run", "--policy", s.Path("policy.yaml")}, args...)...)
	cmd.Env = append(cmd.Env, agentVariable+"=1")
	return cmd
}

// isAgent is true in the copy of a test that agentCommand started.
func isAgent() bool { return os.Getenv(agentVariable) != "" }

// agentCommand runs the calling test again, as the agent.
func (s *site) agentCommand(t *testing.T) *exec.Cmd {
	argv := testenv.ThisTest(t)
	argv[0] = s.Reachable(t, argv[0])
	return s.command(t, append([]string{"--"}, argv...)...)
}

// record returns the entries of the site's only run, which must verify.
func (s *site) record(t *testing.T) (entries []audit.Entry, count map[string]int) {
	t.Helper()
	runs, err := records.Runs(s.State())
	if err != nil || len(runs) != 1 {
		t.Fatalf("runs %v, %v; want one", runs, err)
	}
	_, err = records.Verify(s.State(), runs[0])
	testenv.Check(t, err)
	count = map[string]int{}
	testenv.Check(t, records.Read(s.State(), runs[0], func(e audit.Entry) error {
		entries = append(entries, e)
		count[e.Type]++
		return nil
	}))
	return entries, count
}
