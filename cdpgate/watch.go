package cdpgate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Attached is a new session: the gate's own, or one that its client may know of.
type Attached struct {
	Session *Session
	Waiting bool // its target is paused
}

// SetUp is what a paused target must accept before it runs. Features may add steps.
type SetUp struct {
	Session *Session
	Info    TargetInfo
	Popup   bool // it is a new page that no client asked for
	// Worker or Document says what runs there. Neither is set for a worklet, or for a part of the browser.
	Worker, Document bool
	// The steps, by who answers them. The gate's own go first.
	InBrowser, InRenderer []Step
}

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

func (g *Gate) onAttached(parent *Session, a attachment) {
	if a.Info.Type == "browser" {
		return // A client's root; see connect.
	}
	s := &Session{gate: g, id: a.Session}
	if parent != g.Root {
		s.parent = parent
	}
	g.mu.Lock()
	s.target = g.targetFor(a.Info)
	s.target.own, s.target.info, s.target.paused = s, a.Info, a.Waiting
	g.sessions[s.id] = s
	opening := slices.Collect(maps.Keys(g.opening))
	g.mu.Unlock()
	g.Hooks.Attached.notify(Attached{s, a.Waiting})
	go g.watch(s, a, opening)
}

// onRestarted watches a shared or service worker again: it comes back paused, with new globals.
func (g *Gate) onRestarted(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := s.target; t != nil && t.info.isShared() && closed(t.settled) && !t.failed {
		t.settled, t.paused = make(chan struct{}), true
		go g.watch(s, attachment{Info: t.info, Waiting: true}, nil)
	}
}

// isShared is true for a worker that belongs to no one tab.
func (info TargetInfo) isShared() bool {
	return info.Type == "service_worker" || info.Type == "shared_worker"
}

// watch sets a paused target up, and only then lets clients' commands through to it: their
// Runtime.runIfWaitingForDebugger would release it whatever our own session says.
func (g *Gate) watch(s *Session, a attachment, opening []chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), watchTimeout)
	defer cancel()
	u := &SetUp{Session: s, Info: a.Info, Popup: g.isPopup(ctx, s.target, a, opening)}
	if u.Popup {
		g.inheritSupplied(s.Tab())
	}
	first, later := g.beginSetUp(u)
	// Service workers and pages with no opener may have no renderer until they are released.
	// Their set-up is queued ahead of any script, and is checked when the answers come.
	if a.Info.Type != "service_worker" && (a.Info.Type != "page" || a.Info.Scriptful) {
		first, later = append(first, later...), nil
	} else if u.Popup && a.Info.Opener == "" {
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
	g.Hooks.Watched.notify(u)
	// This wait ends with the target, which does not run meanwhile.
	if err := awaitSteps(context.Background(), later); err != nil {
		g.neverRun(s, err)
	}
}

// beginSetUp sends the commands that put a target under watch.
func (g *Gate) beginSetUp(u *SetUp) (inBrowser, inRenderer []wire.Pending) {
	s, own := u.Session, []Step{{"Runtime.enable", nil}}
	switch kind := u.Info.Type; {
	case u.Info.builtIn():
		own = nil
	case kind == "worklet" || kind == "auction_worklet" || kind == "shared_storage_worklet": // They have no sockets, frames or workers.
	case kind == "worker" || u.Info.isShared():
		u.Worker = true
	default:
		u.Document, own = true, []Step{
			{"Page.enable", nil},
			{"Runtime.enable", nil},
			{"Runtime.addBinding", wire.Object{"name": g.Names.Binding, "executionContextName": g.Names.World}},
			{"Page.addScriptToEvaluateOnNewDocument", wire.Object{"source": g.watcher, "worldName": g.Names.World, "runImmediately": true}},
		}
	}
	hasChildren := u.Worker || u.Document
	g.Hooks.SetUp.notify(u)
	inRenderer = s.BeginAll(append(own, u.InRenderer...))
	if hasChildren {
		inBrowser = append(inBrowser, g.link.Begin(s.id, "Target.setAutoAttach", autoAttach(childrenOnly)))
	}
	return append(inBrowser, s.BeginAll(u.InBrowser)...), inRenderer
}

// isPopup is true for every new page that no client asked for. Chromium announces a page
// before it answers the Target.createTarget that made it, so those answers are awaited.
func (g *Gate) isPopup(ctx context.Context, t *target, a attachment, opening []chan struct{}) bool {
	if a.Info.Type != "page" || !a.Waiting && a.Info.Opener == "" {
		return false
	}
	if a.Info.Opener == "" {
		for _, answered := range opening {
			select {
			case <-answered:
			case <-ctx.Done():
			}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !t.requested
}

// expectTarget is for a client's Target.createTarget. created takes the new page's id, or "".
func (g *Gate) expectTarget() (created func(id string)) {
	answered := make(chan struct{})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opening[answered] = true
	return func(id string) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if t := g.targets[id]; t != nil {
			t.requested = true
		}
		delete(g.opening, answered)
		close(answered)
	}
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
func (s *Session) letGo() {
	g := s.gate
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

// Resume releases, in its client's place, a new target that waits for that client. It waits until the target is watched.
func (s *Session) Resume() {
	g := s.gate
	g.mu.Lock()
	waits := s.holding || s.target == nil && s.parent != nil
	g.mu.Unlock()
	if waits && g.mayRun(s.peer.ctx, s.target) {
		g.link.Send(s.id, "Runtime.runIfWaitingForDebugger", nil, nil)
		s.letGo()
	}
}

// neverRun leaves a target paused and out of clients' reach, and closes it where that is possible.
func (g *Gate) neverRun(s *Session, cause error) {
	var failure *wire.Error
	if !s.Ban() || errors.Is(cause, wire.ErrClosed) || errors.As(cause, &failure) && failure.Code == wire.CodeNoSession {
		return
	}
	info := s.Info()
	g.Arbiter.Refuse(Attempt{What: info.Type, URL: info.URL, Page: s.parent.Info().URL},
		Refusal(policy.ReasonWorker, "A frame or worker could not be watched, so it was not run: "+cause.Error()+".",
			"Reload the page. If it happens again, use a supported Chromium."))
	// Closing a frame would close its whole page. A paused shared worker may run its script as it is closed.
	if s.parent == nil && info.Type != "shared_worker" {
		s.CloseTarget()
	}
}
