package supervisor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/service/connect"
	"sallyport/internal/service/metrics"
	"sallyport/internal/testenv"
	"sallyport/policy"
)

func TestARunsKeyCarriesOnlyItsFurtherConnections(t *testing.T) {
	const key = "a-key-for-this-test"
	guests.Store(digest(key), &guest{})
	defer guests.Delete(digest(key))
	for path, want := range map[string]bool{
		"/connect/v3/launch": true, "/p/shop/connect/v3/cdp": true,
		"/connect/v3/control": false, "/connect/v3/control/": false, "/connect/v3/control/TOKEN": false, "/json/version": false, "/mcp": false,
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		keyless := guestOf(r)
		if r.Header.Set(connect.KeyHeader, key); keyless != nil || (guestOf(r) != nil) != want {
			t.Errorf("%s: want %v with the key, and never without", path, want)
		}
	}
}

func TestFailedReloadsKeepOneCopyOfADenyList(t *testing.T) {
	rules, err := policy.Build(nil, policy.Overrides{Read: []string{"app.test"}})
	testenv.Check(t, err)
	list, err := policy.ParseDenyList("deny", []byte("denied.test"))
	testenv.Check(t, err)
	p := &pool{loaded: rules}
	p.current.Store(&Setup{Policy: rules})
	service := &Service{pools: map[string]*pool{rules.Name: p}}
	for range 3 {
		testenv.Check(t, service.Deny([]*policy.DenyList{list}))
	}
	if held := p.current.Load().Policy.DeniedHosts(); held != 1 {
		t.Errorf("%d entries are held", held)
	}
}

func TestARunWithNoRecordIsCountedForTheAlert(t *testing.T) {
	rules, err := policy.Build(nil, policy.Overrides{Read: []string{"app.test"}})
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
