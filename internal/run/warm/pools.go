package warm

import "context"

// MaxBrowsers bounds the warm browsers of a service, over all its policies.
const MaxBrowsers = 16 //limit:warm-browsers

// Pools are the warm browsers of one load of the policies. A reload replaces them whole. The zero value has none.
type Pools struct {
	ctx      context.Context
	delay    *RefillDelay
	each     int
	policies int
	pools    []*Pool
}

// NewPools prepares to keep each browsers for each of so many policies, until ctx ends.
func NewPools(ctx context.Context, delay *RefillDelay, each, policies int) *Pools {
	return &Pools{ctx: ctx, delay: delay, each: each, policies: policies}
}

// Add gives the next policy its pool, or returns nil if it gets no browser. Past MaxBrowsers, earlier policies come first.
func (ps *Pools) Add(spec Spec) *Pool {
	share := MaxBrowsers / ps.policies
	if len(ps.pools) < MaxBrowsers%ps.policies {
		share++
	}
	if share = min(share, ps.each); share == 0 {
		return nil
	}
	p := newPool(ps.ctx, spec, ps.delay, share)
	ps.pools = append(ps.pools, p)
	return p
}

// Fill keeps the pools full from now on.
func (ps *Pools) Fill() {
	for _, p := range ps.pools {
		p.fill()
	}
}

// Close returns when the browsers that no run has taken are gone.
func (ps *Pools) Close() {
	for _, p := range ps.pools {
		p.cancel()
	}
	for _, p := range ps.pools {
		p.wait()
	}
}
