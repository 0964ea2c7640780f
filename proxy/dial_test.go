package proxy

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/policy"
)

// standInNetwork answers every look-up with addrs, and connects every dial to the origin.
// No address in these tests is ever dialled.
func standInNetwork(r *rig, log *testenv.Journal[string], addrs ...string) func(*Gate) {
	return func(g *Gate) {
		g.upstream.dialer.lookup = func(_ context.Context, _, host string) (found []netip.Addr, _ error) {
			log.Add("look up " + host)
			for _, a := range addrs {
				found = append(found, netip.MustParseAddr(a))
			}
			return found, nil
		}
		g.upstream.dialer.dial = func(ctx context.Context, _, addr string) (net.Conn, error) {
			log.Add("dial " + addr)
			switch {
			case strings.HasPrefix(addr, "[2606:"): // a broken route
				<-ctx.Done()
				return nil, ctx.Err()
			case strings.HasPrefix(addr, "93.184.216.1:"):
				return nil, errors.New("connection refused")
			}
			return net.Dial("tcp", r.origin.Listener.Addr().String())
		}
	}
}

func TestOnlyJudgedAddressesAreDialled(t *testing.T) {
	for _, c := range []struct{ answers, dialled string }{
		{"127.0.0.2", ""}, {"10.0.0.1 192.168.0.1", ""}, {"169.254.1.1", ""}, {"::1", ""}, {"::ffff:10.0.0.1", ""},
		{"fe80::1%eth0", ""}, {"fd00::1", ""}, {"0.0.0.0", ""},
		{"10.20.0.1", "10.20.0.1:443"},
		{"10.0.0.1 93.184.216.34", "93.184.216.34:443"},
		{"93.184.216.1 10.0.0.1 93.184.216.34", "93.184.216.1:443 93.184.216.34:443"},
		{"2606::1 2606::2 93.184.216.34", "[2606::1]:443 93.184.216.34:443"},
	} {
		t.Run(c.answers, func(t *testing.T) {
			var log testenv.Journal[string]
			r := &rig{prepare: func(p *policy.Policy) {
				p.Upstream.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("10.20.0.0/16")}
			}}
			r.wire = standInNetwork(r, &log, strings.Fields(c.answers)...)
			res, _ := r.start(t, echo).fetch("GET", "https://dns.example.com", "", nil)
			want := []string{"look up dns.example.com."}
			for addr := range strings.FieldsSeq(c.dialled) {
				want = append(want, "dial "+addr)
			}
			if !slices.Equal(log.All(), want) {
				t.Errorf("did %q, want %q", log.All(), want)
			}
			if c.dialled != "" {
				equal(t, "status", res.StatusCode, 200)
				return
			}
			wantRefusal(t, res, 403, policy.ReasonPrivateAddress)
			check(t, r.gate.Close())
			equal(t, "reports", [2]int{len(r.refused.All()), len(r.finished.All())}, [2]int{1, 0})
			r.nothingLeft()
		})
	}
}

func TestResolveGrantsNothing(t *testing.T) {
	r := (&rig{prepare: func(p *policy.Policy) { p.Upstream.AllowPrivate = nil }}).start(t, echo)
	res, page := r.fetch("GET", docs, "", navigation)
	wantRefusal(t, res, 403, policy.ReasonPrivateAddress)
	contains(t, page, "allow_private")
	r.nothingLeft()
}

