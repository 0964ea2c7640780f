package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/box/browser"
)

const (
	checkEvery   = 15 * time.Second
	checkTimeout = 10 * time.Second
	claimTimeout = 2 * time.Second // for a warm browser's answer while a client waits
	firstBackOff = time.Second
	maxBackOff   = 5 * time.Minute
	provenAfter  = time.Minute // a browser that lasted so long ends a series of failures
)

// shelf keeps the warm browsers of one policy, from one reload to the next. They depend only on
// its binary and limits: the rest of a policy is in the gates, which a browser gets with its run.
type shelf struct {
	setup   *Setup
	options browser.Options
	size    int
	lull    *lull
	ready   chan *spare // unbuffered: a browser is on offer only while its keeper waits here

	ctx     context.Context // ends when the shelf is to be emptied
	cancel  context.CancelFunc
	keepers sync.WaitGroup
	first   *spare // started by probe, and not yet a keeper's
}

func newShelf(ctx context.Context, s *Setup, l *lull, size int) *shelf {
	sh := &shelf{setup: s, options: s.withBox(browser.Options{StartPage: true}), size: size, lull: l, ready: make(chan *spare)}
	sh.ctx, sh.cancel = context.WithCancel(ctx)
	return sh
}

// probe learns the browser's version from the shelf's first browser, so that none is started only for that.
// A policy whose browser fails here, as under too tight a limit, may still load.
func (sh *shelf) probe(ctx context.Context, version *cdpgate.Version) (ok bool) {
	if sh == nil || sh.ctx.Err() != nil {
		return false
	}
	sh.first, _ = sh.start(ctx, version)
	return sh.first != nil
}

// fill keeps the shelf full until it is cancelled.
func (sh *shelf) fill() {
	for range sh.size {
		first := sh.first
		sh.first = nil
		sh.keepers.Go(func() { sh.keep(first) })
	}
}

// wait follows cancel.
func (sh *shelf) wait() {
	if sh.first != nil {
		sh.first.discard()
		sh.first = nil
	}
	sh.keepers.Wait()
}

func (sh *shelf) take(ctx context.Context, o browser.Options) *spare {
	sh.lull.disturb(ctx)
	if !sameBrowser(o, sh.options) {
		return nil
	}
	select {
	case s := <-sh.ready:
		err := s.check(context.Background(), claimTimeout)
		if err == nil {
			return s
		}
		sh.complain(err)
		s.discard()
	default:
	}
	return nil
}

// keep is the life of one place on the shelf. s is its first browser, or nil.
func (sh *shelf) keep(s *spare) {
	for backOff := time.Duration(0); ; s = nil {
		var err error
		if s == nil {
			err = sh.lull.during(sh.ctx, func(ctx context.Context) (err error) {
				s, err = sh.start(ctx, nil)
				return err
			})
		}
		began := time.Now()
		if err == nil {
			err = sh.offer(s)
		}
		if sh.ctx.Err() != nil {
			return
		}
		if err == nil || time.Since(began) > provenAfter {
			backOff = 0
		}
		if err == nil {
			continue
		}
		sh.complain(err)
		backOff = min(max(2*backOff, firstBackOff), maxBackOff)
		select {
		case <-sh.ctx.Done():
			return
		case <-time.After(backOff):
		}
	}
}

func (sh *shelf) complain(err error) {
	sh.setup.Notices.Warn("a warm browser of policy %q is unfit, and will be replaced: %v", sh.setup.Policy.Name, err)
}

// start returns a browser whose page is up. Unless version is nil, it fills that in.
func (sh *shelf) start(ctx context.Context, version *cdpgate.Version) (*spare, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	s, err := startSpare(ctx, sh.setup.StateDir, sh.options)
	if err != nil {
		return nil, err
	}
	if version == nil {
		version = &cdpgate.Version{}
	}
	if err = ask(ctx, s.conn, call{Method: "Browser.getVersion"}, version); err == nil {
		err = awaitPage(ctx, s.conn)
	}
	if err != nil {
		defer s.discard()
		return nil, startFailure(ctx, s.box, err)
	}
	return s, nil
}

// offer returns nil once a run has taken s. Otherwise it discards s, and says why.
func (sh *shelf) offer(s *spare) (err error) {
	gone := sh.setup.Counters.Warm()
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for err == nil {
		select {
		case sh.ready <- s:
			gone()
			return nil
		case <-checks.C:
			err = s.check(sh.ctx, checkTimeout)
		case <-s.box.Done():
			err = s.outdated()
		case <-sh.ctx.Done():
			err = sh.ctx.Err()
		}
	}
	gone()
	s.discard()
	return err
}

// check is an error unless the browser is up to date and its page answers.
func (s *spare) check(ctx context.Context, timeout time.Duration) error {
	if err := s.outdated(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := askPage(ctx, s.conn)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", timeout)
	}
	return err
}
