// Package waiting keeps a tab's next command, and its page's timers, waiting while a write that followed the agent's act is held.
// So the agent neither reads a hopeful "Sent!" nor leaves the page under an open question.
package waiting

import (
	"context"
	"strings"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/senders"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	maxHandlers    = 2 * time.Second        // for a commit's handlers to make their request
	catchUpTimeout = 500 * time.Millisecond // for a tab to mention what it has sent
)

// waitingMethods read a page, act on it or leave it. All else passes, since a client needs it to let requests and dialogs go on.
var waitingMethods = marks.Set(`Runtime.evaluate Runtime.callFunctionOn Runtime.runScript WebMCP.invokeTool DOM.setFileInputFiles
	DOM.getDocument DOM.getOuterHTML DOMSnapshot.captureSnapshot Accessibility.getFullAXTree Page.captureScreenshot Page.printToPDF
	Page.navigate Page.navigateToHistoryEntry Page.reload Page.setDocumentContent`)

// Input with one of these marks begins nothing, and so only keeps its place.
var endsInput = []string{marks.MouseReleased, `"mouseMoved"`, `"keyUp"`, `"char"`, `"touchEnd"`}

const playwrightCleanUp = `h.stop()` // follows each click, and its error is dropped

// StillHeld is the answer to a client that cannot wait any longer.
var StillHeld = new(cdpgate.Refusal(policy.ReasonUnanswered, "A write that followed your last action waits for a person's approval.",
	"It is sent once it is approved, so do not repeat it. Stay on the page, and look again later."))

type waiter struct {
	gate    *cdpgate.Gate
	pause   *pause.Pause
	senders *senders.Tracker
	timers  timers
}

// tabState is what waits in one tab.
type tabState struct {
	// commands wait for held writes. Only its jobs use failedPress.
	commands    wire.Lane
	failedPress *policy.Decision

	mu        sync.Mutex
	holds     holds
	lingering func() // ends a press's wait for its handlers
}

// holds is a tab's writes that wait for a person.
type holds struct {
	count   int
	none    chan struct{}     // closed when count falls to 0
	sent    bool              // the last of them left
	warned  bool              // a client that cannot wait has been told of them
	refused *pagestate.Ending // that no command has told yet
}

func holdsOf(t *cdpgate.Tab) holds {
	s := cdpgate.Local[tabState](t)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holds
}

// LastSent is true if the last write that was held in a tab has left.
func LastSent(t *cdpgate.Tab) bool { return holdsOf(t).sent }

// Install provides Tab.Hold and the AwaitWrites hook.
func Install(g *cdpgate.Gate, p *pause.Pause, tracker *senders.Tracker) {
	w := &waiter{g, p, tracker, installTimers(g)}
	g.Hooks.Hold, g.Hooks.AwaitWrites = w.hold, w.awaitHandlers
	g.Hooks.Command.Add(w.onCommand)
	g.Hooks.Slow(marks.Closing)
	g.Hooks.Handle(marks.Closing, w.onClose)
	tracker.OnPageRequest = stopLingering
	g.Hooks.Event.Add(func(e cdpgate.Event) {
		if e.Method == "Page.javascriptDialogOpening" && e.Session.Tab() != nil {
			stopLingering(e.Session.Tab())
		}
	})
}

func (w *waiter) hold(t *cdpgate.Tab) (release func(pagestate.Ending)) {
	s := cdpgate.Local[tabState](t)
	h, agents := &s.holds, !w.pause.TakenOver() // The refusal of a person's write is not the agent's to hear, or to fail on.
	s.mu.Lock()
	if h.count++; h.count == 1 {
		h.none = make(chan struct{})
	}
	s.mu.Unlock()
	w.timers.tell(t)
	return func(e pagestate.Ending) {
		s.mu.Lock()
		if agents && e.Verdict != policy.Allow && (h.refused == nil || !h.refused.Seen.IsZero()) {
			h.refused = &e
		}
		if h.count--; h.count == 0 {
			h.sent, h.warned = e.Verdict == policy.Allow, false
			close(h.none)
		}
		s.mu.Unlock()
		w.timers.tell(t)
	}
}

