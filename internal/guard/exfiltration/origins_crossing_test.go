package exfiltration_test

import (
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

func TestGroupsAndPrivateHostsTakeOriginsWithAScheme(t *testing.T) {
	const hosts = `write: ["http://localhost:3000", "http://127.0.0.1:4000", "http://[::1]:5000"], private: ["http://127.0.0.1:4000"]`
	active := func(more string) guardtest.Rig {
		r := crossingRig(t, hosts+more)
		for _, address := range []string{"http://127.0.0.1:4000/", "http://localhost:3000/"} {
			r.Decide(t.Context(), guardtest.Request(http.MethodGet, address))
			r.Loaded(&guardtest.Tab{}, address)
		}
		return r
	}
	r := active("")
	for address, asks := range map[string]bool{"http://127.0.0.1:4000/x": false, "http://localhost:3000/x": true, "http://[0::1]:5000/x": true} {
		d, q := openAddress(t, r, address, guardtest.Decline)
		if (q.ID != "") != asks || (d.Verdict == policy.Allow) == asks {
			t.Fatalf("%s asked %q and got %+v", address, q.Summary, d)
		}
		if _, line, _ := strings.Cut(d.Fix, "hosts: {"); asks && active(", "+strings.TrimSuffix(line, "}")).Exfiltration.Crosses(address) {
			t.Errorf("%s still asks after the fix %q", address, d.Fix)
		}
	}
	if r = active(`, together: [["http://localhost:3000", "http://127.0.0.1:4000"]]`); r.Exfiltration.Crosses("http://localhost:3000/x") || !r.Exfiltration.Crosses("http://[::1]:5000/x") {
		t.Error("a group of origins does not cover just its own")
	}
}
