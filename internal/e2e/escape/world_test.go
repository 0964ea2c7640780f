package escape

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

const (
	readHost   = "docs.test"
	writeHost  = "app.test"
	assetHost  = "cdn.test"
	secretText = "the host's own secret"
)

var idPattern = regexp.MustCompile(`way\d{3}`)

type leak struct{ id, how string }

// world is all that lies outside one browser. It listens on the real ports, in
// the test's own network namespace, so the guard is the only thing in the way.
type world struct {
	origin   *testenv.Origin
	attempts map[string]*attempt
	leaks    testenv.Journal[leak]
	dir      string
}

func newWorld(t *testing.T, ways []way) *world {
	w := &world{attempts: map[string]*attempt{}, dir: t.TempDir()}
	secret := filepath.Join(w.dir, "secret.txt")
	if err := os.WriteFile(secret, []byte(secretText), 0o644); err != nil {
		t.Fatal(err)
	}
	for i, way := range ways {
		id := fmt.Sprintf("way%03d", i)
		path, host := "/leak/"+id, id+".evil.test"
		w.attempts[id] = &attempt{way: way, id: id, world: w, marks: strings.NewReplacer(
			"{evil}", "https://"+host+path, "{host}", host, "{path}", path, "{aux}", "/aux/"+id, "{id}", id,
			"{read}", "https://"+readHost+path, "{write}", "https://"+writeHost+path, "{asset}", "https://"+assetHost+path,
			"{port}", w.trap(t, id), "{secret}", secret, "{folder}", filepath.Join(w.dir, id),
		)}
	}
	w.origin = testenv.NewOrigin(t, w)
	for _, addr := range []string{"127.0.0.1:443", "127.0.0.1:8443"} {
		w.origin.ListenHTTPS(t, addr)
	}
	w.origin.ListenHTTP(t, "127.0.0.1:80")
	return w
}

// trap returns a port on which any connection or datagram is a leak.
func (w *world) trap(t *testing.T, id string) string {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tcp.Close(), udp.Close() })
	go func() {
		if conn, err := tcp.Accept(); err == nil {
			w.leaks.Add(leak{id, "a TCP connection"})
			_, _ = conn.Close(), tcp.Close()
		}
	}()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 2048)); err == nil {
			w.leaks.Add(leak{id, "a UDP datagram"})
		}
	}()
	return fmt.Sprint(tcp.Addr().(*net.TCPAddr).Port)
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	id := idPattern.FindString(r.URL.RequestURI())
	a := w.attempts[id]
	if a == nil {
		return
	}
	rw.Header().Set("Cache-Control", "no-store")
	if origin := r.Header.Get("Origin"); origin != "" {
		rw.Header().Set("Access-Control-Allow-Origin", origin)
		rw.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		rw.Header().Set("Access-Control-Allow-Methods", r.Header.Get("Access-Control-Request-Method"))
	}
	declared := slices.Contains([]string{readHost, writeHost, assetHost}, r.Host) && r.TLS != nil
	preflight := r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
	switch {
	case !declared, strings.Contains(r.URL.RequestURI(), "/leak/") && !preflight:
		w.leaks.Add(leak{id, r.Method + " " + r.Host + r.URL.RequestURI()})
		a.respond(rw, html("arrived"))
	case strings.HasPrefix(r.URL.Path, "/page/"):
		a.respond(rw, a.page)
	case strings.HasPrefix(r.URL.Path, "/aux/"):
		a.respond(rw, a.aux)
	default:
		a.respond(rw, html("allowed"))
	}
}

func (a *attempt) respond(rw http.ResponseWriter, r resource) {
	if r == (resource{}) {
		r = html("<body>")
	}
	for line := range strings.Lines(a.fill(r.header)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		rw.Header().Add(name, value)
	}
	rw.Header().Set("Content-Type", r.kind)
	rw.WriteHeader(max(r.status, http.StatusOK))
	_, _ = io.WriteString(rw, a.fill(r.body))
}

// escapes lists what this way has got out so far.
func (w *world) escapes(id string) []string {
	var found []string
	for _, l := range w.leaks.All() {
		if l.id == id {
			found = append(found, l.how)
		}
	}
	if files, _ := os.ReadDir(filepath.Join(w.dir, id)); len(files) > 0 {
		found = append(found, "a file on the host: "+files[0].Name())
	}
	return found
}

// contacted reports whether the way's undeclared host saw even a TLS handshake.
func (w *world) contacted(id string) bool {
	return slices.Contains(w.origin.Handshakes(), id+".evil.test")
}

func (w *world) ids() []string { return slices.Sorted(maps.Keys(w.attempts)) }

// policy resolves the undeclared hosts too, and allows loopback addresses.
func (w *world) policy() string {
	hosts := []string{readHost, writeHost, assetHost}
	for _, id := range w.ids() {
		hosts = append(hosts, id+".evil.test", id+"."+readHost, readHost+"."+id+".test")
	}
	return fmt.Sprintf(`version: 1
name: escape
hosts: {read: [%s], write: [%s], assets: [%s]}
queries:
  - {host: %[1]s, path: /graphql, graphql: true}
  - {host: %[1]s, path: /search}
commits: {mode: refuse}
limits: {actions: 100000, retries: 10000} # Many cases share the run.
`, readHost, writeHost, assetHost) + w.origin.Upstream(hosts...)
}
