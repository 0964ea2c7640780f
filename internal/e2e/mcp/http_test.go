package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	shopURL    = "https://shop.test"
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	ping       = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
)

// shop is `serve` before a site whose /pay needs an approval, and whose page /beacon writes by itself where a rule allows it.
type shop struct {
	*cdptest.Serve
	origin *testenv.Origin
	person *operator.Operator
	forms  formHandler
}

func shopPolicy(t *testing.T, origin *testenv.Origin, name, more string) string {
	return fmt.Sprintf(`version: 1
name: %s
browser: {path: %q}
hosts: {write: [shop.test]}
actions: [{name: beacon, verdict: allow, request: {method: POST, path: /seen}}]
%s
%s`, name, testenv.HeadlessShell(t), more, origin.Upstream("shop.test"))
}

func newShop(t *testing.T, flags ...string) *shop {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!doctype html><title>shop</title>"+map[string]string{
			"/":       `<form method=post action=/pay><label>Amount <input name=amount value=12></label><button>Pay now</button></form>`,
			"/pay":    "Paid in full",
			"/beacon": `<script>fetch("/seen", {method: "POST", body: "x"})</script>Welcome`,
		}[r.URL.Path])
	}))
	s := cdptest.StartServe(t, shopPolicy(t, origin, "shop", ""), flags...)
	return &shop{Serve: s, origin: origin, person: operator.At(t, s.StateDir)}
}

func (s *shop) tokenCommand(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Sallyport(t), append([]string{"token", "--state-dir", s.StateDir}, args...)...).Output()
	testenv.Check(t, err)
	return strings.TrimSpace(string(out))
}

func (s *shop) token(t *testing.T, name, role string, flags ...string) string {
	return s.tokenCommand(t, append([]string{"create", name, "--policy", "shop", "--role", role}, flags...)...)
}

func (s *shop) reload(t *testing.T, policy string) {
	testenv.Check(t, os.WriteFile(s.PolicyFile, []byte(policy), 0o600))
	testenv.Check(t, s.Process.Signal(syscall.SIGHUP))
}

func (s *shop) wantWrites(t *testing.T, path string, want int) {
	t.Helper()
	for _, a := range s.origin.Arrivals() {
		if a.Method == http.MethodPost && a.Path == path {
			want--
		}
	}
	if want != 0 {
		t.Errorf("the origin has %d writes to %s too many", -want, path)
	}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (s *shop) connect(t *testing.T, token string) *Client {
	t.Helper()
	return s.connectAs(t, token, "test", "", "2025-11-25")
}

func (s *shop) connectAs(t *testing.T, token, program, query, version string) *Client {
	t.Helper()
	c := &Client{}
	session, err := sdk.NewClient(&sdk.Implementation{Name: program, Version: "1"}, &sdk.ClientOptions{
		ElicitationHandler:          s.forms,
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { c.Progress.Add(r.Params.Message) },
	}).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.URL + "/p/shop/mcp" + query, HTTPClient: &http.Client{Transport: bearer(token)}},
		&sdk.ClientSessionOptions{ProtocolVersion: version})
	testenv.Check(t, err)
	c.ClientSession = session
	t.Cleanup(func() { _ = session.Close() })
	return c
}

