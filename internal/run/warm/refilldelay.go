package warm

import (
	"context"
	"sync"
	"time"
)

const (
	firstPageTime  = 2 * time.Second  // after a run asks for a browser, the processors are left to it
	maxRefillDelay = 10 * time.Second // so that a service that is never quiet still refills
)

// RefillDelay starts warm browsers one at a time, and not while a run is on the way to its first page.
type RefillDelay struct {
	turn chan struct{}

	mu          sync.Mutex
	opening     int                // runs on the way to their first page
	quiet       chan struct{}      // closed while there is none
	cancelStart context.CancelFunc // calls off the start in progress
}

// NewRefillDelay returns a delay for all the pools of a service, over all its reloads.
func NewRefillDelay() *RefillDelay {
	d := &RefillDelay{turn: make(chan struct{}, 1), quiet: make(chan struct{}), cancelStart: func() {}}
	close(d.quiet)
	return d
}

// runAsked says that a run, which ends with ctx, has asked for a browser.
func (d *RefillDelay) runAsked(ctx context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.opening++; d.opening == 1 {
		d.quiet = make(chan struct{})
	}
	d.cancelStart()
	ctx, cancel := context.WithTimeout(ctx, firstPageTime)
	context.AfterFunc(ctx, func() {
		cancel()
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.opening--; d.opening == 0 {
			close(d.quiet)
		}
	})
}

// whenQuiet calls start while no run is opening. If one asks for a browser meanwhile, start's context ends and it is called again later.
func (d *RefillDelay) whenQuiet(ctx context.Context, start func(context.Context) error) error {
	overdue := time.After(maxRefillDelay)
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		d.mu.Lock()
		d.cancelStart = cancel
		quiet := d.quiet
		d.mu.Unlock()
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
