package supervisor

import (
	"context"
	"sync"
	"time"
)

const (
	firstPageTime = 2 * time.Second  // after a run asks for a browser, the processors are left to it
	maxLullWait   = 10 * time.Second // so that a service that is never quiet still refills
)

// lull starts warm browsers one at a time, and not while a run is on the way to its first page.
type lull struct {
	turn chan struct{}

	mu      sync.Mutex
	opening int                // runs on the way to their first page
	quiet   chan struct{}      // closed while there is none
	giveWay context.CancelFunc // calls off the start in progress
}

func newLull() *lull {
	l := &lull{turn: make(chan struct{}, 1), quiet: make(chan struct{}), giveWay: func() {}}
	close(l.quiet)
	return l
}

// disturb says that a run, which ends with ctx, has asked for a browser.
func (l *lull) disturb(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opening++; l.opening == 1 {
		l.quiet = make(chan struct{})
	}
	l.giveWay()
	ctx, cancel := context.WithTimeout(ctx, firstPageTime)
	context.AfterFunc(ctx, func() {
		cancel()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.opening--; l.opening == 0 {
			close(l.quiet)
		}
	})
}

// during calls start in a lull. If a run disturbs it, start's context ends and it is called again in the next.
func (l *lull) during(ctx context.Context, start func(context.Context) error) error {
	overdue := time.After(maxLullWait)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		l.mu.Lock()
		l.giveWay = cancel
		quiet := l.quiet
		l.mu.Unlock()
		select {
		case <-attempt.Done():
		case <-overdue:
			cancel()
			return start(ctx)
		case <-quiet:
			if err := start(attempt); err == nil || attempt.Err() == nil {
				cancel()
				return err
			}
		}
		cancel()
	}
	return ctx.Err()
}
