package supervisor

import (
	"errors"
	"testing"

	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/metrics"
)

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

func TestAddressesLapseAndRunsAreBounded(t *testing.T) {
	p := &pool{Service: &Service{ctx: t.Context(), maxRuns: 0}}
	p.current.Store(&Setup{Counters: metrics.New().Policy("docs")})
	var ids []string
	for range maxUnspent + 1 {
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
