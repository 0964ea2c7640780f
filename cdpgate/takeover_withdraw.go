package cdpgate

import (
	"slices"

	"sallyport/cdpgate/wire"
)

// During a take-over nothing of the agent's may get into a new document: its standing orders are out of force,
// and no reply comes from a service worker or a cache, both of which it may have filled.

// bypassCaches lists the commands for the gate's own session on a target.
func bypassCaches(info targetInfo, bypass bool) []step {
	if info.Type != "page" && info.Type != "iframe" && info.Type != "worker" {
		return nil
	}
	return []step{
		{"Network.enable", networkEventsOnly}, // The other two do nothing without it.
		{"Network.setBypassServiceWorker", wire.Object{"bypass": bypass}},
		{"Network.setCacheDisabled", wire.Object{"cacheDisabled": bypass}},
	}
}

// withdraw waits for nothing, since a page may be stuck. A second call repeats what has failed.
func (g *Gate) withdraw() {
	g.sending.Lock() // No command of a client's comes after this.
	defer g.sending.Unlock()
	g.mu.Lock()
	if !g.withdrawn {
		g.withdrawn = true
		for _, s := range g.sessions {
			s.behind = true
		}
		for _, t := range g.targets {
			t.history.clean, t.history.loading, t.history.missedScripts = false, "", false
		}
	}
	g.mu.Unlock()
	for _, s := range g.allSessions() {
		g.alignOrders(s)
		g.mu.Lock()
		var steps []step
		switch {
		case !s.behind || s.target == nil:
		case s.client == nil:
			steps = bypassCaches(s.target.info, true)
		case s.target.info.Type == "page": // A script that was on its way has run by the time that this is answered.
			steps = []step{{"Runtime.getIsolateId", nil}}
		}
		g.mu.Unlock()
		g.catchUpWith(s, steps)
	}
}

// catchUpWith notes when the browser has carried out all the steps.
func (g *Gate) catchUpWith(s *session, steps []step) {
	turn, left := g.config.Pause.currentTurn(), len(steps)
	for _, step := range steps {
		g.link.Send(s.id, step.method, step.params, func(m wire.Message) {
			g.mu.Lock()
			defer g.mu.Unlock()
			if m.Failure() == nil && turn == g.config.Pause.currentTurn() {
				left--
				s.behind = s.behind && left > 0
			}
		})
	}
}

// isWithdrawn is true once the browser has confirmed all that withdraw asked for a page. The caller holds g.mu.
func (g *Gate) isWithdrawn(page *target) bool {
	for _, s := range g.sessions {
		stands := func(o *standing) bool { return !o.inert && (o.inForce || o.busy) && (o.wide() || s.target == page) }
		if s.behind && s.target == page || slices.ContainsFunc(s.orders, stands) {
			return false
		}
	}
	return g.withdrawn
}

// restore undoes withdraw. The browser gets it all ahead of any client's next command.
func (g *Gate) restore() {
	g.mu.Lock()
	withdrawn := g.withdrawn
	g.withdrawn = false
	g.mu.Unlock()
	if !withdrawn {
		return
	}
	for _, s := range g.allSessions() {
		g.alignOrders(s)
		t := g.tabOf(s)
		g.mu.Lock()
		var steps []step
		if s.behind = false; s.client == nil {
			steps = bypassCaches(s.target.info, false)
		}
		if steps != nil && !g.causes.on && (t == nil || t.trace.end == nil) {
			steps = append(steps, step{"Network.disable", nil})
		}
		g.mu.Unlock()
		g.begin(s, steps)
	}
}

// endsCutTrace is true for the end of a trace that withdraw stopped. Its client waits for the end of the one that restore starts.
func (g *Gate) endsCutTrace(s *session, m wire.Message) bool {
	if m.Method != "Tracing.tracingComplete" {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	cut := s.traceCut
	s.traceCut = false
	return cut
}
