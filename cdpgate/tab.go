package cdpgate

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// Tab is a page with all its frames: what input goes to, and what a permit belongs to. It implements pagestate.Tab.
type Tab struct {
	Locals
	gate *Gate
	page *Session

	// input keeps the tab's input in order. Only its jobs use pointer and keys.
	input   wire.Lane
	pointer *Press
	keys    map[string]*Press

	dialogs wire.Lane

	mu       sync.Mutex    // the gate's is never taken under it
	rendered chan struct{} // made by Closed; closed and dropped when the page ends or loses its renderer
	document string
	acts     []*openAct
	actor    *Peer
	grant    followUpGrant
	dialog   *dialog

	lastSpace atomic.Pointer[typedSpace]
	wrote     atomic.Bool // since the last act
	madeUp    atomic.Bool // the agent has sent one of its frames to a data: or blob: address

	pastFirstRequest bool // it has had a document, or has closed; the gate's supplied.mu guards it
}

// Tab returns the tab that the session's target is part of, or nil.
func (s *Session) Tab() *Tab {
	own := s.Own()
	if own == nil {
		return nil
	}
	top := own.Top()
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	if top.target.tab == nil && !top.target.info.isShared() {
		top.target.tab = &Tab{gate: s.gate, page: top, keys: map[string]*Press{}}
	}
	return top.target.tab
}

// Tabs lists the tabs that have shown a document or been used.
func (g *Gate) Tabs() (all []*Tab) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.targets {
		if t.tab != nil {
			all = append(all, t.tab)
		}
	}
	return all
}

// Page is the gate's session on the tab's page.
func (t *Tab) Page() *Session { return t.page }

// ID is that of the page's target, and of its top frame.
func (t *Tab) ID() string { return t.page.target.id }

// Ended is closed when the tab is.
func (t *Tab) Ended() <-chan struct{} { return t.page.target.ended }

// URL is the page's address.
func (t *Tab) URL() string { return t.page.Info().URL }

// Document differs for each load.
func (t *Tab) Document() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ID() + t.document
}

// Closed returns a channel that closes when the tab does, or when its renderer next crashes.
func (t *Tab) Closed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if closed(t.Ended()) {
		return t.Ended()
	}
	if t.rendered == nil {
		t.rendered = make(chan struct{})
	}
	return t.rendered
}

// lose withdraws the questions about the tab's controls.
func (t *Tab) lose() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rendered != nil {
		close(t.rendered)
		t.rendered = nil
	}
}

// AgentModified is a feature's; see pagestate.Tab.
func (t *Tab) AgentModified() bool { return t.gate.Hooks.AgentModified(t) }

// Picture is a feature's; see pagestate.Tab.
func (t *Tab) Picture(ctx context.Context) []byte { return t.gate.Hooks.Picture(ctx, t, nil) }

// CatchUp is a feature's; see pagestate.Tab.
func (t *Tab) CatchUp(ctx context.Context) bool { return t.gate.Hooks.CatchUp(ctx, t) }

// Hold is a feature's; see pagestate.Tab.
func (t *Tab) Hold() (release func(pagestate.Ending)) { return t.gate.Hooks.Hold(t) }

// Banner is a feature's; see pagestate.Tab.
func (t *Tab) Banner(text string) { t.gate.Hooks.Banner(t, text) }

// Frame is what Chromium says of a frame and its document.
type Frame struct {
	ID     string `json:"id"`
	Parent string `json:"parentId"`
	URL    string `json:"url"`
	Loader string `json:"loaderId"`
}

type frameNavigated struct {
	Frame Frame `json:"frame"`
}

// Document is a frame's next document.
type Document struct {
	Frame
	Session *Session
	Tab     *Tab // nil unless the frame is that tab's top one
}

// onDocument follows a frame to its next document. It closes a page that reached one of the
// browser's own schemes by a way that the gate missed.
func (g *Gate) onDocument(s *Session, f Frame) {
	d, t := Document{Frame: f, Session: s}, s.Tab()
	g.supplied.onDocument(t, f)
	if t != nil && f.ID == t.ID() {
		d.Tab = t
		t.mu.Lock()
		t.document, t.grant = f.Loader, followUpGrant{}
		t.mu.Unlock()
	}
	g.Hooks.Document.notify(d)
	if d.Tab != nil {
		g.Senders.End(t)
		g.judge.Loaded(t, f.URL)
	}
	if f.Parent == "" && f.ID == s.Info().ID && !mayShow(f.URL) && !strings.HasPrefix(f.URL, "chrome-error:") {
		g.Arbiter.Refuse(Attempt{What: "navigation", URL: f.URL}, schemeRefusal)
		s.CloseTarget()
	}
}
