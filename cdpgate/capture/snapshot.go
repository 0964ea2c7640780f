package capture

import (
	"bytes"
	"context"
	"sync"
	"time"

	"sallyport/cdpgate"
)

const (
	snapshotSettle  = 300 * time.Millisecond // of quiet after an action
	snapshotMaxWait = 2 * time.Second        // after the first action of a burst
	// lastSnapshotTimeout is how long closing a page may wait for its picture.
	lastSnapshotTimeout = 300 * time.Millisecond
)

// snapshots takes a picture once a burst of actions has settled. An action only moves its timer.
type snapshots struct {
	keep func(jpeg []byte) // may be nil
	turn chan struct{}     // holds a token while a picture is taken and kept
	last []byte            // belongs to whoever has the turn

	mu     sync.Mutex
	due    *cdpgate.Tab
	latest time.Time // when it is taken at the latest
	timer  *time.Timer
}

// schedule says that the tab may look different after settle.
func (c *Camera) schedule(t *cdpgate.Tab, settle time.Duration) {
	s := &c.snapshots
	if s.keep == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due == nil {
		s.latest = time.Now().Add(snapshotMaxWait)
	}
	s.due = t
	if wait := min(settle, time.Until(s.latest)); s.timer != nil {
		s.timer.Reset(wait)
	} else {
		s.timer = time.AfterFunc(wait, func() { c.snapshot(2 * cdpgate.BestEffortTimeout) })
	}
}

// LastSnapshot takes the picture that is due, if one is, before its page closes.
func (c *Camera) LastSnapshot() { c.snapshot(lastSnapshotTimeout) }

// Flush waits for a picture that is being stored.
func (c *Camera) Flush() { c.snapshot(cdpgate.BestEffortTimeout) }

// snapshot takes the picture that is due, if one is, after any that is being taken.
func (c *Camera) snapshot(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	s := &c.snapshots
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return
	}
	s.mu.Lock()
	t := s.due
	s.due = nil
	s.mu.Unlock()
	if t == nil || !cdpgate.IsWeb(t.URL()) && !t.Supplied() || c.private(t) {
		return
	}
	if picture := shrunk(screenshot(ctx, t)); picture != nil && !c.private(t) && !bytes.Equal(picture, s.last) {
		s.last = picture
		s.keep(picture)
	}
}
