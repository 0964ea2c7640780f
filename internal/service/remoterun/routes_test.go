package remoterun

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"sallyport/internal/service/connect"
)

func TestARunsKeyCarriesOnlyItsFurtherConnections(t *testing.T) {
	const key = "a-key-for-this-test"
	var registry Registry
	registry.runs.Store(digest(key), &remoteRun{})
	for path, want := range map[string]bool{
		"/connect/v3/launch": true, "/p/shop/connect/v3/cdp": true,
		"/connect/v3/control": false, "/connect/v3/control/": false, "/connect/v3/control/TOKEN": false, "/json/version": false, "/mcp": false,
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		keyless := registry.find(r)
		if r.Header.Set(connect.KeyHeader, key); keyless != nil || (registry.find(r) != nil) != want {
			t.Errorf("%s: want %v with the key, and never without", path, want)
		}
	}
}
