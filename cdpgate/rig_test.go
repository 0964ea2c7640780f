package cdpgate_test

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sallyport/cdpgate"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/full"
	"sallyport/cdpgate/internal/lenient"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

// These tests put the CDP gate alone before a browser that can reach the origin directly,
// so whatever does not arrive there was stopped by this gate.

func TestMain(m *testing.M) { testenv.Main(m) }

type params = cdptest.Params

type verdict struct {
	cdpgate.Attempt
	policy.Decision
	note string
}

type recorder struct {
	policy *policy.Policy
	testenv.Journal[verdict]
}

func (r *recorder) Admit(a cdpgate.Attempt) policy.Decision {
	u, _ := url.Parse(cmp.Or(a.Source, a.URL))
	d := map[policy.Reason]func(*url.URL) policy.Decision{
		policy.ReasonPopup: r.policy.JudgePopup, policy.ReasonDownload: r.policy.JudgeDownload,
		policy.ReasonPermission: r.policy.JudgePermission, policy.ReasonWebSocket: r.policy.JudgeWebSocket,
	}[a.Kind](u)
	r.Refuse(a, d)
	return d
}
func (r *recorder) Refuse(a cdpgate.Attempt, d policy.Decision) {
	r.Add(verdict{Attempt: a, Decision: d})
}
func (r *recorder) Advise(a cdpgate.Attempt, note string) { r.Note(a, note) }

func (r *recorder) Note(a cdpgate.Attempt, note string) { r.Add(verdict{Attempt: a, note: note}) }

// tap lets a test read, and damage, what the gate sends to the browser.
type tap struct {
	frame.Conn
	mu      sync.Mutex
	rewrite func(string) string
	sent    testenv.Journal[string]
}

func (t *tap) Write(messages ...[]byte) error {
	message := messages[0] // The gate sends its commands singly.
	t.mu.Lock()
	rewrite := t.rewrite
	t.mu.Unlock()
	if rewrite != nil {
		message = []byte(rewrite(string(message)))
	}
	t.sent.Add(string(message[:min(len(message), 8192)]))
	return t.Conn.Write(message)
}

func (t *tap) set(rewrite func(string) string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rewrite = rewrite
}

type rig struct {
	*cdptest.Client
	gate      *full.Gate
	origin    *testenv.Origin
	record    *recorder
	tap       *tap
	protected string
	unclaimed string
}

func site(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, ".js"):
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, r.URL.Query().Get("code"))
	case strings.HasSuffix(r.URL.Path, ".svg"):
		w.Header().Set("Content-Type", "image/svg+xml")
		_, _ = io.WriteString(w, `<svg xmlns="http://www.w3.org/2000/svg">`+r.URL.Query().Get("html")+"</svg>")
	case strings.HasPrefix(r.URL.Path, "/file"):
		w.Header().Set("Content-Disposition", `attachment; filename="report.txt"`)
		_, _ = io.WriteString(w, "the report")
	default:
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!doctype html><body>"+r.URL.Query().Get("html"))
	}
}

func newRig(t *testing.T, binary, allow string, adjust ...func(*full.Config)) *rig {
	t.Helper()
	p, err := policyfile.Parse("test.yaml", []byte("version: 1\nname: test\nhosts: {read: [app.test, other.test, sso.test]}\nallow: {"+allow+"}"))
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{origin: testenv.NewOrigin(t, http.HandlerFunc(site)), record: &recorder{policy: p}}
	r.protected, r.unclaimed = t.TempDir(), t.TempDir()
	downloads, uploads := t.TempDir(), t.TempDir()
	from, to := cdptest.Launch(t, binary, append(r.origin.ChromiumFlags(), "--disable-popup-blocking", "--site-per-process")...)
	r.tap = &tap{Conn: frame.Pipe(from, to)}
	var judge lenient.Judge
	config := full.Config{
		Config: cdpgate.Config{Policy: p, Arbiter: r.record, Judge: judge},
		Pages:  judge, Exfiltration: judge, Scanner: judge, Takeover: judge, Budget: judge,
		Protected: []string{r.protected}, Unclaimed: r.unclaimed,
		Downloads: files.Folder{Host: downloads, Box: downloads}, Uploads: files.Folder{Host: uploads, Box: uploads},
	}
	for _, change := range adjust {
		change(&config)
	}
	r.gate, err = full.Start(patience(t), r.tap, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.gate.Close() })
	r.Client = r.connect(t, cdpgate.Client{LocalFiles: true})
	return r
}

func (r *rig) dial(t *testing.T, who cdpgate.Client) net.Conn {
	ours, theirs := net.Pipe()
	go func() { _ = r.gate.Serve(t.Context(), frame.Pipe(theirs, theirs), who) }()
	return ours
}

func (r *rig) connect(t *testing.T, who cdpgate.Client) *cdptest.Client {
	conn := r.dial(t, who)
	return cdptest.Pipe(t, conn, conn)
}

func bothBrowsers(t *testing.T, test func(t *testing.T, binary string)) {
	t.Run("chromium", func(t *testing.T) { test(t, testenv.Chromium(t)) })
	t.Run("shell", func(t *testing.T) { test(t, testenv.HeadlessShell(t)) })
}

func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	return ctx
}

// refused waits for a refusal with this reason whose address holds text.
func (r *rig) refused(t *testing.T, reason policy.Reason, text string) verdict {
	t.Helper()
	v, err := r.record.Wait(patience(t), func(v verdict) bool { return v.Reason == reason && strings.Contains(v.URL, text) })
	if err != nil {
		t.Fatalf("no %s refusal of %q in %+v", reason, text, r.record.All())
	}
	return v
}

func (r *rig) arrived(t *testing.T, path string) {
	t.Helper()
	r.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == path })
}

func (r *rig) neverArrived(t *testing.T, prefix string) {
	t.Helper()
	for _, a := range r.origin.Arrivals() {
		if strings.HasPrefix(a.Path, prefix) {
			t.Errorf("%s%s reached the origin", a.Host, a.Path)
		}
	}
}

func wantError(t *testing.T, s *cdptest.Session, method string, p any, text string) {
	t.Helper()
	if result, err := s.Call(method, p); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%s %v = %s, %v; want an error with %q", method, p, result, err, text)
	}
}

func writeFile(t *testing.T, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
