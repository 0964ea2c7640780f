package cdpgate

import (
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Event is an event of the browser's. Its session is the gate's Root if it names none.
type Event struct {
	wire.Message
	Session *Session
}

// On decodes an event for a handler. If the gate cannot read what it must watch, the browser ends.
func On[P any](e Event, handle func(P)) {
	var params P
	if g := e.Session.gate; e.Params(&params) != nil {
		g.Arbiter.Refuse(Attempt{What: e.Method}, Refusal(policy.ReasonCDPMethod,
			"The browser sent an event that the gate cannot read, so it was closed.", "Use a supported Chromium."))
		g.link.Close()
		return
	}
	handle(params)
}

type attachment struct {
	Session string     `json:"sessionId"`
	Info    TargetInfo `json:"targetInfo"`
	Waiting bool       `json:"waitingForDebugger"`
}

// onEvent runs on the link's goroutine, in the browser's order.
func (g *Gate) onEvent(m wire.Message) {
	e := Event{m, g.Root}
	if m.Session != "" {
		e.Session = g.session(m.Session)
	}
	switch {
	case e.Session == nil: // It has ended.
	case e.Session.peer != nil:
		g.Hooks.ClientEvent.run(e, func() { e.Session.peer.announce(e) })
	default:
		g.onOwnEvent(e)
		g.Hooks.Event.notify(e)
	}
}

func (g *Gate) onOwnEvent(e Event) {
	switch s := e.Session; e.Method {
	case "Target.attachedToTarget":
		On(e, func(a attachment) { g.onAttached(s, a) })
	case "Target.detachedFromTarget":
		On(e, func(a attachment) { g.dropSession(a.Session) })
	case "Target.targetInfoChanged":
		On(e, func(a attachment) { g.onInfoChanged(a.Info) })
	case "Inspector.targetCrashed":
		if t := s.Tab(); t != nil && t.page == s {
			t.lose()
		}
	case "Inspector.targetReloadedAfterCrash":
		g.onRestarted(s)
	case "Runtime.bindingCalled":
		On(e, func(call bindingCall) { g.onReport(s, call) })
	case "Runtime.executionContextCreated", "Runtime.executionContextDestroyed", "Runtime.executionContextsCleared":
		g.trackWorlds(e)
	case "Page.frameNavigated":
		On(e, func(p frameNavigated) { g.onDocument(s, p.Frame) })
	case "Page.documentOpened": // Page.setDocumentContent and document.write, by which clients set a page's content.
		On(e, func(p frameNavigated) { g.supplied.markCurrent(p.Frame.ID, s.Tab()) })
	case "Page.frameDetached":
		On(e, g.supplied.onFrameDetached)
	case "Page.javascriptDialogOpening":
		On(e, func(d dialog) { s.Tab().onDialogOpened(d) })
	case "Page.javascriptDialogClosed":
		if t := s.Tab(); t != nil {
			t.takeDialog(nil)
		}
	}
}

type bindingCall struct {
	Name    string `json:"name"`
	Payload string `json:"payload"`
	World   int64  `json:"executionContextId"`
}

// Report is what a page script has handed to the gate's binding.
type Report struct {
	From ElementRef // its document
	// Own is false in a worker, whose binding is in its only world, where its own script could reach it.
	Own     bool
	Payload []byte
}

func (g *Gate) onReport(s *Session, call bindingCall) {
	if call.Name != g.Names.Binding {
		return
	}
	w, _, _ := s.world(call.World)
	r := Report{From: ElementRef{Session: s, Frame: w.Frame, World: w.Unique}, Own: w.Own, Payload: []byte(call.Payload)}
	var activation struct {
		Element int `json:"element"`
	}
	kind := page.KindOf(call.Payload)
	if take := g.Hooks.reports[kind]; take != nil {
		take(r)
	}
	if kind == "activation" && w.Own && wire.Decode(r.Payload, &activation) == nil {
		r.From.Element = activation.Element
		g.onActivation(r.From)
	}
}
