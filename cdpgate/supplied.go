package cdpgate

import (
	"maps"

	"sallyport/cdpgate/cookies"
	"sallyport/cdpgate/wire"
)

// maxIntercepted bounds the document requests that clients hold paused.
const maxIntercepted = 4096

// suppliedFrames holds, by frame id, whether the agent made a frame's document. The gate's mu guards it.
type suppliedFrames map[string]suppliedFrame

type suppliedFrame struct {
	current, next bool
	in            *tab // once a document has shown which
}

func (f suppliedFrames) mark(frame string, next bool) {
	state := f[frame]
	if next {
		state.next = true
	} else {
		state.current = true
	}
	f[frame] = state
}

func (f suppliedFrames) commit(frame string) {
	next := f[frame].next
	if delete(f, frame); next {
		f.mark(frame, false)
	}
}

// forget drops a closed tab's frames, of whose end Chromium says nothing.
func (f suppliedFrames) forget(t *tab) {
	maps.DeleteFunc(f, func(_ string, state suppliedFrame) bool { return state.in == t })
}

// placeSupplied notes the tab of a frame that is marked.
func (g *Gate) placeSupplied(s *session, frame string) {
	t := g.tabOf(s)
	g.mu.Lock()
	defer g.mu.Unlock()
	if state, marked := g.supplied[frame]; marked {
		state.in = t
		g.supplied[frame] = state
	}
}

type frameEvent struct {
	ID     string `json:"frameId"`
	Reason string `json:"reason"`
}

// onIntercepted notes which frame a client's paused document request is for.
func (g *Gate) onIntercepted(s *session, p pausedRequest) {
	if p.Type != "Document" {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(s.intercepted) >= maxIntercepted { // We cannot follow this one, so assume the worst.
		g.supplied.mark(p.Frame, true)
		return
	}
	if s.intercepted == nil {
		s.intercepted = map[string]*pausedRequest{}
	}
	p.Request.Body = nil
	s.intercepted[p.ID] = &p
}

type interceptParams struct {
	cookies.Headers
	ID  string  `json:"requestId"`
	URL *string `json:"url"`
}

// answerIntercepted serves every Fetch command that lets a paused request go on.
func answerIntercepted(cmd *command, p interceptParams) {
	if p.URL != nil && !isWeb(*p.URL) {
		cmd.refuseAt(*p.URL, schemeRefusal)
		return
	}
	if !cmd.dropStandIns(p.Headers) {
		return
	}
	g, s := cmd.client.gate, cmd.session
	if p.URL != nil {
		g.veil.Divert()
	}
	if cmd.Method == "Fetch.fulfillRequest" && g.config.Commits != nil && g.config.Exfiltration.GuardActive() {
		g.followCauses() // What it supplies may make requests.
	}
	g.mu.Lock()
	pause := s.intercepted[p.ID]
	// With another url, the frame shows one address and the content of another.
	if pause != nil && (cmd.Method == "Fetch.fulfillRequest" || p.URL != nil && *p.URL != pause.Request.URL) {
		g.supplied.mark(pause.Frame, true)
	}
	g.mu.Unlock()
	cmd.forwardThen(func(m wire.Message) {
		// After an error the request is still paused; at its response it may be paused anew, under the same id.
		g.mu.Lock()
		if m.Failure() == nil && s.intercepted[p.ID] == pause {
			delete(s.intercepted, p.ID)
		}
		g.mu.Unlock()
		cmd.relay(m)
	})
}

// beforeMadeUp is for a command that sends a frame to a data: or blob: address, which is to supply its document.
func (cmd *command) beforeMadeUp() {
	g := cmd.client.gate
	if t := g.tabOf(cmd.session); t != nil && cmd.Method == "Page.navigate" {
		g.mu.Lock()
		t.madeUp = true
		g.mu.Unlock()
	}
	if g.config.Commits != nil {
		g.armed()
		g.expectRequests()
	}
}

// noteMadeUp goes by each document's address, since a reload or the history brings one back with no command that names it.
// Sites have such frames too, so a frame counts only in a tab that the agent has sent to such an address. The caller holds g.mu.
func (g *Gate) noteMadeUp(t *tab, p frameNavigated) {
	if t != nil && isMadeUp(p.Frame.URL) && (p.Frame.ID == t.page.id || t.madeUp) {
		g.supplied[t.page.id] = suppliedFrame{current: true, next: g.supplied[t.page.id].next, in: t}
	}
}

// inheritSupplied makes a popup's first request the agent's, if a page of the agent's making may have opened it.
// Chromium names no opener for a tab from a modified click.
func (g *Gate) inheritSupplied(popup *tab) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if popup == nil || closed(popup.closed) || popup.document != "" {
		return
	}
	opener := g.targets[popup.page.info.Opener]
	for _, t := range g.targets {
		if t.info.Type == "page" && g.supplied[t.id].current && (opener == nil || opener.own == nil || opener.own.page() == t) {
			g.supplied.mark(popup.page.id, false)
		}
	}
}

// onDocumentOpened covers Page.setDocumentContent and document.write, by which clients set a page's content.
func (g *Gate) onDocumentOpened(p frameNavigated) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.supplied.mark(p.Frame.ID, false)
}

func setDocumentContent(cmd *command, p frameEvent) {
	g := cmd.client.gate
	g.mu.Lock()
	if g.targetOfFrame(p.ID) != nil {
		g.supplied.mark(p.ID, false)
	}
	g.mu.Unlock()
	cmd.forward()
}

func (g *Gate) onFrameDetached(p frameEvent) {
	if p.Reason != "swap" { // A swap only moves it to another process.
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.supplied, p.ID)
	}
}
