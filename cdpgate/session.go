package cdpgate

import (
	"sync/atomic"

	"sallyport/cdpgate/wire"
)

// session is one attachment to a target: the gate's own, or a client's.
type session struct {
	id     string
	parent *session
	client *client // nil for the gate's own
	target *target // nil for the browser and for tabs, where no script runs

	commands wire.Lane // those that wait for the target, or for the disk
	lookups  wire.Lane // those that wait for the renderer, and must not hold up a dialog's answer

	holding     bool // it attached while the target was paused, and has not released it
	secret      bool // its client was never told of it
	worlds      worlds
	intercepted map[string]*pausedRequest // a client's paused document requests
	looks       atomic.Int64
	enabling    bool // its renderer has yet to answer the gate's Network.enable
	unheard     bool // its document began before that answer, so the browser may never mention its first requests

	orders   []*standing // a client's, oldest first
	scripts  int         // that it has ever left for new documents
	behind   bool        // the browser has yet to confirm a take-over's withdrawal on it
	traceCut bool        // a take-over has stopped its trace, which has yet to end

	intercepts bool // it pauses a popup's requests; only the link's goroutine uses this
}

// dropSession forgets a session and those beneath it, of which Chromium says nothing.
func (g *Gate) dropSession(id string) {
	var dropped []*session
	g.mu.Lock()
	root := g.sessions[id]
	for _, s := range g.sessions {
		if s.beneath(root) {
			dropped = append(dropped, s)
		}
	}
	for _, s := range dropped {
		delete(g.sessions, s.id)
		if t := s.target; t != nil && t.own == s {
			if g.endTarget(t); t.tab != nil {
				g.supplied.forget(t.tab)
			}
		}
	}
	g.mu.Unlock()
	for _, s := range dropped {
		g.link.Abandon(s.id)
		g.letGo(s)
		if s.client != nil && s.client.isRoot(s) {
			s.client.outbox.End()
		}
	}
}

func (s *session) beneath(root *session) bool {
	for ; s != nil; s = s.parent {
		if s == root {
			return true
		}
	}
	return false
}

func (g *Gate) session(id string) *session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sessions[id]
}

// pageURL is the address of what a session is attached to, for the record.
func (g *Gate) pageURL(s *session) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s == nil || s.target == nil {
		return ""
	}
	return s.target.info.URL
}
