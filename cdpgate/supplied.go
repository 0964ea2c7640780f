package cdpgate

import (
	"cmp"
	"maps"
	"sync"

	"sallyport/cdpgate/wire"
)

// maxIntercepted bounds the document requests that a session holds paused.
const maxIntercepted = 4096

// suppliedFrames holds, by frame id, whether the agent made a frame's document. No rule allows a press in one.
type suppliedFrames struct {
	mu     sync.Mutex // no other is taken under it
	frames map[string]suppliedFrame
}

type suppliedFrame struct {
	current, next bool
	in            *Tab // once a document has shown which
}

// Supplied says whether the agent made a frame's document, and whether it has supplied the next.
func (g *Gate) Supplied(frame string) (current, next bool) {
	g.supplied.mu.Lock()
	defer g.supplied.mu.Unlock()
	f := g.supplied.frames[frame]
	return f.current, f.next
}

// Supplied reports whether the agent made the tab's document.
func (t *Tab) Supplied() bool {
	current, _ := t.gate.Supplied(t.ID())
	return current
}

// MarkSupplied says that the agent made the tab's document.
func (t *Tab) MarkSupplied() { t.gate.supplied.markCurrent(t.ID(), t) }

// Supplied reports whether the agent made the document, or that of a target around it.
func (at ElementRef) Supplied() bool {
	g := at.Session.gate
	supplied, _ := g.Supplied(at.Frame)
	for s := at.Session; s != nil && !supplied; s = s.parent {
		supplied, _ = g.Supplied(s.target.id)
	}
	return supplied
}

// markCurrent takes a nil tab where that is not known.
func (all *suppliedFrames) markCurrent(frame string, in *Tab) {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.frames[frame]
	f.current, f.in = true, cmp.Or(in, f.in)
	put(&all.frames, frame, f)
}

// markFirstRequest marks a tab, unless its site's own document has come meanwhile.
func (all *suppliedFrames) markFirstRequest(t *Tab) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !t.pastFirstRequest {
		put(&all.frames, t.ID(), suppliedFrame{current: true, next: all.frames[t.ID()].next, in: t})
	}
}

// markNext's caller holds all.mu.
func (all *suppliedFrames) markNext(frame string) {
	f := all.frames[frame]
	f.next = true
	put(&all.frames, frame, f)
}

// onDocument also goes by each document's address, since a reload or the history brings a data: or blob: one back with no
// command that names it. Sites have such frames too, so a frame counts only in a tab that the agent has sent to such an address.
func (all *suppliedFrames) onDocument(t *Tab, f Frame) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if t != nil && f.ID == t.ID() {
		t.pastFirstRequest = true
	}
	next := all.frames[f.ID].next
	if delete(all.frames, f.ID); next {
		put(&all.frames, f.ID, suppliedFrame{current: true, in: t})
	}
	if t != nil && IsMadeUp(f.URL) && (f.ID == t.ID() || t.madeUp.Load()) {
		put(&all.frames, t.ID(), suppliedFrame{current: true, next: all.frames[t.ID()].next, in: t})
	}
}

type frameEvent struct {
	ID     string `json:"frameId"`
	Reason string `json:"reason"`
}

func (all *suppliedFrames) onFrameDetached(p frameEvent) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if p.Reason != "swap" { // A swap only moves it to another process.
		delete(all.frames, p.ID)
	}
}

// forget drops a closed tab's frames, of whose end Chromium says nothing.
func (all *suppliedFrames) forget(t *Tab) {
	all.mu.Lock()
	defer all.mu.Unlock()
	t.pastFirstRequest = true
	maps.DeleteFunc(all.frames, func(id string, f suppliedFrame) bool { return f.in == t || id == t.ID() })
}

type pausedRequest struct {
	ID      string    `json:"requestId"`
	Request addressed `json:"request"`
	Frame   string    `json:"frameId"`
	Type    string    `json:"resourceType"`
}

// onIntercepted notes which frame a client's paused document request is for.
func (all *suppliedFrames) onIntercepted(s *Session, p pausedRequest) {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case p.Type != "Document":
	case len(s.intercepted) >= maxIntercepted: // We cannot follow this one, so assume the worst.
		all.markNext(p.Frame)
	default:
		put(&s.intercepted, p.ID, &p)
	}
}

// answerIntercepted serves every Fetch command that lets a paused request go on.
func answerIntercepted(cmd *Command, p struct {
	ID  string  `json:"requestId"`
	URL *string `json:"url"`
},
) {
	if p.URL != nil && !IsWeb(*p.URL) {
		cmd.refuseAt(*p.URL, schemeRefusal)
		return
	}
	all, s := &cmd.peer.gate.supplied, cmd.session
	all.mu.Lock()
	paused := s.intercepted[p.ID]
	// With another url, the frame shows one address and the content of another.
	if paused != nil && (cmd.Method() == "Fetch.fulfillRequest" || p.URL != nil && *p.URL != paused.Request.URL) {
		all.markNext(paused.Frame)
	}
	all.mu.Unlock()
	cmd.forwardThen(func(m wire.Message) {
		// After an error the request is still paused; at its response it may be paused anew, under the same id.
		all.mu.Lock()
		if m.Failure() == nil && s.intercepted[p.ID] == paused {
			delete(s.intercepted, p.ID)
		}
		all.mu.Unlock()
		cmd.relay(m)
	})
}

func setDocumentContent(cmd *Command, p frameEvent) {
	if g := cmd.peer.gate; g.target(p.ID) != nil || g.Showing(p.ID) != nil {
		g.supplied.markCurrent(p.ID, nil)
	}
	cmd.forward()
}

// inheritSupplied makes a popup's first request the agent's, if a page of the agent's making may have opened it.
// Chromium names no opener for a tab from a modified click.
func (g *Gate) inheritSupplied(popup *Tab) {
	if popup == nil || closed(popup.Ended()) || popup.Document() != popup.ID() {
		return
	}
	opener := g.Watching(popup.page.Info().Opener)
	for _, s := range g.Sessions() {
		info := s.Info()
		if current, _ := g.Supplied(info.ID); current && info.Type == "page" && (opener == nil || opener.Top() == s) {
			g.supplied.markFirstRequest(popup)
		}
	}
}
