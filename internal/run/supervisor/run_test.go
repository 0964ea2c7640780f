package supervisor

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/metrics"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

func TestARunWithNoRecordIsCountedForTheAlert(t *testing.T) {
	rules, err := policy.Build(policyfile.Empty(), policy.Overrides{Read: []string{"app.test"}})
	testenv.Check(t, err)
	config := Config{StateDir: t.TempDir(), Stderr: t.Output(), Metrics: metrics.New()}
	testenv.Check(t, os.WriteFile(filepath.Join(config.StateDir, "runs"), nil, 0o600))
	s := &Setup{Config: config, Policy: rules, Counters: config.Metrics.Policy(rules.Name)}
	if _, err := s.StartRun(map[string]any{}); err == nil {
		t.Fatal("it started")
	}
	page := httptest.NewRecorder()
	config.Metrics.Handler().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	testenv.Contains(t, page.Body.String(), `{layer="sandbox",policy="default",reason="not_recorded"} 1`)
}

func TestBrowsersOfARunAreBounded(t *testing.T) {
	r := &Run{ctx: t.Context()}
	for range maxBrowsers {
		if _, err := r.reserve(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := r.reserve(); !errors.Is(err, endpoint.ErrFull) {
		t.Errorf("one too many: %v", err)
	}
}