// send makes a POST, or with no body a GET, and returns once the headers have come.
func send(t *testing.T, url, token, body string, header ...string) *http.Response {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testenv.Check(t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	testenv.Check(t, err)
	return response
}

// ask gives the status, the reason code, the session and the body on one line.
func ask(t *testing.T, url, token, body string, header ...string) string {
	t.Helper()
	response := send(t, url, token, body, header...)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	testenv.Check(t, err)
	return fmt.Sprintf("%d %s session=%s %s", response.StatusCode, response.Header.Get("Sallyport-Reason"), response.Header.Get("Mcp-Session-Id"), text)
}

func sessionIn(answer string) string {
	_, rest, _ := strings.Cut(answer, "session=")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

func (s *shop) awaitSessionEnd(t *testing.T, token, id string) {
	t.Helper()
	testenv.Eventually(t, "the session's end", func() bool {
		return strings.HasPrefix(ask(t, s.URL+"/mcp", token, ping, "Mcp-Session-Id", id), "404")
	})
}

func TestAnMCPTokenOpensOnlyItsOwnRoute(t *testing.T) {
	const cdpToken = "a-token-for-cdp-clients"
	cdpFile := filepath.Join(t.TempDir(), "token")
	testenv.Check(t, os.WriteFile(cdpFile, []byte(cdpToken), 0o600))
	s := newShop(t, "--token-file", cdpFile, "--console", "127.0.0.1:0")
	mine, second := s.token(t, "mine", "author"), s.token(t, "second", "author")
	foreign := s.tokenCommand(t, "create", "foreign", "--policy", "payroll", "--role", "author")
	brief := s.token(t, "brief", "author", "--expires", "1s")
	route := s.URL + "/mcp"
	id := sessionIn(ask(t, route, mine, initialize))
	for _, c := range []struct {
		want, path, token, body string
		header                  []string
	}{
		{"200", "/p/shop/mcp", mine, initialize, nil},
		{"200", "/mcp", mine, ping, []string{"Mcp-Session-Id", id}},
		{"404 not_admitted", "/mcp", second, ping, []string{"Mcp-Session-Id", id}},
		{"401 not_admitted", "/mcp", "", initialize, nil}, // though the peer is the service's own user
		{"401 not_admitted", "/mcp", cdpToken, initialize, nil},
		{"401 not_admitted", "/mcp", mine + "x", initialize, nil},
		{"401 not_admitted", "/p/payroll/mcp", "", initialize, nil},
		{"403 not_admitted", "/mcp", foreign, initialize, nil},
		{"404 not_admitted", "/p/payroll/mcp", foreign, initialize, nil},
		{"403 not_admitted", "/mcp", mine, initialize, []string{"Origin", shopURL}},
		{"403 not_admitted", "/" + mine + "/mcp", "", initialize, nil},
		{"404 bad_request", "/" + cdpToken + "/mcp", "", initialize, nil},
		{"405 bad_request", "/mcp", mine, "", nil},
		{"413 limit", "/mcp", mine, initialize + strings.Repeat(" ", 1<<20), nil},
		{"400", "/mcp", mine, "{", nil},
		{"200", "/json/version", cdpToken, "", nil},
		{"403 not_admitted", "/json/version", mine, "", nil},
		{"403 not_admitted", "/" + mine + "/p/shop/json/version", "", "", nil},
		{"403 not_admitted", "/connect/v3/control", mine, "", nil},
	} {
		if got := ask(t, s.URL+c.path, c.token, c.body, c.header...); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s %v: wanted %s, got %s", c.path, c.header, c.want, got)
		}
	}
	link, err := s.person.Try("console")
	testenv.Check(t, err)
	console, _, _ := strings.Cut(link, "/sign-in")
	testenv.Contains(t, ask(t, console+"/api/v1/runs", mine, ""), "401 ")
	testenv.Eventually(t, "the expiry", func() bool { return strings.Contains(ask(t, route, brief, initialize), "has expired") })

	// Sessions that were left without a word give way to new ones.
	for range 64 {
		testenv.Contains(t, ask(t, route, mine, initialize), "200 ")
	}
	s.awaitSessionEnd(t, mine, id)

	// A session that has no run yet must not start one with tools that the policy has lost.
	id = sessionIn(ask(t, route, second, initialize))
	s.reload(t, shopPolicy(t, s.origin, "shop", "mcp: {tools: [browser_open]}"))
	s.awaitSessionEnd(t, second, id)

	testenv.Check(t, os.WriteFile(filepath.Join(s.StateDir, "mcp-tokens.json"), []byte("{"), 0o600))
	testenv.Contains(t, ask(t, route, mine, initialize), "401 not_admitted")
	s.WaitLog(t, "is damaged")
	if runs := s.Record(t); len(runs) > 0 || strings.Contains(s.Stderr(), mine) {
		t.Errorf("a run started, or the log holds the token: %v\n%s", runs, s.Stderr())
	}
}

func TestRolesCapsAndSlotsOverHTTP(t *testing.T) {
	s := newShop(t, "--max-runs", "1")
	capped, beacon := s.token(t, "intern", "reader", "--daily-cap", "2"), Args{"url": shopURL + "/beacon"}
	reader, author := s.connect(t, capped), s.connect(t, s.token(t, "clerk", "author"))

	<-reader.Start(t.Context(), "browser_open", beacon)
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == "dry_run" && strings.HasSuffix(l.URL, "/seen") })
	reader.Refused(t, "tool_not_offered", "browser_click", Args{"ref": "e1"})
	testenv.Contains(t, reader.Refused(t, "limit", "browser_read", nil).Text, "2 calls", "T00:00:00Z")
	testenv.Contains(t, author.Refused(t, "limit", "browser_open", beacon).Text, "busy")
	testenv.Check(t, reader.Close())
	s.wantWrites(t, "/seen", 0)

	author.Must(t, "browser_open", beacon)
	s.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/seen" })
	if runs := s.person.Runs(); len(runs) != 1 || runs[0].Mode != "mcp" || !strings.HasPrefix(runs[0].StartedBy, "token clerk") {
		t.Errorf("the runs are %+v", runs)
	}

	s.reload(t, strings.Replace(shopPolicy(t, s.origin, "shop", ""), "write: [shop.test]", "write: [other.test]", 1))
	s.WaitLog(t, "reloaded")
	author.Refused(t, "host_not_declared", "browser_open", beacon)
	s.wantWrites(t, "/seen", 1)

	// The drain waits for the author's run, and not for this session.
	lateToken := s.token(t, "late", "author")
	late := s.connect(t, lateToken)
	testenv.Check(t, s.Process.Signal(syscall.SIGTERM))
	s.WaitLog(t, "runs left: 1")
	late.Refused(t, "draining", "browser_open", beacon)
	testenv.Contains(t, ask(t, s.URL+"/mcp", lateToken, initialize), "503 draining")
	_ = author.Close() // The service may be gone before it answers.
	testenv.Eventually(t, "the exit", func() bool { return s.Process.Signal(syscall.Signal(0)) != nil })

	// With only MCP tokens, the next service may listen off loopback, and it has the day's count.
	again := cdptest.StartServe(t, shopPolicy(t, s.origin, "shop", ""), "--state-dir", s.StateDir, "--listen", "0.0.0.0:0", "--plain-http")
	s.URL = "http://127.0.0.1" + again.URL[strings.LastIndex(again.URL, ":"):]
	s.connect(t, capped).Refused(t, "limit", "browser_open", beacon)
}

