package proxy

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/internal/guard/standin"
	"sallyport/internal/state/pemfile"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/policy/policyfile"
	"sallyport/proxy/failures"
	"sallyport/proxy/heldwrites"
	"sallyport/proxy/hook"
	"sallyport/proxy/refusalpage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// httptest's certificate covers *.example.com. The names never reach DNS.
const (
	docs = "https://docs.example.com"
	app  = "https://app.example.com"

	patience  = 20 * time.Second
	testRules = `version: 1
name: test
hosts:
  read: [docs.example.com, dns.example.com, wrong-name.test]
  write: [app.example.com]
queries:
  - {host: docs.example.com, path: /search}
  - {host: docs.example.com, path: /graphql, graphql: true}
commits: {mode: allow}
allow: {websockets: [app.example.com]}
`
)

var navigation = http.Header{"Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Dest": {"document"}}

type report struct {
	*Request
	policy.Decision
	Outcome
	to string
}

// rig is a gate between a client and a TLS origin. It is also the gate's Arbiter.
type rig struct {
	t      testing.TB
	gate   *Gate
	policy *policy.Policy
	addr   string
	origin *httptest.Server
	client *http.Client

	failures failures.Recent

	http1   bool // the origin speaks no HTTP/2
	lazy    bool // no origin is connected to ahead of a request
	prepare func(*policy.Policy)
	wire    func(*Gate)
	decide  func(context.Context, *Request) policy.Decision

	arrivals, connections, lookups, dials atomic.Int32
	refused, finished, redirected         testenv.Journal[report]
	issuers                               testenv.Journal[string]
}

func (r *rig) Decide(ctx context.Context, req *Request) policy.Decision {
	if r.decide != nil {
		return r.decide(ctx, req)
	}
	return r.policy.JudgeRequest(req.Request)
}
func (r *rig) Refused(req *Request, d policy.Decision) {
	r.refused.Add(report{Request: req, Decision: d})
}
func (r *rig) Finished(req *Request, o Outcome)   { r.finished.Add(report{Request: req, Outcome: o}) }
func (r *rig) Redirected(req *Request, to string) { r.redirected.Add(report{Request: req, to: to}) }

func (r *rig) MayConnect(*url.URL) bool { return !r.lazy }
func (r *rig) FetchesIssuer(_ string, from *url.URL) error {
	r.issuers.Add(from.String())
	return nil
}

func allowAll(context.Context, *Request) policy.Decision {
	return policy.Decision{Verdict: policy.Allow}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func (r *rig) start(t testing.TB, h http.HandlerFunc) *rig {
	t.Helper()
	r.t = t
	r.origin = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.arrivals.Add(1)
		h(w, req)
	}))
	r.origin.EnableHTTP2 = !r.http1
	r.origin.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.origin.Config.ConnState = func(_ net.Conn, s http.ConnState) {
		if s == http.StateNew {
			r.connections.Add(1)
		}
	}
	r.origin.StartTLS()
	t.Cleanup(r.origin.Close)

	var err error
	r.policy, err = policyfile.Parse("test.yaml", []byte(testRules))
	check(t, err)
	at := r.origin.Listener.Addr().String()
	r.policy.Upstream = policy.Upstream{
		CAFile:       filepath.Join(t.TempDir(), "ca.pem"),
		AllowPrivate: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		// evil is pinned too, so that a request let through by mistake would arrive.
		Resolve: map[string]string{"docs.example.com": at, "app.example.com": at, "evil.example.com": at, "wrong-name.test": at},
	}
	check(t, os.WriteFile(r.policy.Upstream.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.origin.Certificate().Raw}), 0o600))
	if r.prepare != nil {
		r.prepare(r.policy)
	}
	authorities, certificates, err := pemfile.Upstream(r.policy.Upstream)
	check(t, err)
	r.gate, err = New(Config{Policy: r.policy, Arbiter: r, SpoolDir: t.TempDir(), Authorities: authorities, ClientCertificates: certificates, Hooks: hook.Set{
		AgentCookies: standin.NewKey(nil), Refuse: refusalpage.Answer, Failures: &r.failures, HeldWrites: &heldwrites.Counts{},
	}})
	check(t, err)
	d := r.gate.upstream.dialer
	d.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		r.lookups.Add(1)
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	d.dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		r.dials.Add(1)
		if !strings.HasPrefix(addr, "127.0.0.1:") {
			return nil, errors.New("tests dial only their own servers")
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	if r.wire != nil {
		r.wire(r.gate)
	}
	r.addr = r.listen().Addr().String()
	t.Cleanup(func() { check(t, r.gate.Close()) })
	r.client = r.newClient(true)
	return r
}

func (r *rig) listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(r.t, err)
	go func() { _ = r.gate.Serve(l) }()
	return l
}

