package connect

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func TestUnchangedAgentsUseTheServicesBrowser(t *testing.T) {
	s := newSite(t, "")
	t.Run("a pipe waits longer than its timeout", func(t *testing.T) {
		c := s.connect(t, nil, testenv.Node(t, "playwright-order.js", "hurry", "click", "thanks")...)
		q := s.operator(t).Await(nil)
		c.Output.Line(t, "", "question "+q.ID)
		time.Sleep(3500 * time.Millisecond) // The time that passes is what is tested: hurry allows 3 s.
		s.wantWrites(t, 0)
		s.operator(t).Approve(q.ID)
		c.finish(0, "click: done", "thanks: done", "blocked GET https://evil.test/pixel (host_not_declared)", "record: sallyport audit show "+q.Run)
		s.wantWrites(t, 1)
		s.wantRecord(t, `"run_start"`, `"mode":"connect"`)
		s.wantRecord(t, `"run_end"`, `"exit_status":0`)
	})
	t.Run("a port, narrowed and checked", func(t *testing.T) {
		s.Write(t, "expect.yaml", "Item: coffee\n")
		s.connect(t, []string{"--dry-run", "--expect", "expect.yaml"}, testenv.Node(t, "puppeteer-order.js", `{"args": ["--no-proxy-server"], "userDataDir": "mine"}`, "click")...).
			finish(123, "dry_run", `expected "coffee", found "tea"`, "--no-proxy-server", "with --connect no profile is kept")
		s.wantWrites(t, 1)
	})
	t.Run("the address, with a clock that cannot stop", func(t *testing.T) {
		const script = `unset NODE_OPTIONS; exec "$1" "$2" "$SALLYPORT_CDP_URL" click`
		s.connect(t, nil, append([]string{"sh", "-c", script, "sh"}, testenv.Node(t, "playwright-order.js")...)...).finish(0, "Sallyport refused this (unanswered)")
		s.wantWrites(t, 1)
	})
	if slices.Contains(s.origin.Handshakes(), "evil.test") {
		t.Error("an undeclared host was reached")
	}
}

func TestTheServiceJudgesTheAgentsOwnTraffic(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "a local model") }))
	defer model.Close()
	s := newSite(t, fmt.Sprintf("agent: {hosts: [api.test], ports: [%d, 9]}", model.Listener.Addr().(*net.TCPAddr).Port))
	s.connect(t, nil, "sh", "-c", `get() { curl -sS --cacert origin.pem "$@"; }
		get https://api.test/proxied; get --noproxy '*' https://api.test/direct
		get https://evil.test/proxied; get --noproxy '*' https://evil.test/direct
		get "$0"; get http://localhost:9; exit 7`, model.URL).
		finish(7, "reaches only api.test", "a local model", "blocked https://evil.test (host_not_declared)", "blocked tcp://localhost:9 (upstream_error)",
			"https://evil.test (from the agent's own process)")
	if len(s.origin.Matching(func(a testenv.Arrival) bool { return a.Host == "api.test" })) != 2 || slices.Contains(s.origin.Handshakes(), "evil.test") {
		t.Errorf("arrived: %+v, after handshakes %q", s.origin.Arrivals(), s.origin.Handshakes())
	}
	s.wantRecord(t, `"tunnel"`, "https://api.test")
	s.wantRecord(t, `"tunnel"`, "tcp://localhost:")
	s.wantRecord(t, `"blocked"`, `"agent"`, "https://evil.test")
}

func TestWithNoAgentSectionAConnectedAgentIsBoxedToo(t *testing.T) {
	s := newSite(t, "")
	model, other := s.origin.ListenHTTP(t, "127.0.0.1:0"), s.origin.ListenHTTP(t, "127.0.0.1:0")
	t.Setenv("OPENAI_BASE_URL", "http://"+model)
	s.connect(t, []string{"--read-only"}, "sh", "-c", `curl -sS "$OPENAI_BASE_URL/model" "http://$0/other" https://shop.test/read
		curl -sS -d item=tea https://shop.test/order; exit 7`, other).finish(7, "--agent-port ", "blocked POST https://shop.test/order (dry_run)")
	if got := s.origin.Arrivals(); len(got) != 2 || got[0].Path != "/model" || got[1].Path != "/read" {
		t.Errorf("arrived: %+v", got)
	}
	s.wantRecord(t, `"request"`, "https://shop.test/read", `"from_agent":true`)
	s.wantRecord(t, `"tunnel"`, "tcp://localhost:")
}

