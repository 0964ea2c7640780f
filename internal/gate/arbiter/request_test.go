package arbiter

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/internal/gate/dom"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/service/metrics"
	"sallyport/policy"
	"sallyport/proxy"
)

type rig struct {
	*Arbiter
	record   string
	registry *metrics.Registry
}

type silence struct{}

func (silence) Say(string, ...any)     {}
func (silence) SayOnce(string, ...any) {}
func (silence) Planted(string, string) {}

func (silence) Blocked(string, string, policy.Decision) {}
func (silence) Failed(string, string, policy.Decision)  {}

func newRig(t *testing.T, more string) rig {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte("version: 1\nname: p\nhosts: {write: [app.test]}\n"+more))
	if err != nil {
		t.Fatal(err)
	}
	state := t.TempDir()
	record, err := audit.Create(state, "run")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = record.Close() })
	registry := metrics.New()
	return rig{New(Config{
		Policy: p, Record: record, Counters: registry.Policy("p"), Notices: silence{},
		OwnTraffic: func(u *url.URL, _ http.Header) bool { return u.Host == "updates.test" },
	}), filepath.Join(state, "runs", "run", "audit.jsonl"), registry}
}

func request(method, address string) *proxy.Request {
	u, _ := url.Parse(address)
	return &proxy.Request{Request: policy.Request{Method: method, URL: u, Header: http.Header{"Cookie": {"id=secret"}}}}
}

func TestAWriteLeavesOnlyOnceItIsOnDisk(t *testing.T) {
	r := newRig(t, "commits: {mode: allow}\nallow: {popups: [app.test]}")
	d := r.Decide(t.Context(), request("POST", "https://app.test/first"))
	if stored, _ := os.ReadFile(r.record); d.Verdict != policy.Allow || !strings.Contains(string(stored), "/first") || strings.Contains(string(stored), "secret") {
		t.Errorf("verdict %v, with this on disk: %s", d.Verdict, stored)
	}
	if err := os.Remove(r.record); err != nil {
		t.Fatal(err)
	}
	if d := r.Decide(t.Context(), request("POST", "https://app.test/second")); d.Verdict != policy.Refuse || d.Reason != policy.ReasonNotRecorded {
		t.Errorf("with no record, got %+v", d)
	}
	if d := r.Admit(cdpgate.Attempt{Kind: policy.ReasonPopup, URL: "https://app.test/"}); d.Reason != policy.ReasonNotRecorded {
		t.Errorf("with no record, an allowed popup got %+v", d)
	}
}

func TestTheBrowsersOwnTrafficIsRefusedAndNotCounted(t *testing.T) {
	r := newRig(t, "")
	for _, host := range []string{"updates.test", "evil.test"} {
		if d := r.Decide(t.Context(), request("GET", "https://"+host)); d.Verdict != policy.Refuse {
			t.Errorf("%s: %+v", host, d)
		}
	}
	page := httptest.NewRecorder()
	r.registry.Handler().ServeHTTP(page, httptest.NewRequest("GET", "/", nil))
	if want := `sallyport_blocked_total{layer="network",policy="p",reason="host_not_declared"} 1` + "\n"; !strings.Contains(page.Body.String(), want) {
		t.Errorf("no %s in\n%s", want, page.Body)
	}
}

func TestAFilledPasswordGoesIntoNoAddress(t *testing.T) {
	r := newRig(t, "")
	r.filled.Store("login", placeholders.NewScrubber("open sesame"))
	referred := request("GET", "https://app.test/pixel")
	referred.Header.Set("Referer", "https://app.test/in?k=open%20sesame")
	for write, want := range map[*proxy.Request]policy.Verdict{
		request("GET", "https://app.test/in?k=open+sesame"): policy.Refuse, referred: policy.Refuse,
		request("GET", "https://app.test/in?k=open"): policy.Allow,
	} {
		if d := r.Decide(t.Context(), write); d.Verdict != want {
			t.Errorf("%s: %+v", write.URL, d)
		}
	}
}

func TestOnlyAPasswordInputTakesASecret(t *testing.T) {
	c := placeholders.Credential{Name: "login", Host: "app.test", Password: "open sesame"}
	password := dom.Field{Name: "k", Type: "password", Secret: true, Value: c.PasswordPlaceholder()}
	hint := password
	hint.Type = "text"
	for i, fields := range [][]dom.Field{{password}, {hint}} {
		if _, found := findTyped(c, fields); found != (i == 0) {
			t.Errorf("%+v takes it: %v", fields, found)
		}
	}
}
