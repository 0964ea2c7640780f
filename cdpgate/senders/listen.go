package senders

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// hearing says whether the gate can have heard of all of a session's requests.
type hearing struct {
	enabling bool // its renderer has yet to answer Network.enable
	missed   bool // its document began before that answer, so the browser may never mention its first requests
}

// follow starts or prolongs a tab's trace. It takes effect before any script or question that is sent to the tab later.
func (tr *Tracker) follow(t *cdpgate.Tab) {
	trace := cdpgate.Local[trace](t)
	tr.mu.Lock()
	starts := trace.end == nil
	if starts {
		trace.end = time.AfterFunc(pagestate.FollowLasts, func() { tr.unfollow(t) })
	}
	trace.end.Reset(pagestate.FollowLasts)
	tr.mu.Unlock()
	if starts {
		for _, s := range frames.Sessions(tr.gate, t) {
			s.Send(EventsOnly.Method, EventsOnly.Params, nil)
		}
	}
}

func (tr *Tracker) unfollow(t *cdpgate.Tab) {
	old := cdpgate.Local[trace](t)
	tr.mu.Lock()
	stops := old.end != nil && tr.labeller == nil && !tr.keptOn
	if old.end != nil {
		old.end.Stop()
	}
	*old = trace{}
	t.NoteWrite(false)
	tr.mu.Unlock()
	if stops {
		for _, s := range frames.Sessions(tr.gate, t) {
			s.Send("Network.disable", nil, nil)
		}
	}
}

// onDocument notes what may be missed: Chromium gives a document the commands that the old one left unanswered only once it has begun to run.
func (tr *Tracker) onDocument(d cdpgate.Document) {
	h := cdpgate.Local[hearing](d.Session)
	tr.mu.Lock()
	h.missed = h.enabling || h.missed && d.Parent != ""
	tr.mu.Unlock()
	if d.Tab != nil {
		tr.unfollow(d.Tab)
	}
}

// FollowAll follows every request for the rest of the browser's life, so that Cause can answer. It is true the first time.
func (tr *Tracker) FollowAll(l Labeller) (first bool) {
	var sessions []*cdpgate.Session
	tr.mu.Lock()
	if first = tr.labeller == nil; first {
		tr.labeller, sessions = l, frames.Watched(tr.gate)
	}
	for _, s := range sessions {
		cdpgate.Local[hearing](s).enabling = true
	}
	tr.mu.Unlock()
	for _, s := range sessions {
		s.Send(EventsOnly.Method, EventsOnly.Params, func(m wire.Message) {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			cdpgate.Local[hearing](s).enabling = m.Failure() != nil
		})
	}
	return first
}

func (tr *Tracker) onSetUp(u *cdpgate.SetUp) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.labeller != nil && (u.Worker || u.Document) {
		u.InRenderer = append(u.InRenderer, EventsOnly)
	}
}

// KeepOn says whether another feature needs Network events, so that they are not turned off under it.
func (tr *Tracker) KeepOn(needed bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.keptOn = needed
}

// Release turns Network events off on a session where another feature needed them, unless they are still in use.
func (tr *Tracker) Release(s *cdpgate.Session) {
	t := s.Tab()
	tr.mu.Lock()
	unused := tr.labeller == nil && (t == nil || cdpgate.Local[trace](t).end == nil)
	tr.mu.Unlock()
	if unused {
		s.Send("Network.disable", nil, nil)
	}
}

// catchUp is true once the tab's renderers have answered or gone.
func (tr *Tracker) catchUp(ctx context.Context, t *cdpgate.Tab) bool {
	var late atomic.Bool
	roundTrip(ctx, frames.Sessions(tr.gate, t), func() {
		if ctx.Err() != nil {
			late.Store(true)
		}
	})
	return !late.Load()
}

// heardAll is true once each tab's renderers have answered. One that ends instead takes its events with it,
// and one whose document began unheard never had them.
func (tr *Tracker) heardAll(ctx context.Context) bool {
	var sessions []*cdpgate.Session
	for _, t := range tr.gate.Tabs() {
		sessions = append(sessions, frames.Sessions(tr.gate, t)...)
	}
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	var failed atomic.Bool
	roundTrip(ctx, sessions, func() { failed.Store(true); fail() })
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return !failed.Load() && !slices.ContainsFunc(sessions, func(s *cdpgate.Session) bool { return cdpgate.Local[hearing](s).missed })
}

// roundTrip catches up with each of the sessions.
func roundTrip(ctx context.Context, sessions []*cdpgate.Session, onFailure func()) {
	var calls sync.WaitGroup
	for _, s := range sessions {
		calls.Go(func() {
			if !s.CatchUp(ctx) {
				onFailure()
			}
		})
	}
	calls.Wait()
}