// waitsIn is true for the client that acted in the tab.
func waitsIn(t *cdpgate.Tab, peer *cdpgate.Peer) bool {
	actor := t.Actor()
	return !peer.FollowsWrites && (actor == nil || actor == peer || actor.Context().Err() != nil)
}

// onCommand has a command wait for its tab's writes. It then goes on, or is refused, in its turn.
func (w *waiter) onCommand(cmd *cdpgate.Command, next func()) {
	t, method, input := cmd.Tab(), cmd.Method(), cmd.IsInput()
	if t == nil || !input && !waitingMethods[method] {
		next()
		return
	}
	unsettled := w.gate.Senders.Unsettled(t) // First, since a write is held before it is settled.
	s, h := cdpgate.Local[tabState](t), holdsOf(t)
	if !waitsIn(t, cmd.Peer()) || !unsettled && h.count == 0 && h.refused == nil && s.commands.Idle() {
		next()
		return
	}
	passes := marks.Has(cmd, endsInput...)
	if !input {
		passes = marks.Has(cmd, playwrightCleanUp) || h.warned && !strings.HasPrefix(method, "Page.navigate") && method != "Page.reload"
	}
	w.pause.Enqueue(cmd, &s.commands, func() {
		var refused *policy.Decision
		if !passes {
			if refused = w.awaitWrites(cmd, t); method == "Input.dispatchMouseEvent" {
				s.failedPress = refused
			}
		} else if input && marks.Has(cmd, marks.MouseReleased) {
			refused, s.failedPress = s.failedPress, nil // Selenium hears only of the release.
		}
		if refused != nil {
			cmd.RefuseAct(*refused)
		} else {
			next()
		}
	})
}

// awaitWrites waits for the tab's held writes, and returns what the command must say of them, if anything.
func (w *waiter) awaitWrites(cmd *cdpgate.Command, t *cdpgate.Tab) *policy.Decision {
	peer, s := cmd.Peer(), cdpgate.Local[tabState](t)
	w.gate.Senders.AwaitSettled(peer.Context(), t)
	h := holdsOf(t)
	if h.count > 0 {
		var timeout <-chan time.Time
		if !peer.CanPauseClock() {
			timeout = time.After(time.Until(cmd.Arrived.Add(w.gate.Policy.Commits.HoldFor(peer.Timeout()))))
		}
		select {
		case <-h.none:
		case <-timeout:
		case <-peer.Context().Done():
		}
	}
	s.mu.Lock()
	ending, held := s.holds.refused, h.count > 0 && !frames.IsClosed(h.none)
	s.holds.refused, s.holds.warned = nil, s.holds.warned || held
	s.mu.Unlock()
	switch {
	case ending != nil && (ending.Seen.IsZero() || cmd.Arrived.Before(ending.Seen)):
		ending.Told()
		return &ending.Decision
	case held:
		cmd.Note("It was told that a write waits for a person.")
		return StillHeld
	}
	return nil
}

// awaitHandlers waits for the page to act on a press, and then for the writes that it has made. at is zero for a dialog.
func (w *waiter) awaitHandlers(cmd *cdpgate.Command, t *cdpgate.Tab, at cdpgate.ElementRef) *policy.Decision {
	ctx, cancel := context.WithTimeout(cmd.Peer().Context(), maxHandlers)
	defer cancel()
	s := cdpgate.Local[tabState](t)
	s.mu.Lock()
	s.lingering = cancel
	s.mu.Unlock()
	switch {
	case frames.ShowsDialog(t) || holdsOf(t).count > 0:
	case !w.gate.Senders.Unsettled(t):
		var err error
		if at.Session == nil {
			at, err = t.Page().Enter(ctx)
		}
		if err == nil {
			frames.NextTask(ctx, at)
		}
	case w.gate.Senders.JudgedSockets.Load() > 0:
		// A message can be let out before the browser has mentioned those behind it. A tab that posts a form never answers.
		soon, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		t.CatchUp(soon)
	}
	return w.awaitWrites(cmd, t)
}

// stopLingering is for a tab that will answer nothing for now.
func stopLingering(t *cdpgate.Tab) {
	s := cdpgate.Local[tabState](t)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lingering != nil {
		s.lingering()
	}
}
