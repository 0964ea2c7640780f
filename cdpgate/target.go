package cdpgate

import (
	"context"
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
)

// watchTimeout is how long a target may take to accept the gate's set-up.
const watchTimeout = time.Minute //limit:target-setup

// TargetInfo is what Chromium says of a target.
type TargetInfo struct {
	ID        string `json:"targetId"`
	Type      string `json:"type"`
	Title     string `json:"title"`
	URL       string `json:"url"`
	Opener    string `json:"openerId"`
	Scriptful bool   `json:"canAccessOpener"`
	Context   string `json:"browserContextId"`
}

// target is a page, frame or worker. The gate's mu guards it.
type target struct {
	id   string
	info TargetInfo
	own  *Session // the gate's session; nil until that has attached

	tab       *Tab // of a page, once it is needed
	ended     chan struct{}
	settled   chan struct{} // closed once the target is watched, has failed or has ended
	failed    bool          // it could not be watched, or was refused, so it never runs
	paused    bool          // the gate has not released it
	holders   int           // client sessions that have not released it
	requested bool          // a client opened it, so it is no popup
}

// targetFor returns the entry for a target, whichever session saw it first. The caller holds g.mu.
func (g *Gate) targetFor(info TargetInfo) *target {
	t := g.targets[info.ID]
	if t == nil {
		t = &target{id: info.ID, info: info, settled: make(chan struct{}), ended: make(chan struct{})}
		g.targets[info.ID] = t
	}
	return t
}

func (g *Gate) target(id string) *target {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.targets[id]
}

// Watching returns the gate's session on a target, or nil.
func (g *Gate) Watching(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.targets[id]; t != nil {
		return t.own
	}
	return nil
}

func (g *Gate) onInfoChanged(info TargetInfo) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.targets[info.ID]; t != nil {
		t.info.URL, t.info.Title = info.URL, info.Title
	}
}

// settle lets waiting commands go on. The caller holds g.mu.
func (t *target) settle() {
	if !closed(t.settled) {
		close(t.settled)
	}
}

// Settled is true once the gate has finished setting the session's target up, or if it has none.
func (s *Session) Settled() bool {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return s.target == nil || closed(s.target.settled)
}

// mayRun waits until the gate has finished with a target, and says if it may run.
func (g *Gate) mayRun(ctx context.Context, t *target) bool {
	if t == nil {
		return true
	}
	g.mu.Lock()
	settled := t.settled
	g.mu.Unlock()
	if !closed(settled) {
		select {
		case <-settled:
		case <-ctx.Done():
			return false
		case <-time.After(watchTimeout):
			return false
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !t.failed
}

// Ban keeps the session's target paused if it still is, and out of clients' reach for good. It returns false if that was so already.
func (s *Session) Ban() bool {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	was := s.target.failed
	s.target.failed = true
	s.target.settle()
	return !was
}

// Banned is true after Ban, and once the target has ended.
func (s *Session) Banned() bool {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return s.target.failed
}

// CloseTarget closes the session's page or worker.
func (s *Session) CloseTarget() {
	s.gate.link.Send("", "Target.closeTarget", wire.Object{"targetId": s.target.id}, nil)
}

// endTarget forgets a target that the gate no longer watches. The caller holds g.mu.
func (g *Gate) endTarget(t *target) {
	if closed(t.ended) {
		return
	}
	close(t.ended)
	if t.tab != nil {
		t.tab.lose()
		g.supplied.forget(t.tab)
	}
	g.ended.add(t.id, t.failed || g.hidesLocked(t.info))
	t.failed = true
	t.settle()
	delete(g.targets, t.id)
}

func (g *Gate) endTargets() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.targets {
		g.endTarget(t)
	}
}

// Hides says whether clients must never learn of a target.
func (g *Gate) Hides(info TargetInfo) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hidesLocked(info)
}

func (g *Gate) hidesLocked(info TargetInfo) bool {
	if t := g.targets[info.ID]; t != nil {
		if t.failed {
			return true
		}
		if info.Type == "" {
			info = t.info
		}
	} else if g.ended.wasHidden(info.ID) {
		return true
	}
	return info.builtIn() || info.Type == "page" && info.Opener != "" && len(g.Policy.Allow.Popups) == 0
}

// builtIn is true for the browser's own interface and bundled extensions, which have privileges.
func (info TargetInfo) builtIn() bool {
	return info.Type == "browser_ui" || info.Type == "background_page" ||
		info.Type != "page" && info.Type != "tab" && info.Type != "iframe" && strings.HasPrefix(info.URL, "chrome")
}

// endedTargets remembers the hidden targets that ended last, since events about them still follow.
type endedTargets struct {
	ids  [64]string
	next int
}

func (e *endedTargets) add(id string, hidden bool) {
	if hidden {
		e.ids[e.next], e.next = id, (e.next+1)%len(e.ids)
	}
}

func (e *endedTargets) wasHidden(id string) bool { return id != "" && slices.Contains(e.ids[:], id) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
