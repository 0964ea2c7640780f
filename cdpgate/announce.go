package cdpgate

import (
	"sallyport/cdpgate/internal/wire"
)

// announce passes an event on to the client whose session it came on, unless it tells
// of something of the gate's or of a hidden target.
func (c *client) announce(s *session, m wire.Message) {
	g := c.gate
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
		on(g, m, func(p scriptEvent) { show = show && !g.isOwnWorld(s, max(p.World, p.Thrown.World)) })
	case "Page.downloadProgress":
		on(g, m, func(p downloadProgress) { show = show && !g.deferDownloadEnd(s, p) })
	}
	if show {
		c.outbox.Put(m.Readdress(0, c.rootID()))
	}
}

type scriptEvent struct {
	World  int64 `json:"executionContextId"`
	Thrown struct {
		World int64 `json:"executionContextId"`
	} `json:"exceptionDetails"`
}

// adopt registers a client's new session, and says whether the client may know of it.
func (c *client) adopt(parent *session, a attachment) bool {
	g := c.gate
	s := &session{id: a.Session, parent: parent, client: c}
	g.mu.Lock()
	s.secret = g.hidesLocked(a.Info)
	if !s.secret && a.Info.Type != "browser" && a.Info.Type != "tab" {
		s.target = g.targetFor(a.Info)
		if s.holding = a.Waiting; s.holding {
			s.target.holders++
		}
	}
	g.sessions[s.id] = s
	g.mu.Unlock()
	if s.secret {
		// Detaching ends this session's hold. Ours keeps the target paused for as long as it must.
		g.link.Send(parent.id, "Target.detachFromTarget", wire.Object{"sessionId": s.id}, nil)
	}
	return !s.secret
}

// tell sends the client an event that the gate made.
func (s *session) tell(method string, params any) {
	id := s.id
	if s.client.isRoot(s) {
		id = ""
	}
	s.client.outbox.Put(wire.Event(method, id, params))
}
