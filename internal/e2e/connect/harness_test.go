package connect

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	token    = "a-token-for-these-tests"
	shopPage = `<!doctype html><title>Shop</title><img src="https://evil.test/pixel">
<form method=post action=/order><label>Item <input id=item name=item value=tea></label> <button id=pay>Pay now</button></form>`
)

func TestMain(m *testing.M) { testenv.Main(m) }

func shop(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	if r.Method == http.MethodPost {
		_, _ = io.WriteString(w, `<h1 id=thanks>Thank you</h1>`)
	} else {
		_, _ = io.WriteString(w, shopPage)
	}
}

// site is a service, the origin behind it, and the home of its agent.
type site struct {
	*cdptest.Serve
	*testenv.Home
	origin *testenv.Origin
}

func newSite(t *testing.T, morePolicy string, args ...string) *site {
	s := &site{Home: testenv.NewHome(t), origin: testenv.NewOrigin(t, http.HandlerFunc(shop))}
	s.User = agentUser()
	s.Write(t, "origin.pem", testenv.ReadFile(t, s.origin.CAFile()))
	// A client that is taken for impatient is refused at once.
	s.Serve = cdptest.StartServe(t, "version: 1\nname: shop\nhosts: {write: [shop.test]}\ncommits: {hold: 100ms}\n"+
		"browser: {path: "+testenv.HeadlessShell(t)+"}\n"+morePolicy+"\n"+s.origin.Upstream("shop.test", "evil.test", "api.test"),
		append(args, "--token-file", s.Write(t, "token", token))...)
	return s
}

func (s *site) wantWrites(t *testing.T, want int) {
	t.Helper()
	s.origin.WantCount(t, want, testenv.IsWrite)
}

func (s *site) operator(t *testing.T) *operator.Operator { return operator.At(t, s.StateDir) }

func (s *site) wantRecord(t *testing.T, parts ...string) {
	t.Helper()
	s.WaitRecord(t, func(l cdptest.Line) bool { return testenv.HasAll(l.Raw, parts...) })
}

// agentUser is another user if we are root and that user can run the clients, and else our own.
var agentUser = sync.OnceValue(func() *syscall.Credential {
	other := &syscall.Credential{Uid: testenv.OtherUser, Gid: testenv.OtherUser}
	probe := exec.Command("node", "--check", filepath.Join(testenv.Root(), "testdata/clients/playwright-order.js"))
	probe.Dir, probe.SysProcAttr = "/", &syscall.SysProcAttr{Credential: other}
	if probe.Run() != nil {
		return nil
	}
	return other
})

// client is one `sallyport run`.
type client struct {
	*testing.T
	*testenv.Process
}

func (s *site) connect(t *testing.T, flags []string, command ...string) *client {
	return s.run(t, slices.Concat([]string{"--connect", s.URL + "/p/shop/", "--token-file", "token"}, flags, []string{"--"}, command)...)
}

func (s *site) run(t *testing.T, args ...string) *client {
	cmd := s.Sallyport(t, append([]string{"run"}, args...)...)
	cmd.Env = append(cmd.Env, "SALLYPORT_STATE_DIR=", "COPY=Bearer "+token)
	return &client{t, testenv.Start(t, cmd)}
}

// finish waits until the client and all that shares its output have gone.
func (c *client) finish(status int, says ...string) {
	c.Helper()
	if strings.Contains(c.Exits(c.T, status, says...), token) {
		c.Fatal("it printed the token")
	}
}
