package cdpgate

import (
	"context"
	"slices"
	"strings"
	"time"
)

// watchTimeout is how long a target may take to accept the gate's set-up.
const watchTimeout = time.Minute

type targetInfo struct {
	ID        string `json:"targetId"`
	Type      string `json:"type"`
	Title     string `json:"title"`
	URL       string `json:"url"`
	Opener    string `json:"openerId"`
	Scriptful bool   `json:"canAccessOpener"`
	Context   string `json:"browserContextId"`
}

// target is a page, frame or worker.
type target struct {
	id   string
	info targetInfo
	own  *session // the gate's session; nil until that has attached

	tab     *tab // of a page, once it is needed
	ended   chan struct{}
	settled chan struct{} // closed once the target is watched, has failed or has ended
	failed  bool          // it could not be watched, so it never runs
	paused  bool          // the gate has not released it
	holders int           // client sessions that have not released it

	history history // of a page

	requested   bool // a client opened it, so it is no popup
	downloading bool // a popup whose request may yet turn out to be a download
	popup       bool // a popup that has not reached an allowed host yet
}

// targetFor returns the entry for a target, whichever session saw it first. The caller holds g.mu.
func (g *Gate) targetFor(info targetInfo) *target {
	t := g.targets[info.ID]
	if t == nil {
		t = &target{id: info.ID, info: info, settled: make(chan struct{}), ended: make(chan struct{})}
		g.targets[info.ID] = t
	}
	return t
}

// settle lets waiting commands go on. The caller holds g.mu.
func (t *target) settle() {
	if !closed(t.settled) {
		close(t.settled)
	}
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

// endTarget forgets a target that the gate no longer watches. The caller holds g.mu.
func (g *Gate) endTarget(t *target) {
	if closed(t.ended) {
		return
	}
	close(t.ended)
	if t.tab != nil {
		t.tab.lose()
		delete(g.supplied, t.id)
	}
	g.ended.add(t.id, t.failed || g.hidesLocked(t.info))
	t.failed = true
	t.settle()
	delete(g.targets, t.id)
}

// hides says whether clients must never learn of a target.
func (g *Gate) hides(info targetInfo) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hidesLocked(info)
}

func (g *Gate) hidesLocked(info targetInfo) bool {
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
	return info.builtIn() || info.Type == "page" && info.Opener != "" && len(g.config.Policy.Allow.Popups) == 0
}

// builtIn is true for the browser's own interface and bundled extensions, which have privileges.
func (info targetInfo) builtIn() bool {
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
