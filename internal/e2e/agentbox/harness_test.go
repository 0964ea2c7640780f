package agentbox

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// noBrowser is the status of a run whose command succeeds without one.
const noBrowser = 123

// home is a user's folder, with the state folder and the policy inside it.
type home struct {
	*testing.T
	*testenv.Home
	origin *testenv.Origin
}

// asEachUser runs a test as ourselves and, if that is root, as an ordinary user too.
func asEachUser(t *testing.T, test func(t *testing.T, user *syscall.Credential)) {
	t.Run("own user", func(t *testing.T) { test(t, nil) })
	if testenv.CanChangeUser() {
		t.Run("ordinary user", func(t *testing.T) { test(t, testenv.Stranger(t)) })
	}
}

func newHome(t *testing.T, user *syscall.Credential, morePolicy string) *home {
	h := &home{T: t, Home: testenv.NewHome(t), origin: testenv.NewOrigin(t, http.HandlerFunc(site))}
	h.User = user
	for name, from := range map[string]string{"conf/ca.pem": h.origin.CAFile(), "files.py": "testdata/files.py", "home.py": "testdata/home.py", "tunnel.py": "testdata/tunnel.py"} {
		h.Write(t, name, testenv.ReadFile(t, from))
	}
	h.WriteProgram(t, "sallyport", testenv.ReadFile(t, testenv.Sallyport(t))) // The agent will try to move it.
	upstream := h.origin.Upstream("docs.test", "evil.test", "api.test", "eu.models.test", "api.anthropic.com", "shop.test")
	h.Write(h, "conf/policy.yaml", "version: 1\nname: box\nhosts: {read: [docs.test], write: [shop.test], allow_wildcards: true}\n"+
		"browser: {path: "+testenv.HeadlessShell(t)+"}\n"+strings.ReplaceAll(upstream, h.origin.CAFile(), "ca.pem")+"\n"+morePolicy)
	testenv.Check(t, os.Symlink("conf", h.Path("link")))
	return h
}

// boxed keeps the state folder two levels down, where files.py tries to move what is above it,
// and the temporary folder outside the home, where it moves a file of its own.
func (h *home) boxed(args ...string) *exec.Cmd {
	cmd := h.Command(h, append([]string{h.Path("sallyport"), "run", "--policy", "link/policy.yaml"}, args...)...)
	cmd.Env = append(cmd.Env, "SALLYPORT_STATE_DIR="+h.Path("var/state"), "TMPDIR="+os.TempDir())
	return cmd
}

// agentLayer lists the only run's entries at layer agent, as "verdict reason url;".
func (h *home) agentLayer() (lines string) {
	runs, err := records.Runs(h.Path("var/state"))
	testenv.Check(h.T, err)
	testenv.Check(h.T, records.Read(h.Path("var/state"), runs[0], func(e audit.Entry) error {
		if e.Layer == "agent" {
			lines += e.Verdict + " " + e.Reason + " " + e.URL + ";\n"
		}
		return nil
	}))
	return lines
}

func (h *home) report() string {
	out, _ := testenv.Try(h, h.Command(h, h.Path("sallyport"), "report", "--state-dir", h.Path("var/state"), "last"))
	return out
}