func TestARunOutlastsAChangeOfTheToken(t *testing.T) {
	s := newSite(t, "agent: {hosts: [api.test]}")
	c := s.connect(t, nil, "sh", "-c", "echo started; read go; curl -sS --cacert origin.pem https://api.test/later")
	c.Output.Line(t, "", "started")
	s.Write(t, "token", "the-token-that-follows")
	s.Write(t, "old", token)
	testenv.Check(t, s.Process.Signal(syscall.SIGHUP))
	s.WaitLog(t, "reloaded")
	if agentUser() != nil { // Our own user needs no token.
		s.run(t, "--connect", s.URL, "--token-file", "old", "--", "true").finish(125, "not_admitted")
	}
	c.Tell(t, "")
	c.finish(123, "Pay now", "no_browser")
}

var waiting = []string{"sh", "-c", "echo started; exec sleep 600"}

func TestARunEndsOnBothSides(t *testing.T) {
	s := newSite(t, "", "--max-runs", "1", "--drain", "1s")
	t.Run("stop", func(t *testing.T) {
		c := s.connect(t, nil, testenv.Node(t, "playwright-order.js", "click", "pause")...)
		q := s.operator(t).Await(nil)
		s.connect(t, nil, "true").finish(125, "it is busy")
		_, err := s.operator(t).Try("stop", q.Run)
		testenv.Check(t, err)
		c.finish(124, "stopped")
		s.wantRecord(t, `"run_end"`, `"stopped"`)
		s.wantWrites(t, 0)
	})
	t.Run("the client dies", func(t *testing.T) {
		c := s.connect(t, nil, waiting...)
		c.Output.Line(t, "", "started")
		run := s.operator(t).Runs()[0].ID
		testenv.Check(t, c.Kill())
		s.wantRecord(t, `"run_end"`, "was lost")
		c.finish(-1) // The agent has gone too.
		testenv.Eventually(t, "the report says how the run ended", func() bool {
			return testenv.HasAll(s.operator(t).Report(run), ": cut_short\n", "was lost")
		})
	})
	t.Run("drain", func(t *testing.T) {
		c := s.connect(t, nil, waiting...)
		c.Output.Line(t, "", "started")
		testenv.Check(t, s.Process.Signal(syscall.SIGTERM))
		c.finish(124)
		s.wantRecord(t, `"run_end"`, `"draining"`)
		s.Stop(t)
		s.connect(t, nil, "true").finish(125, "cannot reach the service")
	})
}

func TestTheTokenAndTheLink(t *testing.T) {
	s := newSite(t, "")
	t.Run("the agent finds no token", func(t *testing.T) {
		const look = `cat token /proc/$PPID/cmdline /proc/$PPID/environ | tr '\0' ' '; env; echo looked`
		s.connect(t, nil, "sh", "-c", look).finish(123, "looked", "--token-file", "no_browser")
		s.run(t, "--connect", s.URL+"/"+token, "--", "sh", "-c", strings.Replace(look, "token", "", 1)).finish(123, "looked", "--connect", "no_browser")
	})
	t.Run("a request needs its run's key", func(t *testing.T) {
		for path, want := range map[string]string{"/connect/v3/version": "No run has this key", "/connect/v0/control": "protocol v3"} {
			if _, body := testenv.Get(t, s.URL+path); !strings.Contains(body, want) {
				t.Errorf("%s gave %s", path, body)
			}
		}
	})
	t.Run("mistakes", func(t *testing.T) {
		s.connect(t, []string{"--read", "evil.test"}, "true").finish(125, "--read cannot go with --connect")
		s.run(t, "--read", "shop.test", "--token-file", "token", "--", "true").finish(125, "no use without --connect")
		s.run(t, "--connect", s.URL+"/p/other/"+token, "--", "true").finish(125, "No policy is served")
		s.connect(t, nil, "no-such-program").finish(125, "cannot start")
		if agentUser() != nil {
			s.run(t, "--connect", s.URL, "--", "true").finish(125, "not_admitted")
		}
	})
	t.Run("TLS", func(t *testing.T) {
		service, err := url.Parse(s.URL)
		testenv.Check(t, err)
		front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(service))
		front.TLS = &tls.Config{MinVersion: tls.VersionTLS13}
		front.StartTLS()
		defer front.Close()
		s.Write(t, "front.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
		s.run(t, "--connect", front.URL, "--token-file", "token", "--", "true").finish(125, "--ca-file")
		s.run(t, "--connect", front.URL, "--token-file", "token", "--ca-file", "front.pem", "--", "sh", "-c", "chrome --version").finish(123, "Chrom", "no_browser")
	})
	t.Run("the service dies during a hold", func(t *testing.T) {
		c := s.connect(t, nil, testenv.Node(t, "playwright-order.js", "click", "pause")...)
		s.operator(t).Await(nil)
		testenv.Check(t, s.Process.Signal(os.Kill))
		c.finish(125, "lost the service")
		s.wantWrites(t, 0)
	})
}
