package operate

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

// consoleAPI calls a console as a script would.
type consoleAPI struct {
	t           *testing.T
	client      *http.Client
	base, token string
	header      http.Header
}

func signIn(t *testing.T, link string, config *tls.Config, header http.Header) (c *consoleAPI, session string) {
	base, code, _ := strings.Cut(strings.TrimSpace(link), "/sign-in#")
	jar, _ := cookiejar.New(nil)
	c = &consoleAPI{t: t, base: base, header: header, client: &http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: config}}}
	session = c.call("POST", "/session", `{"code":"`+code+`"}`)
	var reply struct{ Token string }
	testenv.Check(t, json.Unmarshal([]byte(session), &reply))
	c.token = reply.Token
	return c, session
}

func (c *consoleAPI) call(method, path, body string) string {
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.base+"/api/v1"+path, strings.NewReader(body))
	testenv.Check(c.t, err)
	if c.header != nil {
		r.Header = c.header.Clone()
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Sallyport-Session", c.token)
	response, err := c.client.Do(r)
	testenv.Check(c.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	testenv.Check(c.t, err)
	return string(text)
}

func TestAServedConsoleApprovesAndLogsNoSecret(t *testing.T) {
	s := servedShop(t, testenv.HeadlessShell(t))
	taken, err := net.Listen("tcp", "127.0.0.1:9224") // as a second service would, with --listen
	testenv.Check(t, err)
	defer func() { _ = taken.Close() }()
	link, err := s.Try("console")
	testenv.Check(t, err)
	s.serve.WaitLog(t, "127.0.0.1:9224 is taken")
	c, _ := signIn(t, link, nil, nil)
	_, page, run := s.visit(t)
	q := s.order(t, page)
	var cards []struct{ Version string }
	testenv.Check(t, json.Unmarshal([]byte(c.call("GET", "/questions", "")), &cards))
	contains(t, c.call("POST", "/questions/"+q.ID+"/answer", `{"approve":true,"version":"old"}`), "page_changed")
	s.arrived(t, "/order", 0)
	contains(t, c.call("POST", "/questions/"+q.ID+"/answer", `{"approve":true,"version":"`+cards[0].Version+`"}`), `"approved"`, "in the console")
	s.await(t, "/order")
	contains(t, c.call("POST", "/runs/"+run+"/stop", ""), `"ended"`)
	contains(t, c.call("GET", "/runs", ""), run, "in the console")
	s.serve.Stop(t)
	record, err := os.ReadFile(filepath.Join(s.serve.StateDir, "runs", run, "audit.jsonl"))
	testenv.Check(t, err)
	_, code, _ := strings.Cut(strings.TrimSpace(link), "#")
	if logs := s.serve.Stderr() + string(record); strings.Contains(logs, code) || strings.Contains(logs, c.token) {
		t.Error("a code or token was logged")
	}
}

func TestAConsoleOffLoopbackHasTLSAndReloadsItsProxySecret(t *testing.T) {
	dir := t.TempDir()
	cert, key, roots := testenv.Certificate(t, dir)
	secret, first, second := filepath.Join(dir, "secret"), strings.Repeat("a", 32), strings.Repeat("b", 32)
	testenv.Check(t, os.WriteFile(secret, []byte(first), 0o600))
	s := servedShop(t, testenv.HeadlessShell(t), "--console", "0.0.0.0:0", "--tls-cert", cert, "--tls-key", key,
		"--sso-proxy", "127.0.0.1", "--sso-secret-file", secret, "--sso-header", "X-Email", "--sso-viewer", "vic@corp.test")
	link, err := s.Try("console")
	testenv.Check(t, err)
	base, _, _ := strings.Cut(link, "/sign-in")
	contains(t, base, "https://")
	c, session := signIn(t, base, &tls.Config{RootCAs: roots}, http.Header{"X-Email": {"vic@corp.test"}, "Sallyport-Proxy-Secret": {first}})
	contains(t, session, "vic@corp.test", `"viewer"`)
	testenv.Check(t, os.WriteFile(secret, []byte(second), 0o600))
	testenv.Check(t, s.serve.Process.Signal(syscall.SIGHUP))
	s.serve.WaitLog(t, "reloaded")
	contains(t, c.call("GET", "/session", ""), "bad_proxy")
	c.header.Set("Sallyport-Proxy-Secret", second)
	contains(t, c.call("GET", "/session", ""), `"viewer"`)
}

func TestAViewersGroupGetsOnlyAViewersLink(t *testing.T) {
	const viewers, agents = 54324, 54325 // no account has them
	home := testenv.NewHome(t)
	home.User = testenv.Stranger(t)
	s := servedShop(t, testenv.HeadlessShell(t), "--viewer-group", "54324", "--allow-group", "54325")
	testenv.Check(t, os.Chmod(filepath.Dir(s.serve.StateDir), 0o711))
	as := func(group uint32, command string) (stdout, stderr string) {
		var out testenv.Stream
		home.User.Groups = []uint32{group}
		cmd := home.Sallyport(t, command, "--state-dir", s.serve.StateDir)
		cmd.Stdout = &out
		stderr, _ = testenv.Try(t, cmd)
		return out.String(), stderr
	}
	link, said := as(viewers, "console")
	contains(t, said, "as a viewer")
	_, session := signIn(t, link, nil, nil)
	contains(t, session, `"viewer"`, "uid 54321")
	_, said = as(viewers, "questions")
	contains(t, said, "not_admitted")
	if link, said = as(agents, "console"); link != "" {
		t.Errorf("an agent's group got %s, %s", link, said)
	}
}

func TestARunOpensItsConsoleForAPersonAndNotForItsAgent(t *testing.T) {
	home := testenv.NewHome(t)
	agent := []string{"sh", "-c", `"$0" console --state-dir "$1"; echo "status $?"; exec sleep 600`, testenv.Sallyport(t), home.State()}
	run := testenv.Start(t, home.Guarded(t, newShop(t, testenv.HeadlessShell(t)).policy, agent))
	said, _ := run.Output.Next(t, `status \d+\n`)
	contains(t, said, "is live", "status 1\n")

	link, err := operator.At(t, home.State()).Try("console")
	testenv.Check(t, err)
	c, _ := signIn(t, link, nil, nil)
	var runs []struct{ ID string }
	testenv.Check(t, json.Unmarshal([]byte(c.call("GET", "/runs", "")), &runs))
	contains(t, c.call("POST", "/runs/"+runs[0].ID+"/stop", ""), `"ended"`) // The reply leaves before the process does.
	run.Exits(t, 124)

	replay := testenv.Start(t, home.Sallyport(t, "console", "--replay"))
	c, _ = signIn(t, replay.Output.Line(t, "http", "/sign-in#"), nil, nil)
	contains(t, c.call("GET", "/runs/"+runs[0].ID+"/timeline", ""), `"whole"`)
	testenv.Check(t, replay.Signal(syscall.SIGINT))
	replay.Exits(t, 0)
}
