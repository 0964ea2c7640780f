package cdpgate

import (
	"strings"

	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type attachment struct {
	Session string     `json:"sessionId"`
	Info    targetInfo `json:"targetInfo"`
	Waiting bool       `json:"waitingForDebugger"`
}

// onEvent runs on the link's goroutine, in the browser's order.
func (g *Gate) onEvent(m wire.Message) {
	s, m := g.session(m.Session), g.followFailures(m)
	switch {
	case s == nil && m.Session != "":
		// Its session has ended.
	case s != nil && s.client != nil:
		s.client.announce(s, m)
	default:
		g.onOwnEvent(s, m)
	}
}

// onOwnEvent handles an event on one of the gate's sessions; s is nil for its root.
func (g *Gate) onOwnEvent(s *session, m wire.Message) {
	switch m.Method {
	case "Target.attachedToTarget":
		on(g, m, func(a attachment) { g.onAttached(s, a) })
	case "Target.detachedFromTarget":
		on(g, m, func(a attachment) { g.dropSession(a.Session) })
	case "Target.targetInfoChanged":
		on(g, m, func(a attachment) { g.onInfoChanged(a.Info) })
	case "Browser.downloadWillBegin":
		on(g, m, g.onDownloadBegins)
	case "Browser.downloadProgress":
		on(g, m, g.onDownloadProgress)
	}
	if s == nil {
		return
	}
	switch m.Method {
	case "Inspector.targetCrashed":
		g.onCrashed(s)
	case "Inspector.targetReloadedAfterCrash":
		g.onRestarted(s)
	case "Runtime.bindingCalled":
		on(g, m, func(call bindingCall) { g.onReport(s, call) })
	case "Page.frameNavigated":
		on(g, m, func(p frameNavigated) {
			g.expectDocument(s, p.Frame.ID, p.Frame.URL)
			g.noteUnheard(s, p.Frame.Parent == "")
			g.onDocument(s, p)
			g.placeSupplied(s, p.Frame.ID)
			g.onNavigated(s, p)
			g.onPageChanged(s, p.Frame.Parent == "")
		})
	case "Page.loadEventFired", "Page.navigatedWithinDocument":
		g.onPageChanged(s, false)
	case "Page.screencastFrame":
		g.onCastFrame(s, m)
	case "Page.documentOpened":
		on(g, m, func(p frameNavigated) { g.onDocumentOpened(p); g.placeSupplied(s, p.Frame.ID) })
	case "Page.downloadWillBegin":
		on(g, m, func(p downloadBegins) { g.downloader = downloader{p.ID, s.target} })
	case "Page.frameDetached":
		on(g, m, g.onFrameDetached)
	case "Page.javascriptDialogOpening":
		on(g, m, func(d dialog) { g.onDialogOpened(s, d) })
	case "Page.javascriptDialogClosed":
		g.onDialogClosed(s)
	case "Page.frameRequestedNavigation":
		on(g, m, func(p requestedNavigation) { g.onNavigationRequested(s, p) })
	case "Network.requestWillBeSent":
		on(g, m, func(p requestEvent) { g.onRequest(s, p) })
	case "Page.frameStartedNavigating":
		on(g, m, func(p startedNavigation) { g.expectDocument(s, p.Frame, p.URL); g.onNavigationStarted(s, p) })
	case "Network.responseReceived":
		g.onResponse(s, m)
		g.onRequestEnded(s, m)
	case "Network.loadingFailed":
		g.onRequestEnded(s, m)
	case "Network.webSocketFrameSent":
		g.onMessageSent(s)
	case "Fetch.requestPaused":
		on(g, m, func(p pausedRequest) {
			if !g.answerReload(s, p) {
				g.onPopupRequest(s, p)
			}
		})
	default:
		if strings.HasPrefix(m.Method, "Runtime.executionContext") {
			g.trackWorlds(s, m)
		}
	}
}

// on decodes an event for a handler. If the gate cannot read what it must watch, the browser ends.
func on[P any](g *Gate, m wire.Message, handle func(P)) {
	var params P
	if m.Params(&params) != nil {
		g.config.Arbiter.Refuse(Attempt{What: m.Method}, refusal(policy.ReasonCDPMethod,
			"The browser sent an event that the gate cannot read, so it was closed.", "Use a supported Chromium."))
		g.link.Close()
		return
	}
	handle(params)
}

func (g *Gate) onInfoChanged(info targetInfo) {
	g.mu.Lock()
	t := g.targets[info.ID]
	if t != nil {
		t.info.URL, t.info.Title = info.URL, info.Title
	}
	g.mu.Unlock()
	if t != nil {
		g.judgeByAddress(t)
	}
}

type bindingCall struct {
	Name    string `json:"name"`
	Payload string `json:"payload"`
	World   int64  `json:"executionContextId"`
}

func (g *Gate) onReport(s *session, call bindingCall) {
	var report page.Report
	if call.Name != g.names.Binding || wire.Decode([]byte(call.Payload), &report) != nil {
		return
	}
	// A worker's binding is in its only world, where its own script could reach it.
	w, _, _ := g.world(s, call.World)
	switch kind := policy.Reason(report.Kind); {
	case kind == policy.ReasonWebSocket || kind == policy.ReasonPopup:
		g.config.Arbiter.Admit(Attempt{Kind: kind, What: report.Kind, URL: report.URL, Page: report.Page})
	case !w.own || g.config.Commits == nil:
	case kind == "activation":
		g.onActivation(s, w, report.Element)
	case kind == "text_due":
		g.text.onDue(spot{own: s, world: w.unique})
	case kind == "text":
		g.text.onText(spot{own: s, world: w.unique}, report)
	case kind == "field":
		g.onField(s, report)
	case kind == "forms":
		g.config.Pages.FormsRead(report.Forms)
	case kind == "secrets":
		g.config.Pages.SecretsRead(w.unique, report.Secrets)
	case kind == "confirmation":
		g.config.Pages.Confirmed(report.Page, report.Text)
	}
}
