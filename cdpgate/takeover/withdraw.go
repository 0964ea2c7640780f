package takeover

import (
	"slices"

	"sallyport/cdpgate"
	"sallyport/cdpgate/senders"
	"sallyport/cdpgate/wire"
)

// During a take-over nothing of the agent's may get into a new document: its standing orders are out of force,
// and no reply comes from a service worker or a cache, both of which it may have filled.

// sessionState is how far one session is withdrawn.
type sessionState struct {
	orders   []*order // a client's, oldest first
	scripts  int      // that it has ever left for new documents
	behind   bool     // the browser has yet to confirm the withdrawal on it
	traceCut bool     // a take-over has stopped its trace, which has yet to end
}

// stateOf's caller holds the browser's mu.
func stateOf(s *cdpgate.Session) *sessionState { return cdpgate.Local[sessionState](s) }

// bypassCaches lists the commands for the gate's own session on a target.
func bypassCaches(info cdpgate.TargetInfo, bypass bool) []cdpgate.Step {
	if info.Type != "page" && info.Type != "iframe" && info.Type != "worker" {
		return nil
	}
	return []cdpgate.Step{
		senders.EventsOnly, // The other two do nothing without it.
		{Method: "Network.setBypassServiceWorker", Params: wire.Object{"bypass": bypass}},
		{Method: "Network.setCacheDisabled", Params: wire.Object{"cacheDisabled": bypass}},
	}
}

func (b *Browser) onSetUp(u *cdpgate.SetUp) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.withdrawn {
		u.InRenderer = append(u.InRenderer, bypassCaches(u.Info, true)...)
	}
}

// withdraw waits for nothing, since a page may be stuck. A second call repeats what has failed.
func (b *Browser) withdraw() {
	b.config.Commands.BetweenCommands(func() { // No command of a client's comes after this.
		b.config.Senders.KeepOn(true)
		b.mu.Lock()
		if !b.withdrawn {
			b.withdrawn = true
			for _, s := range b.gate.Sessions() {
				h := historyOf(s)
				stateOf(s).behind, h.clean, h.loading, h.missedScripts = true, false, "", false
			}
		}
		b.mu.Unlock()
		for _, s := range b.gate.Sessions() {
			b.alignOrders(s)
			b.catchUpWith(s)
		}
	})
}

// catchUpWith withdraws on a session that is behind, and notes when the browser has carried that out.
func (b *Browser) catchUpWith(s *cdpgate.Session) {
	b.mu.Lock()
	state := stateOf(s)
	behind := state.behind
	b.mu.Unlock()
	var steps []cdpgate.Step
	switch info := s.Info(); {
	case !behind:
	case s.Peer() == nil:
		steps = bypassCaches(info, true)
	case info.Type == "page": // A script that was on its way has run by the time that this is answered.
		steps = []cdpgate.Step{{Method: "Runtime.getIsolateId"}}
	}
	turn, left := b.config.Pause.Turn(), len(steps)
	for _, step := range steps {
		s.Send(step.Method, step.Params, func(m wire.Message) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if m.Failure() == nil && turn == b.config.Pause.Turn() {
				left--
				state.behind = state.behind && left > 0
			}
		})
	}
}

// isWithdrawn is true once the browser has confirmed all that withdraw asked for a page. The caller holds b.mu.
func (b *Browser) isWithdrawn(page *cdpgate.Session) bool {
	return b.withdrawn && !slices.ContainsFunc(b.gate.Sessions(), func(s *cdpgate.Session) bool {
		state, onPage := stateOf(s), s.Own() == page
		return state.behind && onPage || slices.ContainsFunc(state.orders, func(o *order) bool {
			return !o.inert && (o.inForce || o.busy) && (o.wide() || onPage)
		})
	})
}

// restore undoes withdraw. The browser gets it all ahead of any client's next command.
func (b *Browser) restore() {
	b.mu.Lock()
	withdrawn := b.withdrawn
	b.withdrawn = false
	b.mu.Unlock()
	if !withdrawn {
		return
	}
	b.config.Senders.KeepOn(false)
	for _, s := range b.gate.Sessions() {
		b.alignOrders(s)
		b.mu.Lock()
		stateOf(s).behind = false
		b.mu.Unlock()
		if steps := bypassCaches(s.Info(), false); steps != nil && s.Peer() == nil {
			s.BeginAll(steps)
			b.config.Senders.Release(s)
		}
	}
}

// endsCutTrace is true for the end of a trace that withdraw stopped. Its client waits for the end of the one that restore starts.
func (b *Browser) endsCutTrace(e cdpgate.Event) bool {
	if e.Method != "Tracing.tracingComplete" {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	state := stateOf(e.Session)
	cut := state.traceCut
	state.traceCut = false
	return cut
}
