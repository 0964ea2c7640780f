package waiting

import (
	"sync"
	"time"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

const (
	// Together these stay under the 250 streams of the browser's connection to a host, so that reads go on.
	maxAgentsHeld = 128 //limit:held-writes
	maxOwnHeld    = 64  //limit:background-writes
	maxOwnAlike   = 16

	// OwnHold is how long a page's own write is held. An agent that waits for an idle network allows 30 s.
	OwnHold = 20 * time.Second //limit:background-wait
	// RecursFor is how long after the page has made a write by itself an equal one is taken for its own again.
	RecursFor = 2 * time.Minute
	// streamsFor is the same for one that comes right after a press.
	streamsFor   = 1500 * time.Millisecond
	maxRecurring = 1024
)

// lanes keeps the page's own writes from crowding out the agent's. Which lane a write gets is a guess: either way it is asked about.
type lanes struct {
	mu        sync.Mutex
	agents    int
	own       int
	alike     map[string]int       // of own, by shape
	recurring map[string]time.Time // by shape
	silent    bool                 // a write of the page's waited in vain, and nobody has answered anything since
}

// shapeOf is equal for a page's repeats of a write.
func shapeOf(w *arbiter.Request) string {
	if w.Decoded.Opaque() {
		return pagestate.Shape(w.Method, w.URL)
	}
	return pagestate.Shape(w.Method, w.URL) + w.Decoded.RuleOperations[0].Picks()
}

// isAgents guesses whether a write follows from the agent. typed says that it holds typed text that has not left yet.
func (l *lanes) isAgents(from *pagestate.Mention, w *arbiter.Request, typed bool) bool {
	l.mu.Lock()
	since := time.Since(l.recurring[shapeOf(w)])
	l.mu.Unlock()
	switch {
	case w.HotReload(): // Its pings fall on every press, and would keep the tab waiting.
		return false
	case policy.Destination(w.Header) == "document", from.Script:
		return true
	case arbiter.IsBeacon(w.Header):
		return from.Act != nil && from.Act.Commits && since > RecursFor
	case w.Decoded.Opaque() && from.First:
		return true
	case typed || from.First && from.Act.Pressed != nil:
		return since > streamsFor
	}
	return from.Act != nil && since > RecursFor
}

// enter finds a write a place, in the page's lane if the agent's is full. leave is nil if there is none.
func (l *lanes) enter(w *arbiter.Request, agents bool) (inAgents bool, leave func()) {
	shape := shapeOf(w)
	l.mu.Lock()
	defer l.mu.Unlock()
	count := func(change int) {
		if inAgents {
			l.agents += change
			return
		}
		if l.own, l.alike[shape] = l.own+change, l.alike[shape]+change; l.alike[shape] == 0 {
			delete(l.alike, shape)
		}
	}
	if inAgents = agents && l.agents < maxAgentsHeld; !inAgents {
		if l.recur(shape); l.own >= maxOwnHeld || l.alike[shape] >= maxOwnAlike && w.Method != payload.Message {
			return false, nil
		}
	}
	count(1)
	return inAgents, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		count(-1)
	}
}

// recur notes a write of the page's own. The caller holds l.mu.
func (l *lanes) recur(shape string) {
	if l.recurring == nil {
		l.alike, l.recurring = map[string]int{}, map[string]time.Time{}
	}
	if len(l.recurring) >= maxRecurring {
		clear(l.recurring)
	}
	l.recurring[shape] = time.Now()
}

func (l *lanes) noteOwn(w *arbiter.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recur(shapeOf(w))
}

// ownHold is how long to hold a write of the page's own. Its question stays open afterwards.
func (l *lanes) ownHold() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silent {
		return 0
	}
	return OwnHold
}

func (l *lanes) noteSilence() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silent = true
}

func (l *lanes) noteAnswer(byPerson bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silent = l.silent && !byPerson
}
