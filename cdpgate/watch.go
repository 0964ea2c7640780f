package cdpgate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// autoAttach makes Chromium pause each new target and attach it to the sender.
func autoAttach(filter []wire.Object) wire.Object {
	params := wire.Object{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true}
	if filter != nil {
		params["filter"] = filter
	}
	return params
}

// Service workers are attached once, at the gate's root, and not again under each page.
var childrenOnly = []wire.Object{{"type": "service_worker", "exclude": true}, {}}

// step is one command of a target's set-up.
type step struct {
	method string
	params any
}

func (g *Gate) onAttached(parent *session, a attachment) {
	if a.Info.Type == "browser" {
		return // A client's root; see connect.
	}
	s := &session{id: a.Session, parent: parent}
	g.mu.Lock()
	t := g.targetFor(a.Info)
	s.target = t
	t.own, t.info, t.paused = s, a.Info, a.Waiting
	g.sessions[s.id] = s
	g.toFront(t)
	g.beginHistory(t, a)
	opening := slices.Collect(maps.Keys(g.opening))
	g.mu.Unlock()
	g.expectDocument(s, a.Info.ID, a.Info.URL)
	go g.watch(s, a, opening)
}

// crashWitness is what an Arbiter may also be.
type crashWitness interface{ RendererCrashed(Attempt) }

// onCrashed reports a page or frame that lost its renderer. A worker says the same at every ordinary stop.
func (g *Gate) onCrashed(s *session) {
	g.mu.Lock()
	info := s.target.info
	if tab := s.target.tab; tab != nil {
		tab.lose()
	}
	g.mu.Unlock()
	witness, hears := g.config.Arbiter.(crashWitness)
	if hears && (info.Type == "page" || info.Type == "iframe") {
		witness.RendererCrashed(Attempt{What: "Inspector.targetCrashed", Page: info.URL})
	}
}

// onRestarted watches a shared or service worker again: it comes back paused, with new globals.
func (g *Gate) onRestarted(s *session) {
	g.mu.Lock()
	t := s.target
	info := t.info
	worker := info.Type == "service_worker" || info.Type == "shared_worker"
	if worker && closed(t.settled) && !t.failed {
		t.settled, t.paused = make(chan struct{}), true
		go g.watch(s, attachment{Info: info, Waiting: true}, nil)
	}
	g.mu.Unlock()
}

// watch sets a paused target up, and only then lets clients' commands through to it: their
// Runtime.runIfWaitingForDebugger would release it whatever our own session says.
func (g *Gate) watch(s *session, a attachment, opening []chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), watchTimeout)
	defer cancel()
	inBrowser, inRenderer := g.setUp(a.Info)
	popup := g.isPopup(ctx, s.target, a, opening)
	if popup {
		g.inheritSupplied(g.tabOf(s))
		inBrowser = append(inBrowser, step{"Fetch.enable", wire.Object{"patterns": []wire.Object{{"resourceType": "Document"}}}})
	}
	g.mu.Lock()
	if g.causes.on && len(inRenderer) > 1 {
		inRenderer = append(inRenderer, step{"Network.enable", networkEventsOnly})
	}
	if g.withdrawn {
		inRenderer = append(inRenderer, bypassCaches(a.Info, true)...)
	}
	g.mu.Unlock()
	later := g.begin(s, inRenderer)
	first := g.begin(s, inBrowser)
	// Service workers and pages with no opener may have no renderer until they are released.
	// Their set-up is queued ahead of any script, and is checked when the answers come.
	if a.Info.Type != "service_worker" && (a.Info.Type != "page" || a.Info.Scriptful) {
		first, later = append(first, later...), nil
	} else if popup && a.Info.Opener == "" {
		// A tab from a modified click loads though it is said to wait, and answers only once it has a page.
		// A client that is held back until then misses that page's first events.
		first, later = nil, append(first, later...)
	}
	if err := awaitSteps(ctx, first); err != nil {
		g.neverRun(s, err)
		return
	}
	g.mu.Lock()
	s.target.settle()
	g.mu.Unlock()
	g.release(s.target)
	if popup {
		g.judgeByAddress(s.target)
		g.expireBlankPopup(s.target)
	}
	// This wait ends with the target, which does not run meanwhile.
	if err := awaitSteps(context.Background(), later); err != nil {
		g.neverRun(s, err)
	}
}

