package cdpgate

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
)

const maxFlying = 1024 // requests of one tab whose ends are looked for

var networkEventsOnly = wire.Object{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}

// trace follows the requests of a document in which the agent acts. Network events cost
// too much to have on all the time. The gate's mu guards it.
type trace struct {
	end    *time.Timer // nil while it is off
	flying map[string]flight
	wrote  bool // since the last press
}

type flight struct {
	mention *pagestate.Mention
	since   time.Time
	writes  bool
	ended   chan struct{}
}

type requestEvent struct {
	ID      string `json:"requestId"`
	Request struct {
		Method   string `json:"method"`
		URL      string `json:"url"`
		Fragment string `json:"urlFragment"` // with its "#"
	} `json:"request"`
	Type      string     `json:"type"`
	Frame     string     `json:"frameId"`
	Redirect  *addressed `json:"redirectResponse"`
	Initiator struct {
		Type  string `json:"type"`
		Stack struct {
			Frames []addressed `json:"callFrames"`
		} `json:"stack"`
	} `json:"initiator"`
}

// traceRequests starts or prolongs the trace. It takes effect before any script or question that is sent to the tab later.
func (t *tab) traceRequests() {
	g := t.gate
	var sessions []*session
	g.mu.Lock()
	if t.trace.end == nil {
		t.trace.end, sessions = time.AfterFunc(pagestate.FollowLasts, t.endTrace), t.sessions()
	}
	t.trace.end.Reset(pagestate.FollowLasts)
	g.mu.Unlock()
	for _, s := range sessions {
		g.link.Send(s.id, "Network.enable", networkEventsOnly, nil)
	}
}

func (t *tab) endTrace() {
	g := t.gate
	var sessions []*session
	g.mu.Lock()
	if t.trace.end != nil && !g.causes.on && !g.withdrawn {
		sessions = t.sessions()
	}
	if t.trace.end != nil {
		t.trace.end.Stop()
	}
	t.trace = trace{}
	g.mu.Unlock()
	for _, s := range sessions {
		g.link.Send(s.id, "Network.disable", nil, nil)
	}
}

func (t *tab) pressWrote() bool {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.trace.wrote
}

// onRequest notes a request. It is the agent's own if the script that made it has no web address:
// a client's script can claim one, or call the page's code, so this proves nothing.
func (g *Gate) onRequest(s *session, p requestEvent) {
	frames := slices.DeleteFunc(p.Initiator.Stack.Frames, func(f addressed) bool { return f.URL == g.names.Script })
	byAgent := len(frames) > 0 && !isWeb(frames[0].URL)
	t := g.tabOf(s)
	g.noteCause(t, p, byAgent, len(frames) > 0 && !byAgent)
	page, posts := p.Type == "Document", p.Request.Method == http.MethodPost
	if !isWeb(p.Request.URL) || p.Redirect != nil || page && posts || !page && !posts && p.Type != "XHR" && p.Type != "Fetch" {
		return
	}
	t.mention(p, &pagestate.Mention{ByAgent: byAgent, Script: len(frames) > 0 && !isWeb(frames[len(frames)-1].URL)})
}

// onMessageSent notes a message on a WebSocket.
func (g *Gate) onMessageSent(s *session) {
	var p requestEvent
	p.Request.Method = payload.Message
	g.tabOf(s).mention(p, &pagestate.Mention{})
}

type requestedNavigation struct {
	Reason      string `json:"reason"`
	URL         string `json:"url"`
	Disposition string `json:"disposition"`
}

// onNavigationRequested notes a posted form, traced or not. One that submits into a popup counts as its opener's request.
func (g *Gate) onNavigationRequested(s *session, p requestedNavigation) {
	if p.Reason != "formSubmissionPost" {
		return
	}
	e := requestEvent{Type: "Document"}
	e.Request.Method, e.Request.URL = http.MethodPost, p.URL
	if p.Disposition != "currentTab" {
		g.onRequest(s, e)
	}
	g.tabOf(s).mention(e, &pagestate.Mention{})
}

func (t *tab) mention(p requestEvent, m *pagestate.Mention) {
	if t == nil || t.gate.config.Commits == nil {
		return
	}
	g, page, writes := t.gate, p.Type == "Document", p.Request.Method != http.MethodGet
	g.mu.Lock()
	defer g.mu.Unlock()
	m.Tab, m.Script = t, m.Script && len(t.acts) > 0 || m.ByAgent
	g.senders.Mention(m, p.Request.Method, p.Request.URL, p.Type, slices.ContainsFunc(t.acts, (*act).isInput))
	if t.trace.wrote = t.trace.wrote || m.First && writes || m.Commits(); page && t.lingering != nil {
		t.lingering() // The tab answers nothing until its next page.
	}
	if p.ID != "" && len(t.trace.flying) < maxFlying && (writes || m.First || page) {
		if t.trace.flying == nil {
			t.trace.flying = map[string]flight{}
		}
		t.trace.flying[p.ID] = flight{m, time.Now(), writes, make(chan struct{})}
	}
}

// onRequestEnded takes a request's response or its failure. One that the client answered never meets the network gate.
func (g *Gate) onRequestEnded(s *session, m wire.Message) {
	t := g.tabOf(s)
	g.mu.Lock()
	defer g.mu.Unlock()
	var p struct {
		ID string `json:"requestId"`
	}
	if t == nil || len(t.trace.flying) == 0 || m.Params(&p) != nil {
		return
	}
	if f, found := t.trace.flying[p.ID]; found {
		delete(t.trace.flying, p.ID)
		g.senders.Forget(f.mention)
		close(f.ended)
	}
}

// CatchUp is true once the tab's renderers have answered or gone, and so have sent every event that they held back.
func (t *tab) CatchUp(ctx context.Context) bool {
	t.gate.mu.Lock()
	sessions := t.sessions()
	t.gate.mu.Unlock()
	var calls sync.WaitGroup
	var late atomic.Bool
	for _, s := range sessions {
		calls.Go(func() {
			if t.gate.link.Call(ctx, s.id, "Runtime.getIsolateId", nil, nil) != nil && ctx.Err() != nil {
				late.Store(true)
			}
		})
	}
	calls.Wait()
	return !late.Load()
}