func TestADroppedRequestLeavesItsQuestionAndRevokingEndsIt(t *testing.T) {
	s := newShop(t)
	token := s.token(t, "clerk", "author")
	c := s.connect(t, token)
	pay := Args{"ref": c.Must(t, "browser_open", Args{"url": shopURL}).Ref(t, "Pay now")}

	// The headers come with the first progress, while the call is held.
	held := send(t, s.URL+"/mcp", token, fmt.Sprintf(
		`{"jsonrpc":"2.0","id":"raw","method":"tools/call","params":{"name":"browser_click","arguments":{"ref":%q},"_meta":{"progressToken":1}}}`, pay["ref"]),
		"Mcp-Session-Id", c.ID())
	question := s.person.Await(nil)
	testenv.Check(t, held.Body.Close())
	retry := c.Start(t.Context(), "browser_click", pay)
	testenv.Eventually(t, "the retry's turn", func() bool { return strings.Contains(strings.Join(c.Progress.All(), " "), question.ID) })
	s.wantWrites(t, "/pay", 0)
	s.person.Approve(question.ID)
	testenv.Contains(t, (<-retry).Worked(t).Text, "Paid in full")
	s.wantWrites(t, "/pay", 1)

	pay = Args{"ref": c.Must(t, "browser_open", Args{"url": shopURL}).Ref(t, "Pay now")}
	cut := c.Start(t.Context(), "browser_click", pay)
	question = s.person.Await(nil)
	s.tokenCommand(t, "revoke", "clerk")
	revoked := time.Now()
	testenv.Contains(t, ask(t, s.URL+"/mcp", token, ping, "Mcp-Session-Id", c.ID()), "401 not_admitted")
	if r := <-cut; r.Err == nil && !r.Result.IsError {
		t.Errorf("the held call worked: %s", r.Text)
	}
	last := s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" })
	t.Logf("the run ended %s after the revocation", time.Since(revoked))
	testenv.Contains(t, last.Raw, "stopped", "revoked")
	if _, err := s.person.Try("approve", question.ID); err == nil {
		t.Error("the question outlived its token")
	}
	s.wantWrites(t, "/pay", 1)
}

func TestTheTypeScriptClientPaysOverHTTP(t *testing.T) {
	s := newShop(t)
	cmd := testenv.NewHome(t).Command(t, testenv.Node(t, "mcp-http.js", s.URL+"/mcp", shopURL)...)
	cmd.Env = append(cmd.Env, "MCP_TOKEN="+s.token(t, "clerk", "author"))
	client := testenv.Start(t, cmd)
	question := s.person.Await(nil)
	s.wantWrites(t, "/pay", 0)
	s.person.Approve(question.ID)
	client.Exits(t, 0, question.ID, "Paid in full")
	s.wantWrites(t, "/pay", 1)
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && l.Reason == "" })
}
