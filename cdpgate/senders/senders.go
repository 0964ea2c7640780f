// Package senders finds out who sent a request: which tab, after which act, and whether a script of the agent's made it.
// It is the one reader of the browser's word for that, and the one owner of Network events on the gate's sessions.
//
// Each request is attributed once, in onRequest. The arbiter then claims it from pagestate.Senders, to label a question or to
// pair it with a press, and the exfiltration guard from Cause. Stacks and clocks prove nothing, so all this is a guess.
package senders

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

const maxInFlight = 1024 // requests of one tab whose ends are looked for

// EventsOnly turns Network events on, and has the browser keep no bodies.
var EventsOnly = cdpgate.Step{Method: "Network.enable", Params: wire.Object{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}}

// Tracker follows the requests of one browser. Network events cost too much to have on all the time,
// so it follows a tab for a while after each act, until FollowAll.
type Tracker struct {
	// OnPageRequest is told when a tab asks for its next page, after which it answers nothing until that comes.
	OnPageRequest func(*cdpgate.Tab)

	gate *cdpgate.Gate

	mu       sync.Mutex // also guards each trace and each hearing
	keptOn   bool
	labeller Labeller // nil until FollowAll
	causes   causes
}

// trace follows the requests of a tab's document.
type trace struct {
	end      *time.Timer // nil while it is off
	inFlight map[string]flight
}

type flight struct {
	mention *pagestate.Mention
	since   time.Time
	writes  bool
	ended   chan struct{}
}

type addressed struct {
	URL string `json:"url"`
}

// Request is what the browser says of a request, and what follows from that.
type Request struct {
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

	Tab *cdpgate.Tab `json:"-"` // may be nil
	// Whose script made it, if any did.
	ByAgent bool `json:"-"`
	ByPage  bool `json:"-"`
}

// New makes a tracker, which does nothing until Install.
func New(g *cdpgate.Gate) *Tracker {
	return &Tracker{gate: g, causes: causes{changed: make(chan struct{})}}
}

// Install begins to follow requests, and provides Tab.CatchUp.
func (tr *Tracker) Install() {
	g := tr.gate
	g.Hooks.CatchUp = tr.catchUp
	g.Hooks.Event.Add(tr.onEvent)
	g.Hooks.SetUp.Add(tr.onSetUp)
	g.Hooks.Document.Add(tr.onDocument)
	g.Hooks.Command.Add(tr.onCommand)
	g.Hooks.Handle(agentscript.Methods, tr.onScript)
	g.Hooks.ActBegins.Add(func(a cdpgate.Act) { tr.follow(a.Tab) })
	g.Hooks.BeforePress.Add(func(p cdpgate.Press) *policy.Decision {
		tr.follow(p.Tab) // Ahead of the hit test, whose answer shows that it has taken effect.
		return nil
	})
}

// onCommand keeps the next page from being taken for the work of the last press.
func (tr *Tracker) onCommand(cmd *cdpgate.Command, next func()) {
	switch cmd.Method() {
	case "Page.navigate", "Page.reload", "Page.navigateToHistoryEntry":
		if t := cmd.Tab(); t != nil {
			tr.gate.Senders.End(t)
		}
	}
	next()
}

func (tr *Tracker) onScript(cmd *cdpgate.Command, next func()) {
	if t := cmd.Tab(); t != nil {
		if agentscript.ByHand(cmd) {
			tr.follow(t) // It may call a function of the page's that writes.
		}
		if agentscript.Acts(cmd) {
			if cmd.MarkAction(); bytes.Contains(cmd.Params(), []byte("submit")) {
				frames.Linger(cmd) // form.submit() starts its navigation in a later task.
			}
		}
	}
	next()
}

func (tr *Tracker) onEvent(e cdpgate.Event) {
	switch e.Method {
	case "Network.requestWillBeSent":
		cdpgate.On(e, func(r Request) { tr.onRequest(e.Session, r) })
	case "Page.frameRequestedNavigation":
		cdpgate.On(e, func(p requestedNavigation) { tr.onNavigationRequested(e.Session, p) })
	case "Network.webSocketFrameSent":
		r := Request{Tab: e.Session.Tab()}
		r.Request.Method = payload.Message
		tr.mention(r, false)
	case "Network.responseReceived", "Network.loadingFailed":
		tr.onRequestEnded(e)
	}
}

