package cdpgate

import (
	"sallyport/cdpgate/wire"
)

// announce passes an event on to the client whose session it came on, unless it tells
// of something of the gate's or of a hidden target.
func (p *Peer) announce(e Event) {
	g, s := p.gate, e.Session
	show := !s.secret
	switch e.Method {
	case "Target.attachedToTarget":
		On(e, func(a attachment) { show = p.adopt(s, a) && show })
	case "Target.detachedFromTarget":
		var a attachment
		if e.Params(&a) == nil {
			child := g.session(a.Session)
			show = show && child != nil && !child.secret
			defer g.dropSession(a.Session)
		}
	case "Target.targetCreated", "Target.targetInfoChanged":
		On(e, func(a attachment) { show = show && !g.Hides(a.Info) })
	case "Target.targetDestroyed", "Target.targetCrashed":
		On(e, func(info TargetInfo) { show = show && !g.Hides(info) })
	case "Runtime.executionContextCreated", "Runtime.executionContextDestroyed", "Runtime.executionContextsCleared":
		show = !g.trackWorlds(e) && show
	case "Fetch.requestPaused":
		On(e, func(r pausedRequest) { g.supplied.onIntercepted(s, r) })
	}
	if show {
		passed := e
		g.Hooks.Announce.run(&passed, func() { p.send(passed.Readdress(0, p.rootID())) })
	}
}

// adopt registers a client's new session, and says whether the client may know of it.
func (p *Peer) adopt(parent *Session, a attachment) bool {
	g := p.gate
	s := &Session{gate: g, id: a.Session, parent: parent, peer: p}
	g.addClientSession(s, a)
	if s.secret {
		go s.retire()
	} else {
		g.Hooks.Attached.notify(Attached{s, a.Waiting})
	}
	return !s.secret
}

// retire ends a client's session on a hidden target. Detaching alone would leave that
// session's hold on the target's navigation in place for ever.
func (s *Session) retire() {
	g := s.gate
	if g.mayRun(s.peer.ctx, s.target) {
		g.link.Send(s.id, "Runtime.runIfWaitingForDebugger", nil, nil)
	}
	g.link.Send(s.parent.id, "Target.detachFromTarget", wire.Object{"sessionId": s.id}, nil)
}

// Tell sends a session's client an event that the browser did not.
func (s *Session) Tell(method string, params any) {
	id := s.id
	if s.peer.isRoot(s) {
		id = ""
	}
	s.peer.send(wire.Event(method, id, params))
}
