package cdpgate

import (
	"bytes"
	"context"
	"sync"
	"time"
)

const (
	snapshotSettle  = 300 * time.Millisecond // of quiet after an action
	snapshotMaxWait = 2 * time.Second        // after the first action of a burst
	// lastSnapshotTimeout is how long closing a page may wait for its picture.
	lastSnapshotTimeout = 300 * time.Millisecond
)

// snapshots takes a picture once a burst of actions has settled. An action only moves its timer.
type snapshots struct {
	turn chan struct{} // holds a token while a picture is taken and kept
	last []byte        // belongs to whoever has the turn

	mu     sync.Mutex
	due    *tab
	latest time.Time // when it is taken at the latest
	timer  *time.Timer
}

// stirred says that the tab may look different after settle.
func (t *tab) stirred(settle time.Duration) {
	if t == nil || t.gate.config.Pictures == nil {
		return
	}
	g, s := t.gate, &t.gate.snapshots
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due == nil {
		s.latest = time.Now().Add(snapshotMaxWait)
	}
	s.due = t
	if wait := min(settle, time.Until(s.latest)); s.timer != nil {
		s.timer.Reset(wait)
	} else {
		s.timer = time.AfterFunc(wait, func() { g.snapshot(2 * glanceTimeout) })
	}
}

// snapshot takes the picture that is due, if one is, after any that is being taken.
func (g *Gate) snapshot(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	s := &g.snapshots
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
	if t == nil || !isWeb(t.URL()) && !t.Supplied() || t.private() {
		return
	}
	if picture := t.capture(ctx); picture != nil && !t.private() && !bytes.Equal(picture, s.last) {
		s.last = picture
		g.config.Pictures(picture)
	}
}

// noteFilled keeps the tab's document out of pictures for good: its scripts may show what was filled at any time.
func (t *tab) noteFilled() {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.filledIn = t.page.id + t.document
}

func (t *tab) private() bool {
	t.gate.mu.Lock()
	filled := t.filledIn == t.page.id+t.document
	t.gate.mu.Unlock()
	return filled || t.gate.takenOver()
}

// Private is true while no picture of this browser may be kept: a person has
// taken it over, or a tab shows a document into which a credential was filled.
func (g *Gate) Private() bool {
	for _, t := range g.tabs() {
		if t.private() {
			return true
		}
	}
	return false
}
