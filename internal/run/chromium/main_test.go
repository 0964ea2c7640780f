package chromium

import (
	"io"
	"net"
	"net/http"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	testenv.Main(m)
}

func find(t testing.TB, path string) Binary {
	t.Helper()
	binary, err := Find(path)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func withEachBrowser(t *testing.T, test func(t *testing.T, binary Binary)) {
	t.Run("full", func(t *testing.T) { test(t, find(t, testenv.Chromium(t))) })
	t.Run("shell", func(t *testing.T) { test(t, find(t, testenv.HeadlessShell(t))) })
}

// withEachKind adds full Chromium with windows. Each has a page.
func withEachKind(t *testing.T, test func(t *testing.T, o Options)) {
	withEachBrowser(t, func(t *testing.T, binary Binary) { test(t, Options{Binary: binary, StartPage: true}) })
	t.Run("headed", func(t *testing.T) {
		test(t, Options{Binary: find(t, testenv.Chromium(t)), StartPage: true, Headed: true})
	})
}

// running is a boxed browser whose every https request goes to origin.
type running struct {
	*cdptest.Client
	browser *Browser
	origin  *testenv.Origin
	plain   *testenv.Journal[*http.Request] // the http requests, which go nowhere
}

func launch(t testing.TB, o Options, site http.Handler) running {
	t.Helper()
	r := running{origin: testenv.NewOrigin(t, site), plain: &testenv.Journal[*http.Request]{}}
	o.SPKI = r.origin.SPKI()
	var err error
	if r.browser, err = Start(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.browser.Kill()
		if err := r.browser.Err(); err != nil && t.Failed() {
			t.Log(err)
		}
	})
	r.Client = cdptest.Pipe(t, r.browser.Pipe(), r.browser.Pipe())
	go func() { _ = http.Serve(r.browser.Listener(), http.HandlerFunc(r.tunnel)) }()
	return r
}

func (r running) tunnel(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodConnect {
		r.plain.Add(request)
		http.Error(w, "only https", http.StatusForbidden)
		return
	}
	upstream, err := net.Dial("tcp", r.origin.Addr())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = upstream.Close() }()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(upstream, conn)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(conn, upstream)
}

func page(html string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, html)
	})
}