// onRequest attributes a request. It is the agent's own if the script that made it has no web address:
// a client's script can claim one, or call the page's code, so this proves nothing.
func (tr *Tracker) onRequest(s *cdpgate.Session, r Request) {
	stack := slices.DeleteFunc(r.Initiator.Stack.Frames, func(f addressed) bool { return f.URL == tr.gate.Names.Script })
	isAgents := func(depth int) bool { return len(stack) > 0 && !cdpgate.IsWeb(stack[depth].URL) }
	r.Tab, r.ByAgent, r.ByPage = s.Tab(), isAgents(0), len(stack) > 0 && !isAgents(0)
	tr.noteCause(r)
	page, posts := r.Type == "Document", r.Request.Method == http.MethodPost
	if !cdpgate.IsWeb(r.Request.URL) || r.Redirect != nil || page && posts || !page && !posts && r.Type != "XHR" && r.Type != "Fetch" {
		return
	}
	tr.mention(r, isAgents(len(stack)-1))
}

type requestedNavigation struct {
	Reason      string `json:"reason"`
	URL         string `json:"url"`
	Disposition string `json:"disposition"`
}

// onNavigationRequested notes a posted form, traced or not. One that submits into a popup counts as its opener's request.
func (tr *Tracker) onNavigationRequested(s *cdpgate.Session, p requestedNavigation) {
	if p.Reason != "formSubmissionPost" {
		return
	}
	r := Request{Type: "Document", Tab: s.Tab()}
	r.Request.Method, r.Request.URL = http.MethodPost, p.URL
	if p.Disposition != "currentTab" {
		tr.noteCause(r)
	}
	tr.mention(r, false)
}

// mention tells pagestate.Senders of a request. calledByAgent says that a script of the agent's is at the bottom of its stack.
func (tr *Tracker) mention(r Request, calledByAgent bool) {
	t := r.Tab
	if t == nil {
		return
	}
	page, writes := r.Type == "Document", r.Request.Method != http.MethodGet
	handling, input, _ := t.Handling()
	m := &pagestate.Mention{Tab: t, ByAgent: r.ByAgent, Script: calledByAgent && handling || r.ByAgent}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.gate.Senders.Mention(m, r.Request.Method, r.Request.URL, r.Type, input)
	if m.First && writes || m.Commits() {
		t.NoteWrite(true)
	}
	if page {
		tr.OnPageRequest(t)
	}
	if trace := cdpgate.Local[trace](t); r.ID != "" && len(trace.inFlight) < maxInFlight && (writes || m.First || page) {
		if trace.inFlight == nil {
			trace.inFlight = map[string]flight{}
		}
		trace.inFlight[r.ID] = flight{m, time.Now(), writes, make(chan struct{})}
	}
}

// onRequestEnded takes a request's response or its failure. One that the client answered never meets the network gate.
func (tr *Tracker) onRequestEnded(e cdpgate.Event) {
	t := e.Session.Tab()
	if t == nil {
		return
	}
	var p struct {
		ID string `json:"requestId"`
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	inFlight := cdpgate.Local[trace](t).inFlight
	if len(inFlight) == 0 || e.Params(&p) != nil {
		return
	}
	if f, found := inFlight[p.ID]; found {
		delete(inFlight, p.ID)
		tr.gate.Senders.Forget(f.mention)
		close(f.ended)
	}
}

// AwaitInFlight gives the writes that followed an act in a tab the time to be answered.
func (tr *Tracker) AwaitInFlight(ctx context.Context, t *cdpgate.Tab) {
	tr.mu.Lock()
	flights := slices.Collect(maps.Values(cdpgate.Local[trace](t).inFlight))
	tr.mu.Unlock()
	for _, f := range flights {
		if f.writes && f.mention.Act != nil {
			select {
			case <-f.ended:
			case <-time.After(time.Until(f.since.Add(pagestate.ActWindow))):
			case <-ctx.Done():
			}
		}
	}
}
