package cdpgate

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// While a write that followed the agent's act is held, the tab's next command waits. So the agent
// neither reads a hopeful "Sent!" nor leaves the page under an open question.

// holds is a tab's writes that wait for a person. The gate's mu guards it.
type holds struct {
	count   int
	none    chan struct{}     // closed when count falls to 0
	sent    bool              // the last of them left
	warned  bool              // a client that cannot wait has been told of them
	refused *pagestate.Ending // that no command has told yet
}

// waitingMethods read a page, act on it or leave it. All else passes, since a client needs it to let requests and dialogs go on.
var waitingMethods = wordSet(`Runtime.evaluate Runtime.callFunctionOn Runtime.runScript WebMCP.invokeTool DOM.setFileInputFiles
	DOM.getDocument DOM.getOuterHTML DOMSnapshot.captureSnapshot Accessibility.getFullAXTree Page.captureScreenshot Page.printToPDF
	Page.navigate Page.navigateToHistoryEntry Page.reload Page.setDocumentContent`)

// Input with one of these marks begins nothing, and so only keeps its place.
var (
	mouseReleased     = []byte(`"mouseReleased"`)
	endsInput         = [][]byte{mouseReleased, []byte(`"mouseMoved"`), []byte(`"keyUp"`), []byte(`"char"`), []byte(`"touchEnd"`)}
	playwrightCleanUp = []byte(`h.stop()`) // follows each click, and its error is dropped
)

var stillHeld = refusal(policy.ReasonUnanswered, "A write that followed your last action waits for a person's approval.",
	"It is sent once it is approved, so do not repeat it. Stay on the page, and look again later.")

func (t *tab) Hold() (release func(pagestate.Ending)) {
	g, h := t.gate, &t.holds
	agents := !g.takenOver() // The refusal of a person's write is not the agent's to hear, or to fail on.
	g.mu.Lock()
	if h.count++; h.count == 1 {
		h.none = make(chan struct{})
	}
	g.mu.Unlock()
	t.tellTimers()
	return func(e pagestate.Ending) {
		g.mu.Lock()
		if agents && e.Verdict != policy.Allow && (h.refused == nil || !h.refused.Seen.IsZero()) {
			h.refused = &e
		}
		if h.count--; h.count == 0 {
			h.sent, h.warned = e.Verdict == policy.Allow, false
			close(h.none)
		}
		g.mu.Unlock()
		t.tellTimers()
	}
}

// waitsFor is true for the client that acted in the tab. The caller holds g.mu.
func (t *tab) waitsFor(c *client) bool {
	return !c.FollowsWrites && !c.person && (t.actor == nil || t.actor == c || t.actor.ctx.Err() != nil)
}

// deferred is true if the command must wait for its tab's writes. It then goes on with next, or is refused, in its turn.
func (cmd *command) deferred(next func()) bool {
	g, input := cmd.client.gate, strings.HasPrefix(cmd.Method, "Input.")
	if g.config.Commits == nil || !input && !waitingMethods[cmd.Method] {
		return false
	}
	t := g.tabOf(cmd.session)
	if t == nil {
		return false
	}
	unsettled := g.senders.Unsettled(t)
	g.mu.Lock()
	h, applies := t.holds, t.waitsFor(cmd.client)
	g.mu.Unlock()
	if !applies || !unsettled && h.count == 0 && h.refused == nil && t.waiting.Idle() {
		return false
	}
	passes := slices.ContainsFunc(endsInput, cmd.has)
	if !input {
		passes = cmd.has(playwrightCleanUp) || h.warned && !strings.HasPrefix(cmd.Method, "Page.navigate") && cmd.Method != "Page.reload"
	}
	cmd.enqueue(&t.waiting, func() {
		if passes && input && t.failedPress != nil && cmd.has(mouseReleased) {
			cmd.refuseCommit(*t.failedPress) // Selenium hears only of the release.
			t.failedPress = nil
			return
		}
		var refused *policy.Decision
		if !passes {
			refused = t.awaitWrites(cmd)
		}
		if cmd.Method == "Input.dispatchMouseEvent" && !passes {
			t.failedPress = refused
		}
		if refused != nil {
			cmd.refuseCommit(*refused)
		} else {
			next()
		}
	})
	return true
}

// awaitWrites waits for the tab's held writes, and returns what the command must say of them, if anything.
func (t *tab) awaitWrites(cmd *command) *policy.Decision {
	g, c, h := t.gate, cmd.client, &t.holds
	g.senders.AwaitSettled(c.ctx, t)
	g.mu.Lock()
	held, none := h.count > 0, h.none
	g.mu.Unlock()
	var impatient <-chan time.Time
	if held && !c.patient() {
		impatient = time.After(time.Until(cmd.arrived.Add(g.config.Policy.Commits.HoldFor(c.waits()))))
	}
	if held {
		select {
		case <-none:
		case <-impatient:
		case <-c.ctx.Done():
		}
	}
	g.mu.Lock()
	ending := h.refused
	held = held && !closed(none)
	h.refused, h.warned = nil, h.warned || held
	g.mu.Unlock()
	switch {
	case ending != nil && (ending.Seen.IsZero() || cmd.arrived.Before(ending.Seen)):
		ending.Told()
		return &ending.Decision
	case held:
		cmd.note("It was told that a write waits for a person.")
		return &stillHeld
	}
	return nil
}

// afterLastWrites is for a command that closes tabs. It goes on once their writes are answered, however long that takes, and fails for none.
func (cmd *command) afterLastWrites(closes func(*tab) bool, next func()) {
	g, ctx := cmd.client.gate, cmd.client.ctx
	for _, t := range slices.DeleteFunc(g.tabs(), func(t *tab) bool { return g.config.Commits == nil || !closes(t) }) {
		g.senders.AwaitFirst(ctx, t)
		if answered := t.awaitQuiet(ctx); answered != nil {
			cmd.enqueue(new(wire.Lane), func() { // The client's other tabs go on meanwhile.
				select {
				case <-answered:
					cmd.afterLastWrites(closes, next) // The page may answer an approved write with its next.
				case <-ctx.Done():
				}
			})
			return
		}
	}
	next()
}

// awaitQuiet waits for the tab's writes to leave. If some wait for a person, it returns what closes when none does.
func (t *tab) awaitQuiet(ctx context.Context) (answered <-chan struct{}) {
	g := t.gate
	soon, cancel := context.WithTimeout(ctx, formsTimeout)
	defer cancel()
	if g.senders.Current(t) != nil {
		t.CatchUp(soon)
	}
	g.senders.AwaitSettled(ctx, t)
	g.mu.Lock()
	h, flights := t.holds, slices.Collect(maps.Values(t.trace.flying))
	g.mu.Unlock()
	if h.count > 0 {
		return h.none
	}
	for _, f := range flights { // One that a rule let out may not have left yet.
		if f.writes && f.mention.Act != nil {
			select {
			case <-f.ended:
			case <-time.After(time.Until(f.since.Add(pagestate.ActWindow))):
			case <-ctx.Done():
			}
		}
	}
	return nil
}