// setUp lists the commands that put a target under watch, by who answers them.
func (g *Gate) setUp(info targetInfo) (inBrowser, inRenderer []step) {
	children := []step{{"Target.setAutoAttach", autoAttach(childrenOnly)}}
	switch {
	case info.builtIn():
		return nil, nil
	case info.Type == "worklet" || info.Type == "auction_worklet" || info.Type == "shared_storage_worklet":
		// They have no sockets, frames or workers.
		return nil, []step{{"Runtime.enable", nil}}
	case info.Type == "worker" || info.Type == "shared_worker" || info.Type == "service_worker":
		return children, []step{
			{"Runtime.enable", nil},
			{"Runtime.addBinding", wire.Object{"name": g.names.Binding}},
			{"Runtime.evaluate", wire.Object{"expression": g.scripts.sockets}},
		}
	}
	return children, []step{
		{"Page.enable", nil},
		{"Runtime.enable", nil},
		{"Runtime.addBinding", wire.Object{"name": g.names.Binding, "executionContextName": g.names.World}},
		{"Page.addScriptToEvaluateOnNewDocument", wire.Object{
			"source": g.scripts.watcher, "worldName": g.names.World, "runImmediately": true,
		}},
		{"Page.addScriptToEvaluateOnNewDocument", wire.Object{"source": g.scripts.sockets, "runImmediately": true}},
	}
}

func (g *Gate) begin(s *session, steps []step) []wire.Pending {
	pending := make([]wire.Pending, len(steps))
	for i, step := range steps {
		pending[i] = g.link.Begin(s.id, step.method, step.params)
	}
	return pending
}

func awaitSteps(ctx context.Context, pending []wire.Pending) error {
	for _, p := range pending {
		var result struct {
			Thrown wire.Value `json:"exceptionDetails"`
		}
		if err := p.Wait(ctx, &result); err != nil {
			return err
		}
		if len(result.Thrown) > 0 {
			return errors.New("the gate's script failed in it")
		}
	}
	return nil
}

// release lets a watched target run, unless a client still holds it for a set-up of its own.
func (g *Gate) release(t *target) {
	g.mu.Lock()
	own := t.own
	free := t.paused && t.holders == 0 && closed(t.settled) && !t.failed
	if free {
		t.paused = false
	}
	g.mu.Unlock()
	if free {
		g.link.Send(own.id, "Runtime.runIfWaitingForDebugger", nil, nil)
	}
}

// letGo notes that a client's session no longer holds its target.
func (g *Gate) letGo(s *session) {
	g.mu.Lock()
	held := s.holding
	if held {
		s.holding = false
		s.target.holders--
	}
	g.mu.Unlock()
	if held {
		g.release(s.target)
	}
}

// neverRun leaves a target paused and out of clients' reach, and closes it where that is possible.
func (g *Gate) neverRun(s *session, cause error) {
	g.mu.Lock()
	t := s.target
	info, ended := t.info, t.failed
	t.failed = true
	t.settle()
	g.mu.Unlock()
	var failure *wire.Error
	if ended || errors.Is(cause, wire.ErrClosed) || errors.As(cause, &failure) && failure.Code == wire.CodeNoSession {
		return
	}
	g.config.Arbiter.Refuse(Attempt{What: info.Type, URL: info.URL, Page: g.pageURL(s.parent)},
		refusal(policy.ReasonWorker, "A frame or worker could not be watched, so it was not run: "+cause.Error()+".",
			"Reload the page. If it happens again, use a supported Chromium."))
	// Closing a frame would close its whole page. A paused shared worker may run its script as it is closed.
	if s.parent == nil && info.Type != "shared_worker" {
		g.closeTarget(t)
	}
}

func (g *Gate) closeTarget(t *target) {
	g.link.Send("", "Target.closeTarget", wire.Object{"targetId": t.id}, nil)
}
