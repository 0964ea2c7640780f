package proxy

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"sallyport/internal/testenv"
	"sallyport/policy"
)

// demandingRig's origin resets every HTTP/2 request with HTTP_1_1_REQUIRED, and echoes over HTTP/1.1.
func demandingRig(t *testing.T) (r *rig, served *atomic.Int32) {
	served = new(atomic.Int32)
	origin := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { served.Add(1); echo(w, req) }))
	origin.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	origin.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, c *tls.Conn, _ http.Handler) {
		_, _ = io.ReadFull(c, make([]byte, len(http2.ClientPreface)))
		framer := http2.NewFramer(c, c)
		for err := framer.WriteSettings(); err == nil; {
			var f http2.Frame
			f, err = framer.ReadFrame()
			if h, ok := f.(*http2.HeadersFrame); ok {
				err = framer.WriteRSTStream(h.StreamID, http2.ErrCodeHTTP11Required)
			}
		}
	}}
	origin.StartTLS()
	t.Cleanup(origin.Close)
	return (&rig{prepare: func(p *policy.Policy) {
		at := origin.Listener.Addr().String()
		p.Upstream.Resolve["docs.example.com"], p.Upstream.Resolve["app.example.com"] = at, at
	}}).start(t, echo), served
}

func TestAnOriginThatDemandsHTTP1GetsItAndNoWriteTwice(t *testing.T) {
	r, served := demandingRig(t)
	_, got := r.fetch("POST", docs+"/search", "q=1", nil)
	equal(t, "a query's answer", got, "q=1")

	r.fails("POST", app, "a=1", nil)
	equal(t, "requests served", served.Load(), 1)
	_, got = r.fetch("POST", app, "a=2", nil)
	equal(t, "the next write's answer", got, "a=2")
}

// Go's own server cannot renegotiate.
func TestAnOriginMayRenegotiate(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil {
		testenv.Missing(t, "openssl")
	}
	var (
		typed io.Writer
		lines *bufio.Scanner
	)
	await := func(prefix string) string {
		for lines.Scan() {
			if rest, ok := strings.CutPrefix(lines.Text(), prefix); ok {
				return rest
			}
		}
		return ""
	}
	r := &rig{}
	r.prepare = func(p *policy.Policy) {
		key, err := x509.MarshalPKCS8PrivateKey(r.origin.TLS.Certificates[0].PrivateKey)
		check(t, err)
		keyFile := filepath.Join(t.TempDir(), "key.pem")
		check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
		server := exec.CommandContext(t.Context(), "openssl", "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-state", "-cert", p.Upstream.CAFile, "-key", keyFile)
		typed, err = server.StdinPipe()
		check(t, err)
		out, err := server.StdoutPipe()
		check(t, err)
		server.Stderr, lines = server.Stdout, bufio.NewScanner(out)
		check(t, server.Start())
		t.Cleanup(func() { _ = server.Wait() })
		p.Upstream.Resolve["docs.example.com"] = await("ACCEPT ")
	}
	r.start(t, echo)
	const get = "GET https://docs.example.com/ HTTP/1.1\r\nHost: docs.example.com\r\n\r\n"
	chrome := func() net.Conn { return r.chromeTunnel("docs.example.com") }
	clients := []func() net.Conn{chrome, chrome, r.agentConn, r.agentConn} // The second of each resumes a session.
	go func() {
		for range clients {
			await("GET /")
			_, _ = io.WriteString(typed, "R\n") // renegotiate, and ask for a certificate
			await("SSL_accept:SSLv3/TLS write finished")
			_, _ = io.WriteString(typed, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok")
		}
	}()
	for _, connect := range clients {
		equal(t, "body", readBody(t, exchangeRaw(t, connect(), get)), "ok")
	}
}
