package warm

import (
	"context"
	"sync"
	"time"

	"sallyport/cdpgate/browserinfo"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/probe"
	"sallyport/internal/service/metrics"
)

const (
	checkEvery   = 15 * time.Second
	checkTimeout = 10 * time.Second
	claimTimeout = 2 * time.Second // for a warm browser's answer while a client waits
	firstBackOff = time.Second
	maxBackOff   = 5 * time.Minute
	provenAfter  = time.Minute // a browser that lasted so long ends a series of failures
)

// Spec describes the browsers of one policy.
type Spec struct {
	Policy   string // its name
	StateDir string
	Options  chromium.Options
	Counters *metrics.Counters
	Notices  *notice.Printer
}

// Pool keeps the warm browsers of one policy, from one reload to the next. They depend only on
// its binary and limits: the rest of a policy is in the gates, which a browser gets with its run.
type Pool struct {
	spec  Spec
	size  int
	delay *RefillDelay
	ready chan *Browser // unbuffered: a browser is on offer only while its worker waits here

	ctx     context.Context // ends when the pool is to be emptied
	cancel  context.CancelFunc
	workers sync.WaitGroup
	first   *Browser // started by Version, and not yet a worker's
}

func newPool(ctx context.Context, spec Spec, delay *RefillDelay, size int) *Pool {
	p := &Pool{spec: spec, size: size, delay: delay, ready: make(chan *Browser)}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// Version learns the browser's version from the pool's first browser, so that none is started only for that.
// A policy whose browser fails here, as under too tight a limit, may still load.
func (p *Pool) Version(ctx context.Context, version *browserinfo.Version) (ok bool) {
	if p == nil || p.ctx.Err() != nil {
		return false
	}
	p.first, _ = p.start(ctx, version)
	return p.first != nil
}

// fill keeps the pool full until it is cancelled.
func (p *Pool) fill() {
	for range p.size {
		first := p.first
		p.first = nil
		p.workers.Go(func() { p.keep(first) })
	}
}

// wait follows cancel.
func (p *Pool) wait() {
	if p.first != nil {
		p.first.Discard()
		p.first = nil
	}
	p.workers.Wait()
}

// Take returns a browser that was started as o says, or nil. ctx ends with the run.
func (p *Pool) Take(ctx context.Context, o chromium.Options) *Browser {
	p.delay.runAsked(ctx)
	if !sameBrowser(o, p.spec.Options) {
		return nil
	}
	select {
	case b := <-p.ready:
		err := b.check(context.Background(), claimTimeout)
		if err == nil {
			return b
		}
		p.warnUnfit(err)
		b.Discard()
	default:
	}
	return nil
}

// keep is the life of one place in the pool. b is its first browser, or nil.
func (p *Pool) keep(b *Browser) {
	for backOff := time.Duration(0); ; b = nil {
		var err error
		if b == nil {
			err = p.delay.whenQuiet(p.ctx, func(ctx context.Context) (err error) {
				b, err = p.start(ctx, nil)
				return err
			})
		}
		began := time.Now()
		if err == nil {
			err = p.offer(b)
		}
		if p.ctx.Err() != nil {
			return
		}
		if err == nil || time.Since(began) > provenAfter {
			backOff = 0
		}
		if err == nil {
			continue
		}
		p.warnUnfit(err)
		backOff = min(max(2*backOff, firstBackOff), maxBackOff)
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(backOff):
		}
	}
}

func (p *Pool) warnUnfit(err error) {
	p.spec.Notices.Warn("a warm browser of policy %q is unfit, and will be replaced: %v", p.spec.Policy, err)
}

// start returns a browser whose page is up. Unless version is nil, it fills that in.
func (p *Pool) start(ctx context.Context, version *browserinfo.Version) (*Browser, error) {
	ctx, cancel := context.WithTimeout(ctx, probe.StartTimeout)
	defer cancel()
	b, err := start(ctx, p.spec.StateDir, p.spec.Options)
	if err != nil {
		return nil, err
	}
	if version == nil {
		version = &browserinfo.Version{}
	}
	if err = probe.AskVersion(ctx, b.Conn, version); err == nil {
		err = probe.AwaitPage(ctx, b.Conn)
	}
	if err != nil {
		defer b.Discard()
		return nil, probe.StartFailure(ctx, b.Box, err)
	}
	return b, nil
}

// offer returns nil once a run has taken b. Otherwise it discards b, and says why.
func (p *Pool) offer(b *Browser) (err error) {
	gone := p.spec.Counters.Warm()
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for err == nil {
		select {
		case p.ready <- b:
			gone()
			return nil
		case <-checks.C:
			err = b.check(p.ctx, checkTimeout)
		case <-b.Box.Done():
			err = b.outdated()
		case <-p.ctx.Done():
			err = p.ctx.Err()
		}
	}
	gone()
	b.Discard()
	return err
}