// trust accepts the gate's key and nothing else, as the browser does.
func (r *rig) trust(name string) *tls.Config {
	return &tls.Config{ServerName: name, InsecureSkipVerify: true, VerifyConnection: func(s tls.ConnectionState) error {
		sum := sha256.Sum256(s.PeerCertificates[0].RawSubjectPublicKeyInfo)
		if base64.StdEncoding.EncodeToString(sum[:]) != r.gate.SPKI() {
			return errors.New("not the gate's key")
		}
		return nil
	}}
}

func (r *rig) newClient(h2 bool) *http.Client {
	transport := &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: r.addr}), TLSClientConfig: r.trust(""),
		ForceAttemptHTTP2: h2, DisableCompression: true,
	}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (r *rig) request(ctx context.Context, method, target, body string, h http.Header) *http.Request {
	req, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	check(r.t, err)
	if h != nil {
		req.Header = h.Clone()
	}
	return req
}

func (r *rig) fetch(method, target, body string, h http.Header) (*http.Response, string) {
	r.t.Helper()
	res, err := r.client.Do(r.request(r.t.Context(), method, target, body, h))
	check(r.t, err)
	return res, readBody(r.t, res)
}

// abandon sends a request whose answer does not matter.
func (r *rig) abandon(req *http.Request) {
	if res, err := r.client.Do(req); err == nil {
		_, _ = io.Copy(io.Discard, res.Body)
		_ = res.Body.Close()
	}
}

func (r *rig) dial() net.Conn {
	c, err := net.Dial("tcp", r.addr)
	check(r.t, err)
	check(r.t, c.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = c.Close() })
	return c
}

// agentConn is a connection of the agent's own process, on which each request names its host.
func (r *rig) agentConn() net.Conn {
	near, far := net.Pipe()
	go r.gate.ServeAgent(far, nil, "", "")
	check(r.t, near.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = near.Close() })
	return near
}

func (r *rig) tunnel(to string) net.Conn {
	r.t.Helper()
	c := r.dial()
	send(r.t, c, fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", to))
	res, err := http.ReadResponse(bufio.NewReader(c), &http.Request{Method: http.MethodConnect})
	check(r.t, err)
	equal(r.t, "CONNECT status", res.StatusCode, 200)
	return c
}

func (r *rig) await(j *testenv.Journal[report], match func(report) bool) report {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	got, err := j.Wait(ctx, match)
	if err != nil {
		r.t.Fatalf("the arbiter was not told; it has %+v", j.All())
	}
	return got
}

func anyReport(report) bool { return true }

// nothingArrived allows for connections to declared origins.
func (r *rig) nothingArrived() {
	r.t.Helper()
	equal(r.t, "arrivals", r.arrivals.Load(), 0)
}

// fails sends a request that must get no response, and returns its report.
func (r *rig) fails(method, target, body string, h http.Header) report {
	r.t.Helper()
	before := r.gate.lastID.Load()
	if res, err := r.client.Do(r.request(r.t.Context(), method, target, body, h)); err == nil {
		r.t.Fatalf("%s %s got %s: %s", method, target, res.Status, readBody(r.t, res))
	}
	return r.await(&r.finished, func(got report) bool { return got.ID > before && got.Err != nil })
}

func (r *rig) nothingLeft() {
	r.t.Helper()
	if n := r.lookups.Load() + r.dials.Load() + r.connections.Load() + r.arrivals.Load(); n != 0 {
		r.t.Errorf("%d look-ups, %d dials, %d arrivals; want none", r.lookups.Load(), r.dials.Load(), r.arrivals.Load())
	}
}

func send(t testing.TB, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	check(t, err)
}

func exchangeRaw(t testing.TB, c net.Conn, request string) *http.Response {
	t.Helper()
	send(t, c, request)
	res, err := http.ReadResponse(bufio.NewReader(c), nil)
	check(t, err)
	return res
}

func readBody(t testing.TB, res *http.Response) string {
	t.Helper()
	body, err := io.ReadAll(res.Body)
	check(t, errors.Join(err, res.Body.Close()))
	return string(body)
}

func wantRefusal(t testing.TB, res *http.Response, status int, reason policy.Reason) {
	t.Helper()
	equal(t, "status", res.StatusCode, status)
	equal(t, "reason", res.Header.Get(hook.ReasonHeader), string(reason))
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// eachProtocol runs a test with HTTP/1.1 and with HTTP/2, on both sides of the gate.
func eachProtocol(t *testing.T, test func(t *testing.T, start func(*rig, http.HandlerFunc) *rig)) {
	for name, http1 := range map[string]bool{"h1": true, "h2": false} {
		t.Run(name, func(t *testing.T) {
			test(t, func(r *rig, h http.HandlerFunc) *rig {
				r.http1 = http1
				r.start(t, h).client = r.newClient(!http1)
				return r
			})
		})
	}
}