func TestAFailureHasChromiumsNameAndAFix(t *testing.T) {
	for name, c := range map[string]struct {
		url, detail, fix string
		prepare          func(*policy.Policy)
	}{
		"ERR_NAME_NOT_RESOLVED":        {"https://dns.example.com", "no such host", "upstream.resolve", nil},
		"ERR_CERT_AUTHORITY_INVALID":   {docs, "unknown authority", "upstream.ca_file", func(p *policy.Policy) { p.Upstream.CAFile = "" }},
		"ERR_CERT_COMMON_NAME_INVALID": {"https://wrong-name.test", "not wrong-name.test", "its certificate", nil},
		"ERR_HTTP2_PROTOCOL_ERROR":     {docs, "INTERNAL_ERROR", "try again", nil},
		"ERR_CONNECTION_REFUSED":       {docs, "refused", "site is up", func(p *policy.Policy) { p.Upstream.Resolve["docs.example.com"] = "127.0.0.1:1" }},
	} {
		t.Run(name, func(t *testing.T) {
			r := (&rig{prepare: c.prepare}).start(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			o := r.fails("GET", c.url+"/50%25?a", "", navigation).Outcome
			contains(t, o.Err.Error()+o.Fix, c.detail, c.fix)
			equal(t, "status", o.Status, 0)
			equal(t, "name", r.failures.Name(c.url+":443/50%?a#b"), name)
			equal(t, "another address's", r.failures.Name(c.url+"/"), "")
			equal(t, "arrived", r.arrivals.Load() > 0, name == "ERR_HTTP2_PROTOCOL_ERROR")
		})
	}
}

// corporateProxy admits one user, and echoes the credentials of anyone else.
func corporateProxy(r *rig, asked *testenv.Journal[string]) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		asked.Add(req.Method + " " + req.RequestURI)
		c, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = c.Close() }()
		credentials, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(req.Header.Get("Proxy-Authorization"), "Basic "))
		if string(credentials) != "me:p@ss word" {
			_, _ = io.WriteString(c, "HTTP/1.1 407 "+string(credentials)+"\r\n\r\n")
			return
		}
		origin, err := net.Dial("tcp", r.origin.Listener.Addr().String())
		if err != nil {
			return
		}
		_, _ = io.WriteString(c, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(origin, c); _ = origin.Close() }()
		_, _ = io.Copy(c, origin)
	}
}

func TestUpstreamProxy(t *testing.T) {
	for scheme, serve := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(scheme, func(t *testing.T) {
			var asked testenv.Journal[string]
			start := func(password string) *rig {
				r := &rig{}
				r.prepare = func(p *policy.Policy) {
					server := serve(corporateProxy(r, &asked))
					t.Cleanup(server.Close)
					p.Upstream.Proxy = &url.URL{Scheme: scheme, Host: server.Listener.Addr().String(), User: url.UserPassword("me", password)}
				}
				return r.start(t, func(w http.ResponseWriter, req *http.Request) {
					_, _ = io.WriteString(w, req.Proto+req.Header.Get("Proxy-Authorization"))
				})
			}
			r := start("p@ss word")
			r.fetch("GET", "https://unpinned.example.com", "", nil)
			r.fetch("GET", docs, "", nil) // pinned by upstream.resolve, so dialled directly
			_, body := r.fetch("GET", "https://dns.example.com", "", nil)
			equal(t, "the origin saw", body, "HTTP/2.0")
			equal(t, "the proxy saw", strings.Join(asked.All(), ","), "CONNECT dns.example.com:443")
			equal(t, "look-ups", r.lookups.Load(), 0)

			r = start("hunter2")
			o := r.fails("GET", "https://dns.example.com", "", navigation).Outcome
			contains(t, o.Err.Error()+o.Fix, "407 Proxy Authentication Required", "upstream.proxy")
			equal(t, "password shown", strings.Contains(o.Err.Error()+o.Fix, "hunter2"), false)
		})
	}
}

func TestProxyVariablesAreIgnored(t *testing.T) {
	const proxy = "127.0.0.1:3128" // Every port of the tests' namespace is free.
	variables := []string{"NO_PROXY=", "no_proxy="}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "ALL_PROXY"} {
		variables = append(variables, name+"=http://"+proxy)
	}
	testenv.InOwnProcess(t, variables, func() {
		var asked testenv.Journal[string]
		r := &rig{}
		listener, err := net.Listen("tcp", proxy)
		check(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: corporateProxy(r, &asked)}}
		server.Start()
		defer server.Close()
		res, _ := r.start(t, echo).fetch("GET", docs, "", nil)
		equal(t, "status", res.StatusCode, 200)
		equal(t, "requests to the proxy", len(asked.All()), 0)

		// The pair: a client that does heed the variables asks that proxy.
		if _, err := http.Get(docs); err == nil { //nolint:bodyclose // The proxy refuses it.
			t.Error("the proxy admitted a client with no password")
		}
		equal(t, "an ordinary client asked", strings.Join(asked.All(), ","), "CONNECT docs.example.com:443")
	})
}
