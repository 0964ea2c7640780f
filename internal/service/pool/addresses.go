package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/cdpgate/browserinfo"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
)

const (
	maxUnused = 4096 // addresses of a policy that nobody has connected to; the oldest lapses //limit:unused-addresses
	// linger lets a client that dropped its connection come back to its browser.
	linger = 3 * time.Second //limit:last-client
)

// lease is an address that a client has connected to.
type lease struct {
	ready   chan struct{} // closed when browser or err is set
	browser *supervisor.Instance
	err     error
	clients int
	idle    *time.Timer // runs while clients is 0
}

// Offer makes a new address. It starts no run until a client connects to it.
func (p *Pool) Offer(context.Context) (browserinfo.Version, string, error) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if p.set.draining {
		return browserinfo.Version{}, "", endpoint.ErrDraining
	}
	if len(p.unused) == maxUnused {
		p.unused = p.unused[1:]
	}
	id := endpoint.NewID()
	p.unused = append(p.unused, id)
	return p.protocol, id, nil
}

// Targets lists nothing: one client's pages are not another's to see.
func (p *Pool) Targets(context.Context) ([]browserinfo.Target, error) { return nil, nil }

// Join returns the browser behind an address, and starts its run for the first client.
func (p *Pool) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	l, err := p.enter(id, endpoint.CallerOf(ctx))
	if err != nil {
		return nil, nil, err
	}
	leave := func() {
		p.set.mu.Lock()
		defer p.set.mu.Unlock()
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

func (p *Pool) enter(id string, caller endpoint.Caller) (*lease, error) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	l := p.live[id]
	if l == nil {
		at := slices.Index(p.unused, id)
		if at < 0 {
			return nil, endpoint.ErrUnknown
		}
		if err := p.takeSlot(); err != nil {
			return nil, err
		}
		p.unused = slices.Delete(p.unused, at, at+1)
		l = &lease{ready: make(chan struct{}), idle: time.NewTimer(linger)}
		p.live[id] = l
		go p.serveAddress(id, l, caller)
	}
	l.clients++
	l.idle.Stop()
	return l, nil
}

// serveAddress is the life of the run behind one address.
func (p *Pool) serveAddress(id string, l *lease, caller endpoint.Caller) {
	base := p.Current()
	r, err := p.begin(base, base, caller, map[string]any{"mode": "serve"})
	if err == nil {
		l.browser, err = r.StartBrowser(p.set.ctx)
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
			case <-p.set.ctx.Done():
			case <-l.idle.C:
			case <-l.browser.Gone():
				err = l.browser.Failure()
			}
		})
		last = r.Await(gone.Done())
		leave()
		watching.Wait()
	} else if r != nil {
		last = r.Await(l.ready) // A stop, or lack of memory, may be why the browser did not start.
	}
	p.set.mu.Lock()
	delete(p.live, id)
	p.set.mu.Unlock()
	if err != nil && p.set.ctx.Err() == nil {
		p.set.notices.Warn("%v", err)
	}
	if r != nil {
		p.End(r, last)
	}
}
