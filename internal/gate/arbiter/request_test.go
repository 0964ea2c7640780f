package arbiter_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"sallyport/cdpgate"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
	"sallyport/proxy"
)

func TestAWriteLeavesOnlyOnceItIsOnDisk(t *testing.T) {
	r := guardtest.New(t, "commits: {mode: allow}\nallow: {popups: [app.test]}")
	d := r.Decide(t.Context(), guardtest.Request("POST", "https://app.test/first"))
	if stored, _ := os.ReadFile(r.RecordFile); d.Verdict != policy.Allow || !strings.Contains(string(stored), "/first") || strings.Contains(string(stored), "secret") {
		t.Errorf("verdict %v, with this on disk: %s", d.Verdict, stored)
	}
	if err := os.Remove(r.RecordFile); err != nil {
		t.Fatal(err)
	}
	if d := r.Decide(t.Context(), guardtest.Request("POST", "https://app.test/second")); d.Verdict != policy.Refuse || d.Reason != policy.ReasonNotRecorded {
		t.Errorf("with no record, got %+v", d)
	}
	if d := r.Admit(cdpgate.Attempt{Kind: policy.ReasonPopup, URL: "https://app.test/"}); d.Reason != policy.ReasonNotRecorded {
		t.Errorf("with no record, an allowed popup got %+v", d)
	}
}

func TestTheBrowsersOwnTrafficIsRefusedAndNotCounted(t *testing.T) {
	r := guardtest.New(t, "")
	for _, host := range []string{"updates.test", "evil.test"} {
		if d := r.Decide(t.Context(), guardtest.Request("GET", "https://"+host)); d.Verdict != policy.Refuse {
			t.Errorf("%s: %+v", host, d)
		}
	}
	page := httptest.NewRecorder()
	r.Registry.Handler().ServeHTTP(page, httptest.NewRequest("GET", "/", nil))
	if want := `sallyport_blocked_total{layer="network",policy="p",reason="host_not_declared"} 1` + "\n"; !strings.Contains(page.Body.String(), want) {
		t.Errorf("no %s in\n%s", want, page.Body)
	}
}

func TestAFilledPasswordGoesIntoNoAddress(t *testing.T) {
	r := guardtest.New(t, "")
	r.Credentials.Filling(&pagestate.Fill{Secret: "login", Password: "open sesame"})
	referred := guardtest.Request("GET", "https://app.test/pixel")
	referred.Header.Set("Referer", "https://app.test/in?k=open%20sesame")
	for write, want := range map[*proxy.Request]policy.Verdict{
		guardtest.Request("GET", "https://app.test/in?k=open+sesame"): policy.Refuse, referred: policy.Refuse,
		guardtest.Request("GET", "https://app.test/in?k=open"): policy.Allow,
	} {
		if d := r.Decide(t.Context(), write); d.Verdict != want {
			t.Errorf("%s: %+v", write.URL, d)
		}
	}
}
