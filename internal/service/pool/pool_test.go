package pool

import (
	"errors"
	"testing"

	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/metrics"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

func TestAddressesLapseAndRunsAreBounded(t *testing.T) {
	p := &Pool{set: NewSet(0, nil)}
	p.current.Store(&supervisor.Setup{Counters: metrics.New().Policy("docs")})
	var ids []string
	for range maxUnused + 1 {
		_, id, _ := p.Offer(t.Context())
		ids = append(ids, id)
	}
	for id, want := range map[string]error{ids[0]: endpoint.ErrUnknown, "": endpoint.ErrUnknown, ids[1]: endpoint.ErrFull} {
		for range 2 { // A refusal does not spend the address.
			if _, _, err := p.Join(t.Context(), id); !errors.Is(err, want) {
				t.Errorf("address %q: %v, want %v", id, err, want)
			}
		}
	}
}

func TestFailedReloadsKeepOneCopyOfADenyList(t *testing.T) {
	rules, err := policy.Build(policyfile.Empty(), policy.Overrides{Read: []string{"app.test"}})
	testenv.Check(t, err)
	list, err := policy.ParseDenyList("deny", []byte("denied.test"))
	testenv.Check(t, err)
	p := &Pool{loaded: rules}
	p.current.Store(&supervisor.Setup{Policy: rules})
	set := &Set{pools: map[string]*Pool{rules.Name: p}}
	for range 3 {
		testenv.Check(t, set.Deny([]*policy.DenyList{list}))
	}
	if held := p.Current().Policy.DeniedHosts(); held != 1 {
		t.Errorf("%d entries are held", held)
	}
}
