package supervisor

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/internal/browser"
	"sallyport/internal/endpoint"
	"sallyport/internal/notice"
	"sallyport/policy"
)

const (
	maxRuns    = 32   // at once, over all policies
	maxUnspent = 4096 // addresses of a policy that nobody has connected to; the oldest lapses
	// linger lets a client that dropped its connection come back to its browser.
	linger = 3 * time.Second
)

// service is `serve`: every address that is connected to becomes a run with one browser.
type service struct {
	ctx   context.Context
	slots chan struct{}
	runs  sync.WaitGroup

	mu     sync.Mutex // also guards every pool and lease
	closed bool
}

// Serve serves the policies on l until ctx ends, then closes the runs. It prints the
// address once a browser is known to start.
func Serve(ctx context.Context, c Config, policies []*policy.Policy, l net.Listener, admission endpoint.Admission) error {
	defer keepMemoryLow()()
	closeControl, err := c.openControl()
	if err != nil {
		return err
	}
	defer closeControl()
	s := &service{ctx: ctx, slots: make(chan struct{}, maxRuns)}
	front := &endpoint.Endpoint{Named: map[string]endpoint.Source{}}
	var pools []*pool
	for _, p := range policies {
		if front.Named[p.Name] != nil {
			return fmt.Errorf("two policies are named %q; give each its own name", p.Name)
		}
		prepared, err := prepare(ctx, c, p)
		if err != nil {
			return err
		}
		if p.Agent.HostsSet {
			prepared.notices.Say("policy %q sets agent.hosts, but `serve` cannot confine its clients: their own traffic is not confined; start the agent with `run` for that", p.Name)
		}
		next := &pool{service: s, setup: prepared, live: map[string]*lease{}}
		if same := slices.IndexFunc(pools, func(other *pool) bool { return other.setup.binary == prepared.binary }); same >= 0 {
			next.version = pools[same].version
		} else if err := probe(ctx, prepared.binary, &next.version); err != nil {
			return err
		}
		front.Named[p.Name], pools = next, append(pools, next)
	}
	if len(pools) == 1 {
		front.Default = pools[0]
	}
	notices := notice.New(c.Stderr)
	admission.Refused = func(d policy.Decision) {
		// It came before any policy was chosen.
		pools[0].setup.counters.Blocked("cdp", d.Reason)
		notices.Blocked("cdp", "a CDP connection", d)
	}
	front.Admission = admission
	stop := front.Listen(l)
	notices.Say("listening on http://%s", l.Addr())
	if front.Default == nil {
		for _, p := range policies {
			notices.Say("policy %q is at http://%s/p/%s/", p.Name, l.Addr(), url.PathEscape(p.Name))
		}
	}
	<-ctx.Done()
	stop()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.runs.Wait()
	return nil
}

// pool is the endpoint.Source of one policy.
type pool struct {
	*service
	setup   *setup
	version cdpgate.Version
	unspent []string
	live    map[string]*lease
}

// lease is a spent address.
type lease struct {
	ready   chan struct{} // closed when browser or err is set
	browser *instance
	err     error
	clients int
	idle    *time.Timer // runs while clients is 0
}

func (p *pool) Offer(context.Context) (cdpgate.Version, string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unspent) == maxUnspent {
		p.unspent = p.unspent[1:]
	}
	id := newID()
	p.unspent = append(p.unspent, id)
	return p.version, id, nil
}

// Targets lists nothing: one client's pages are not another's to see.
func (p *pool) Targets(context.Context) ([]cdpgate.Target, error) { return nil, nil }

func (p *pool) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	l, err := p.enter(id)
	if err != nil {
		return nil, nil, err
	}
	leave := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if l.clients--; l.clients == 0 {
			l.idle.Reset(linger)
		}
	}
	select {
	case <-l.ready:
		err = l.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		leave()
		return nil, nil, err
	}
	return l.browser, leave, nil
}

func (p *pool) enter(id string) (*lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.live[id]
	if l == nil {
		at := slices.Index(p.unspent, id)
		if at < 0 || p.closed {
			return nil, endpoint.ErrUnknown
		}
		select {
		case p.slots <- struct{}{}:
		default:
			p.setup.counters.Blocked("sandbox", policy.ReasonLimit)
			return nil, endpoint.ErrFull
		}
		p.unspent = slices.Delete(p.unspent, at, at+1)
		l = &lease{ready: make(chan struct{}), idle: time.NewTimer(linger)}
		p.live[id] = l
		p.runs.Go(func() {
			defer func() { <-p.slots }()
			if err := p.host(id, l); err != nil && p.ctx.Err() == nil {
				p.setup.notices.Say("%v", err)
			}
		})
	}
	l.clients++
	l.idle.Stop()
	return l, nil
}

// host is the life of one run.
func (p *pool) host(id string, l *lease) error {
	r, err := p.setup.startRun(map[string]any{"mode": "serve"})
	if err == nil {
		l.browser, err = r.startBrowser(p.ctx, browser.Options{StartPage: true}, nil)
	}
	l.err = err
	close(l.ready)
	var last audit.Event
	if err == nil {
		last, err = p.await(r, l)
	}
	p.mu.Lock()
	delete(p.live, id)
	p.mu.Unlock()
	if r != nil {
		if err := r.end(last); err != nil {
			p.setup.notices.Say("%v", err)
		}
	}
	return err
}

func (p *pool) await(r *run, l *lease) (last audit.Event, err error) {
	select {
	case <-p.ctx.Done():
	case <-l.idle.C:
	case <-l.browser.ended:
		err = l.browser.err
	case <-r.budget.Reached():
	case <-time.After(r.policy.Limits.Duration):
		r.overtime()
		last.Reason = string(policy.ReasonLimit)
	}
	if stop, reached := r.overBudget(); reached {
		last = stop
	}
	return last, err
}
