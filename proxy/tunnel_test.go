package proxy

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"

	"sallyport/policy"
	"sallyport/proxy/internal/h1"
)

func TestTunnelsThatCarrySomethingElseAreRefusedAndReported(t *testing.T) {
	const turn = "\x00\x03\x00\x08\x21\x12\xa4\x42twelve bytes\r\n\r\n"
	const get = "GET /chat HTTP/1.1\r\nHost: app.example.com:443\r\n"
	for name, c := range map[string]struct {
		inTLS  bool
		bytes  string
		reason policy.Reason
		url    string
	}{
		"ws":          {false, get + "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n", policy.ReasonNotHTTPS, "http://app.example.com:443/chat"},
		"http":        {false, get + "\r\n", policy.ReasonNotHTTPS, "http://app.example.com:443/chat"},
		"turn":        {false, turn, policy.ReasonBadRequest, app},
		"ssh":         {false, "SSH-2.0-x\r\n", policy.ReasonBadRequest, app},
		"broken tls":  {false, "\x16\xff\xff\x00\x01x", policy.ReasonBadRequest, app},
		"turns":       {true, turn, policy.ReasonBadRequest, app},
		"huge header": {true, get + "X: " + strings.Repeat("a", 2*h1.MaxRequestHead), policy.ReasonBadRequest, app},
	} {
		t.Run(name, func(t *testing.T) {
			r := (&rig{decide: allowAll, lazy: true}).start(t, echo)
			conn := r.tunnel("app.example.com:443")
			if c.inTLS {
				conn = tls.Client(conn, r.trust("app.example.com"))
			}
			_, _ = io.WriteString(conn, c.bytes) // the gate may hang up first
			got := r.await(&r.refused, anyReport)
			equal(t, "reason", got.Reason, c.reason)
			equal(t, "URL", got.URL.String(), c.url)
			r.nothingLeft()
		})
	}
}

func TestMalformedConnectIsReported(t *testing.T) {
	for _, target := range []string{"docs.example.com", "docs.example.com:99999", "a@docs.example.com:443", "a%b:443", ":443"} {
		r := (&rig{decide: allowAll}).start(t, echo)
		if res := exchangeRaw(t, r.dial(), "CONNECT "+target+" HTTP/1.1\r\nHost: x\r\n\r\n"); res.StatusCode < 400 {
			t.Errorf("CONNECT %s gave %d", target, res.StatusCode)
		}
		equal(t, "reason", r.await(&r.refused, anyReport).Reason, policy.ReasonBadRequest)
	}
}

func TestIdlePreconnectIsNoRefusalAndDialsOnlyIfTheArbiterAgrees(t *testing.T) {
	r := (&rig{lazy: true}).start(t, echo)
	for protocol, host := range map[string]string{"": "dns.example.com", "http/1.1": "dns.example.com", "h2": "evil.example.com"} {
		raw := r.tunnel(host + ":443")
		if protocol != "" {
			config := r.trust(host)
			config.NextProtos = []string{protocol}
			secure := tls.Client(raw, config)
			check(t, secure.Handshake())
			if protocol == "h2" {
				send(t, secure, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00")
			}
		}
		check(t, raw.(*net.TCPConn).CloseWrite())
		_, _ = io.Copy(io.Discard, raw) // until the gate hangs up
	}
	r.fetch("GET", "https://evil.example.com", "", nil)
	check(t, r.gate.Close())
	equal(t, "refusals", len(r.refused.All()), 0)
	r.nothingLeft()

	r = (&rig{}).start(t, echo)
	for _, host := range []string{"evil.example.com", "docs.example.com"} {
		r.nothingLeft()
		check(t, tls.Client(r.tunnel(host+":443"), r.trust(host)).Handshake())
	}
	equal(t, "connections", r.dials.Load(), 1)
	r.nothingArrived()
}

// eagerConn sends CONNECT and the first bytes of TLS in one write.
type eagerConn struct {
	net.Conn
	connect string
	answer  *bufio.Reader
}

func (c *eagerConn) Write(p []byte) (int, error) {
	_, err := c.Conn.Write(append([]byte(c.connect), p...))
	if c.connect != "" && err == nil {
		c.connect, c.answer = "", bufio.NewReader(c.Conn)
		_, err = http.ReadResponse(c.answer, &http.Request{Method: http.MethodConnect})
	}
	return len(p), err
}

func (c *eagerConn) Read(p []byte) (int, error) { return c.answer.Read(p) }

func TestBytesRightBehindConnectAreKept(t *testing.T) {
	r := (&rig{}).start(t, echo)
	c := tls.Client(&eagerConn{Conn: r.dial(), connect: "CONNECT docs.example.com:443 HTTP/1.1\r\nHost: x\r\n\r\n"}, r.trust("docs.example.com"))
	equal(t, "status", exchangeRaw(t, c, "GET / HTTP/1.1\r\nHost: docs.example.com\r\n\r\n").StatusCode, 200)
}

func TestAnAuthorityMeansTheSameAsAURL(t *testing.T) {
	pieces := []string{"a", "B", ".", ":", "443", "0", "[", "]", "::1", "@", "/", "%", "\\", " ", "K", "#"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "pieces"), "")
		a, ok := parseAuthority(text, "443")
		if !ok {
			return
		}
		u := a.root("https")
		if again, ok := parseAuthority(u.Host, "443"); !ok || again != a || u.Hostname() != a.host {
			t.Fatalf("%q is %v, but its URL %v is %v", text, a, u, again)
		}
	})
}
