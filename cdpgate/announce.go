package cdpgate

import (
	"sallyport/cdpgate/wire"
)

// announce passes an event on to the client whose session it came on, unless it tells
// of something of the gate's or of a hidden target.
func (c *client) announce(s *session, m wire.Message) {
	g := c.gate
	if c.withholds(s, m) {
		return
	}
	show := !s.secret
	switch m.Method {
	case "Target.attachedToTarget":
		on(g, m, func(a attachment) { show = c.adopt(s, a) && show })
	case "Target.detachedFromTarget":
		var a attachment
		if m.Params(&a) == nil {
			child := g.session(a.Session)
			show = show && child != nil && !child.secret
			defer g.dropSession(a.Session)
		}
	case "Target.targetCreated", "Target.targetInfoChanged":
		on(g, m, func(a attachment) { show = show && !g.hides(a.Info) })
	case "Target.targetDestroyed", "Target.targetCrashed":
		on(g, m, func(info targetInfo) { show = show && !g.hides(info) })
	case "Runtime.executionContextCreated", "Runtime.executionContextDestroyed", "Runtime.executionContextsCleared":
		show = !g.trackWorlds(s, m) && show
	case "Debugger.scriptParsed", "Debugger.scriptFailedToParse", "Runtime.exceptionThrown":
		show = show && !g.namesOwnScript(m.Raw)
	case "Network.requestWillBeSent":
		g.expectRedirected(s, m)
	case "Fetch.requestPaused":
		on(g, m, func(p pausedRequest) { g.onIntercepted(s, p) })
	case "Page.downloadProgress":
		on(g, m, func(p downloadProgress) { show = show && !g.deferDownloadEnd(s, p) })
	}
	if !show {
		return
	}
	if event := g.veilEvent(m.Method, m.Readdress(0, c.rootID())); event != nil {
		c.send(event)
	}
}

// adopt registers a client's new session, and says whether the client may know of it.
func (c *client) adopt(parent *session, a attachment) bool {
	g := c.gate
	s := &session{id: a.Session, parent: parent, client: c}
	g.mu.Lock()
	s.secret = g.hidesLocked(a.Info)
	if a.Info.Type != "browser" && a.Info.Type != "tab" {
		s.target = g.targetFor(a.Info)
		if s.holding = a.Waiting && !s.secret; s.holding {
			s.target.holders++
		}
	}
	g.sessions[s.id] = s
	g.mu.Unlock()
	if s.secret {
		go g.retire(s)
	} else if a.Waiting && g.takenOver() {
		go g.runFor(s)
	}
	return !s.secret
}

// retire ends a client's session on a hidden target. Detaching alone would leave that
// session's hold on the target's navigation in place for ever.
func (g *Gate) retire(s *session) {
	if g.mayRun(s.client.ctx, s.target) {
		g.link.Send(s.id, "Runtime.runIfWaitingForDebugger", nil, nil)
	}
	g.link.Send(s.parent.id, "Target.detachFromTarget", wire.Object{"sessionId": s.id}, nil)
}

// tell sends the client an event that the gate made.
func (s *session) tell(method string, params any) {
	id := s.id
	if s.client.isRoot(s) {
		id = ""
	}
	s.client.send(wire.Event(method, id, params))
}
