package pool

import (
	"context"
	"errors"
	"sync"

	"sallyport/cdpgate/browserinfo"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

// Set is the pools of a service, with the slots that they share.
type Set struct {
	notices *notice.Printer
	maxRuns int
	ctx     context.Context
	cancel  context.CancelFunc
	runs    sync.WaitGroup

	mu       sync.Mutex // also guards every pool and lease, so that a reload reaches all at once
	pools    map[string]*Pool
	active   int
	draining bool
}

// Policy is one that is ready to be served.
type Policy struct {
	Setup    *supervisor.Setup
	Protocol browserinfo.Version // its browser's
}

// NewSet returns a set that holds at most maxRuns runs at once, over all policies.
func NewSet(maxRuns int, notices *notice.Printer) *Set {
	s := &Set{maxRuns: maxRuns, notices: notices}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Find returns the pool of a policy, or nil.
func (s *Set) Find(name string) *Pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pools[name]
}

// Replace puts these policies in force. A live run is narrowed by its policy's new version, or halted if there is none.
func (s *Set) Replace(policies []Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.pools
	s.pools = map[string]*Pool{}
	for _, next := range policies {
		name := next.Setup.Policy.Name
		p := before[name]
		if p == nil {
			p = &Pool{set: s, live: map[string]*lease{}, members: map[*supervisor.Run]bool{}}
		}
		p.loaded, p.protocol = next.Setup.Policy, next.Protocol
		p.current.Store(next.Setup)
		s.pools[name] = p
	}
	for name, p := range before {
		p.retired = s.pools[name] == nil
		for r := range p.members {
			p.applyReload(r)
		}
	}
}

// Deny adds deny lists to the policies of the last Replace, and to their live runs.
// They replace those of an earlier Deny, or each failed reload would keep another copy.
func (s *Set) Deny(lists []*policy.DenyList) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pools {
		next := *p.Current()
		var err error
		if next.Policy, err = policy.Build(p.loaded, policy.Overrides{Deny: lists}); err != nil {
			return err
		}
		p.current.Store(&next)
		for r := range p.members {
			p.applyReload(r)
		}
	}
	return nil
}

// Ready is an error before the first Replace, and once the set drains.
func (s *Set) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.draining:
		return endpoint.ErrDraining
	case len(s.pools) == 0:
		return errors.New("the service is starting")
	}
	return nil
}

// Active counts the runs.
func (s *Set) Active() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active
}

// Drain starts no more runs, and returns a channel that closes when the last has ended.
func (s *Set) Drain() <-chan struct{} {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	drained := make(chan struct{})
	go func() {
		s.runs.Wait()
		close(drained)
	}()
	return drained
}

// Draining reports whether Drain was called.
func (s *Set) Draining() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draining
}

// DelayDrain keeps the set from being drained until done is called. The caller must hold a slot.
func (s *Set) DelayDrain() (done func()) {
	s.runs.Add(1)
	return s.runs.Done
}

// Stop tells every run to end.
func (s *Set) Stop() { s.cancel() }

// Context ends at Stop.
func (s *Set) Context() context.Context { return s.ctx }
