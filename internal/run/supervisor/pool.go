package supervisor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/internal/box/browser"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

const (
	maxUnspent = 4096 // addresses of a policy that nobody has connected to; the oldest lapses
	// linger lets a client that dropped its connection come back to its browser.
	linger = 3 * time.Second
)

// pool is the endpoint.Source of one policy. It outlasts reloads, so that its addresses do.
type pool struct {
	*Service
	current atomic.Pointer[Setup] // what a new run gets

	// Service.mu guards the rest.
	loaded  *policy.Policy // by the last good reload
	retired bool           // a reload removed the policy
	unspent []string
	live    map[string]*lease
	members map[*Run]bool
}

// lease is a spent address.
type lease struct {
	ready   chan struct{} // closed when browser or err is set
	browser *Instance
	err     error
	clients int
	idle    *time.Timer // runs while clients is 0
}

func (p *pool) Offer(context.Context) (cdpgate.Version, string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining {
		return cdpgate.Version{}, "", endpoint.ErrDraining
	}
	if len(p.unspent) == maxUnspent {
		p.unspent = p.unspent[1:]
	}
	id := endpoint.NewID()
	p.unspent = append(p.unspent, id)
	return p.current.Load().protocol, id, nil
}

// Targets lists nothing: one client's pages are not another's to see.
func (p *pool) Targets(context.Context) ([]cdpgate.Target, error) { return nil, nil }

func (p *pool) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	l, err := p.enter(id, endpoint.CallerOf(ctx))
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

func (p *pool) enter(id string, caller endpoint.Caller) (*lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.live[id]
	if l == nil {
		at := slices.Index(p.unspent, id)
		if at < 0 {
			return nil, endpoint.ErrUnknown
		}
		if err := p.takeSlot(); err != nil {
			return nil, err
		}
		p.unspent = slices.Delete(p.unspent, at, at+1)
		l = &lease{ready: make(chan struct{}), idle: time.NewTimer(linger)}
		p.live[id] = l
		go p.host(id, l, caller)
	}
	l.clients++
	l.idle.Stop()
	return l, nil
}

// host is the life of the run behind one address.
func (p *pool) host(id string, l *lease, caller endpoint.Caller) {
	base := p.current.Load()
	r, err := p.begin(base, base, caller, map[string]any{"mode": "serve"})
	if err == nil {
		l.browser, err = r.startBrowser(p.ctx, browser.Options{StartPage: true}, nil)
	}
	l.err = err
	close(l.ready)
	var last audit.Event
	if err == nil {
		gone, leave := context.WithCancel(context.Background())
		var watching sync.WaitGroup
		watching.Go(func() {
			defer leave()
			select {
			case <-gone.Done():
			case <-p.ctx.Done():
			case <-l.idle.C:
			case <-l.browser.ended:
				err = l.browser.err
			}
		})
		last = r.Await(gone.Done())
		leave()
		watching.Wait()
	} else if r != nil {
		last = r.Await(l.ready) // A stop, or lack of memory, may be why the browser did not start.
	}
	p.mu.Lock()
	delete(p.live, id)
	p.mu.Unlock()
	if err != nil && p.ctx.Err() == nil {
		p.notices.Warn("%v", err)
	}
	if r != nil {
		p.closeRun(r, last)
	}
}

// takeSlot needs mu. begin must follow.
func (p *pool) takeSlot() error {
	switch counters := p.current.Load().Counters; {
	case p.retired:
		return endpoint.ErrUnknown
	case p.draining:
		counters.Blocked("sandbox", policy.ReasonDraining)
		return endpoint.ErrDraining
	case p.active >= p.maxRuns:
		counters.Blocked("sandbox", policy.ReasonLimit)
		return endpoint.ErrFull
	}
	p.active++
	p.runs.Add(1)
	return nil
}

func (p *pool) freeSlot(r *Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.members, r)
	p.active--
	p.runs.Done()
}

// begin starts a run under own, which is base or a client's narrowing of it.
func (p *pool) begin(base, own *Setup, caller endpoint.Caller, detail map[string]any) (*Run, error) {
	detail["started_by"] = caller.Name
	r, err := own.StartRun(detail)
	if err != nil {
		p.freeSlot(nil)
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members[r] = true
	if p.retired || p.current.Load() != base { // A reload came meanwhile.
		p.bind(r)
	}
	return r, nil
}

// bind holds a live run to the latest reload. It needs mu.
func (p *pool) bind(r *Run) {
	if p.retired {
		go r.Halt(audit.Event{Reason: string(policy.ReasonStopped), Message: "A reload removed the run's policy."})
		return
	}
	r.network.Restrict(p.current.Load().Policy)
	if r.ctx.Err() == nil { // Else its last line may be written already.
		r.note(audit.Event{Type: "reload", Message: "The run is also held to the reloaded policy."})
	}
}

func (p *pool) closeRun(r *Run, last audit.Event) {
	defer p.freeSlot(r)
	if last.Reason == "" && p.ctx.Err() != nil {
		last.Reason, last.Message = string(policy.ReasonDraining), "The service stopped before the run had ended."
	}
	if err := r.End(last); err != nil {
		p.notices.Warn("%v", err)
	}
}
