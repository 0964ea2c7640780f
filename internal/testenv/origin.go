package testenv

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Arrival is one request that reached an Origin.
type Arrival struct {
	Host, Method, Path, Query string
	Header                    http.Header
	Body                      []byte
}

// IsWrite matches a request with any method but GET.
func IsWrite(a Arrival) bool { return a.Method != http.MethodGet }

// WriteTo matches the writes to a path.
func WriteTo(path string) func(Arrival) bool {
	return func(a Arrival) bool { return IsWrite(a) && a.Path == path }
}

// Origin serves HTTPS, with HTTP/2, for any name, and notes every arrival.
type Origin struct {
	addr, caFile string
	authority    *authority
	handler      http.Handler
	arrivals     Journal[Arrival]
	handshakes   Journal[string]
}

// NewOrigin listens on 127.0.0.1 until the test ends. A request is noted, with
// its whole body, before h sees it. A nil h answers with an empty page.
func NewOrigin(t testing.TB, h http.Handler) *Origin {
	t.Helper()
	authority, err := newAuthority()
	if err != nil {
		t.Fatal(err)
	}
	o := &Origin{authority: authority, handler: h, caFile: filepath.Join(t.TempDir(), "ca.pem")}
	if err := os.WriteFile(o.caFile, authority.pem(), 0o644); err != nil {
		t.Fatal(err)
	}
	o.addr = o.ListenHTTPS(t, "127.0.0.1:0")
	return o
}

// ListenHTTPS serves the origin on one more address, and returns it.
func (o *Origin) ListenHTTPS(t testing.TB, addr string) string {
	t.Helper()
	server, listener := o.listen(t, addr)
	server.TLSConfig = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		o.handshakes.Add(hello.ServerName)
		return o.authority.leaf(hello.ServerName)
	}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return listener.Addr().String()
}

// ListenHTTP is ListenHTTPS without TLS.
func (o *Origin) ListenHTTP(t testing.TB, addr string) string {
	t.Helper()
	server, listener := o.listen(t, addr)
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String()
}

func (o *Origin) listen(t testing.TB, addr string) (*http.Server, net.Listener) {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	// Browsers drop spare connections in mid-handshake, which would fill the log.
	server := &http.Server{Handler: http.HandlerFunc(o.serve), ErrorLog: log.New(io.Discard, "", 0)}
	t.Cleanup(func() {
		_ = server.Close()
		_ = listener.Close()
	})
	return server, listener
}

func (o *Origin) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request that was cut short has still arrived.
	o.arrivals.Add(Arrival{r.Host, r.Method, r.URL.Path, r.URL.RawQuery, r.Header.Clone(), body})
	if o.handler == nil {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!doctype html><title>origin</title>")
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	o.handler.ServeHTTP(w, r)
}

// Addr returns the first listener's host:port.
func (o *Origin) Addr() string { return o.addr }

// CAFile returns the path of the root certificate.
func (o *Origin) CAFile() string { return o.caFile }

// SPKI returns the value for Chromium's --ignore-certificate-errors-spki-list.
func (o *Origin) SPKI() string { return o.authority.spki() }

// Arrivals returns the requests so far.
func (o *Origin) Arrivals() []Arrival { return o.arrivals.All() }

// Matching returns the requests so far that match.
func (o *Origin) Matching(match func(Arrival) bool) []Arrival {
	return slices.DeleteFunc(o.Arrivals(), func(a Arrival) bool { return !match(a) })
}

// WantCount ends the test unless exactly so many of the requests so far match.
func (o *Origin) WantCount(t testing.TB, want int, match func(Arrival) bool) {
	t.Helper()
	if got := o.Matching(match); len(got) != want {
		t.Fatalf("%d such requests arrived, want %d: %.2000s", len(got), want, fmt.Sprint(got))
	}
}

// Handshakes returns the server name of each TLS handshake so far.
func (o *Origin) Handshakes() []string { return o.handshakes.All() }

// WaitFor returns the first arrival, past or future, that matches.
func (o *Origin) WaitFor(t testing.TB, match func(Arrival) bool) Arrival {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	arrival, err := o.arrivals.Wait(ctx, match)
	if err != nil {
		t.Fatalf("the request never reached the origin: %v", err)
	}
	return arrival
}

// Upstream returns a policy's upstream section that sends hosts to this origin.
func (o *Origin) Upstream(hosts ...string) string {
	entries := make([]string, len(hosts))
	for i, host := range hosts {
		entries[i] = fmt.Sprintf("%q: %q", host, o.addr)
	}
	return fmt.Sprintf("upstream:\n  ca_file: %q\n  allow_private: [127.0.0.1/32]\n  resolve: {%s}\n",
		o.caFile, strings.Join(entries, ", "))
}

// ChromiumFlags make an unguarded Chromium find and trust this origin under every *.test name.
func (o *Origin) ChromiumFlags() []string {
	return []string{"--host-resolver-rules=MAP *.test " + o.addr, "--ignore-certificate-errors-spki-list=" + o.SPKI()}
}
