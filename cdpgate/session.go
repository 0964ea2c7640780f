package cdpgate

import (
	"maps"
	"slices"
	"sync/atomic"

	"sallyport/cdpgate/wire"
)

// Session is one attachment to a target or to the browser: the gate's own, or a client's.
type Session struct {
	Locals
	gate   *Gate
	id     string
	parent *Session
	peer   *Peer
	target *target // nil for the browser and for tabs, where no script runs
	secret bool    // its client was never told of it

	commands wire.Lane // those that wait for the target, or for the disk
	lookups  wire.Lane // those that wait for the renderer, and must not hold up a dialog's answer
	hitTests atomic.Int64

	intercepted map[string]*pausedRequest // a client's paused document requests; suppliedFrames.mu guards it

	// The gate's mu guards the rest.
	holding bool // it attached while the target was paused, and has not released it
	worlds  map[int64]World
}

// Peer is the session's client, or nil for the gate's own.
func (s *Session) Peer() *Peer { return s.peer }

// Parent is the session through which it attached. It is nil for a client's root, and for the gate's own on a page.
func (s *Session) Parent() *Session { return s.parent }

// Top is the outermost of its parents, or itself.
func (s *Session) Top() *Session {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// Info describes its target. It is zero if it has none, or is nil.
func (s *Session) Info() TargetInfo {
	if s == nil || s.target == nil {
		return TargetInfo{}
	}
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return s.target.info
}

// Own is the gate's session on the same target, or nil.
func (s *Session) Own() *Session {
	if s == nil || s.target == nil {
		return nil
	}
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return s.target.own
}

// Ended is true once it has been detached.
func (s *Session) Ended() bool { return s.gate.session(s.id) != s }

// Sessions lists the gate's sessions on targets, and all of the clients'.
func (g *Gate) Sessions() []*Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.sessions))
}

func (g *Gate) session(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sessions[id]
}

func (g *Gate) addSession(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions[s.id] = s
}

func (g *Gate) addClientSession(s *Session, a attachment) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s.secret = g.hidesLocked(a.Info)
	if a.Info.Type != "browser" && a.Info.Type != "tab" {
		s.target = g.targetFor(a.Info)
		if s.holding = a.Waiting && !s.secret; s.holding {
			s.target.holders++
		}
	}
	g.sessions[s.id] = s
}

// dropSession forgets a session and those beneath it, of which Chromium says nothing.
func (g *Gate) dropSession(id string) {
	var dropped []*Session
	g.mu.Lock()
	root := g.sessions[id]
	for _, s := range g.sessions {
		if s.beneath(root) {
			dropped = append(dropped, s)
			delete(g.sessions, s.id)
			if t := s.target; t != nil && t.own == s {
				g.endTarget(t)
			}
		}
	}
	g.mu.Unlock()
	for _, s := range dropped {
		g.link.Abandon(s.id)
		s.letGo()
		if s.peer != nil && s.peer.isRoot(s) {
			s.peer.outbox.End()
		}
	}
}

func (s *Session) beneath(root *Session) bool {
	for ; s != nil; s = s.parent {
		if s == root {
			return true
		}
	}
	return false
}
