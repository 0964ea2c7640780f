package cdpgate

import (
	"context"
	"sync"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// tab is a page with all its frames: what input goes to, and what a permit belongs to.
// It implements scene.Tab.
type tab struct {
	gate   *Gate
	page   *target
	closed chan struct{}

	// input keeps the tab's input in order. Only its jobs use pointer, keys and spent.
	input   wire.Lane
	pointer *stroke
	keys    map[string]*stroke
	spent   *spentStroke

	dialogs wire.Lane

	// waiting has the commands that wait for held writes. Only its jobs use failedPress.
	waiting     wire.Lane
	failedPress *policy.Decision
	telling     sync.Mutex // orders what its timers are told

	// The gate's mu guards the rest.
	rendered  chan struct{} // made by Closed; closed and dropped when the page ends or loses its renderer
	document  string
	filledIn  string  // the latest document that was given a credential; no earlier one comes back
	touched   bool    // the agent has acted in it
	madeUp    bool    // or has sent one of its frames to a data: or blob: address
	acts      []*act  // not yet answered
	actor     *client // that last acted in it
	lingering func()  // ends a press's wait for its handlers
	holds     holds
	timed     map[spot]bool
	leave     leave
	dialog    *dialog
	trace     trace
	outlets   outlets
	reloading *reloading
}

// tabOf returns the tab that a session's target is part of, or nil.
func (g *Gate) tabOf(s *session) *tab {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.target == nil {
		return nil
	}
	top := s.target.own
	for top != nil && top.parent != nil {
		top = top.parent
	}
	if top == nil {
		return nil
	}
	t := top.target
	if t.tab == nil && t.info.Type != "service_worker" && t.info.Type != "shared_worker" {
		t.tab = &tab{gate: g, page: t, closed: t.ended, keys: map[string]*stroke{}, timed: map[spot]bool{}}
	}
	return t.tab
}

// sessions returns the gate's sessions on the tab's page, frames and workers. The caller holds g.mu.
func (t *tab) sessions() []*session {
	var all []*session
	for _, s := range t.gate.sessions {
		if s.beneath(t.page.own) {
			all = append(all, s)
		}
	}
	return all
}

// frames returns the gate's world in each of the tab's frames. The caller holds g.mu.
func (t *tab) frames() []spot {
	var all []spot
	for _, s := range t.sessions() {
		for _, w := range s.worlds {
			if w.own {
				all = append(all, spot{own: s, frame: w.frame, world: w.unique})
			}
		}
	}
	return all
}

func (g *Gate) tabs() []*tab {
	g.mu.Lock()
	defer g.mu.Unlock()
	var all []*tab
	for _, t := range g.targets {
		if t.tab != nil {
			all = append(all, t.tab)
		}
	}
	return all
}

func (t *tab) URL() string { return t.gate.pageURL(t.page.own) }

func (t *tab) Document() string {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.page.id + t.document
}

func (t *tab) Supplied() bool {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.gate.supplied[t.page.id].current
}

func (t *tab) Closed() <-chan struct{} {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if closed(t.closed) {
		return t.closed
	}
	if t.rendered == nil {
		t.rendered = make(chan struct{})
	}
	return t.rendered
}

// lose withdraws the questions about the tab's controls. The caller holds g.mu.
func (t *tab) lose() {
	if t.rendered != nil {
		close(t.rendered)
		t.rendered = nil
	}
}

// Banner waits a moment, so that the agent finds the banner when it hears of the refusal.
func (t *tab) Banner(text string) {
	ctx, cancel := context.WithTimeout(context.Background(), glanceTimeout)
	defer cancel()
	if top, err := t.gate.enter(ctx, t.page.own, t.page.id); err == nil {
		_ = t.gate.ask(ctx, top, nil, "banner", text) // The refusal stands without it.
	}
}

// onDocument follows a frame to its next document.
func (g *Gate) onDocument(s *session, p frameNavigated) {
	t := g.tabOf(s)
	top := t != nil && p.Frame.ID == t.page.id
	g.mu.Lock()
	g.supplied.commit(p.Frame.ID)
	g.noteMadeUp(t, p)
	if top {
		t.document, t.leave, t.outlets = p.Frame.Loader, leave{}, outlets{address: p.Frame.URL, told: t.outlets.tells}
		clear(t.timed)
		g.notePage(t.page, p)
		t.noteReloaded(p.Frame.URL)
	}
	g.mu.Unlock()
	if top && g.config.Commits != nil {
		t.endTrace()
		g.senders.End(t)
		g.config.Commits.Loaded(t, p.Frame.URL)
	}
}
