package cdpgate

import (
	"cmp"
	"context"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

const (
	doubleClick = time.Second
	// justLoaded is how far the gate's session may lag behind a client's after a navigation.
	justLoaded = 200 * time.Millisecond
)

// gesture is a press at a point, or of a key.
type gesture struct {
	at     point
	key    string
	mouse  bool
	tap    bool // it has no release of its own
	repeat bool // the second half of a double click, or a key held down
}

// stroke is a press and its release, which are one decision.
type stroke struct {
	gesture
	spot     spot
	reading  dom.Reading // if it was weighed
	decision pagestate.PressDecision
	act      *pagestate.Act
	pressed  *command
	seen     chan struct{} // closed when the page has handled the press
}

// spentStroke is the last commit that was let through by input.
type spentStroke struct {
	gesture
	spot spot
	when time.Time

	// The gate's mu guards these.
	deciding bool      // its answer waits for its writes
	answered time.Time // once they were decided
	owed     bool      // its client was told that a write still waits, and may press again
}

var harmless = pagestate.PressDecision{Decision: policy.Decision{Verdict: policy.Allow}}

func (s *stroke) delivered() bool { return s.decision.Verdict == policy.Allow && !s.decision.Joined }

// withhold answers a command of a stroke that the page does not see.
func (s *stroke) withhold(cmd *command) {
	if s.decision.Joined {
		cmd.succeed()
	} else {
		cmd.refuseCommit(s.decision.Decision)
	}
}

func (t *tab) aimer(cmd *command, g gesture) func(context.Context) (spot, error) {
	return func(ctx context.Context) (spot, error) {
		if g.key != "" {
			return t.gate.underKey(ctx, t.page, g.key)
		}
		return t.gate.underPointer(ctx, cmd.session.target, g.at)
	}
}

// down decides a press before the page sees it, and answers or forwards its command.
func (t *tab) down(cmd *command, g gesture) *stroke {
	s := &stroke{gesture: g, seen: make(chan struct{})}
	if s.decision = t.judge(cmd, s); g.key != "" || g.tap {
		s.decision = t.fill(cmd.client.ctx, s.spot, s.decision)
	}
	if !s.delivered() {
		s.withhold(cmd)
		return s
	}
	s.act, s.pressed = t.pressAct(s.spot, s.reading, s.decision), cmd
	t.begin(cmd.client, s.act)
	t.forwardStroke(cmd, s, s.seen)
	return s
}

// pressAct describes a press for the questions about its writes. read is empty for a control that was not weighed.
func (t *tab) pressAct(at spot, read dom.Reading, decision pagestate.PressDecision) *pagestate.Act {
	act := &pagestate.Act{Commits: decision.Unasked}
	if at.element != 0 {
		act.Pressed, act.Picture = &read, func(ctx context.Context) []byte { return t.picture(ctx, &at) }
	} else if at.role != "" {
		act.Pressed = &dom.Reading{Control: dom.Control{Role: at.role, Name: at.name}}
	}
	if at.element != 0 || at.role == "button" {
		t.wrapTimers(at)
	}
	return act
}

// forwardStroke forwards a part of a press. If the press is named like a commit, its answer is that of the writes that it makes.
func (t *tab) forwardStroke(cmd *command, s *stroke, seen chan struct{}) {
	if s == nil || !s.act.Commits || !s.act.Waits {
		t.forwardAct(cmd, seen)
		return
	}
	if s.mouse && cmd == s.pressed {
		// A client that has sent the release too takes the button for down unless both fail.
		cmd.outcome = cmd.client.release.Load().awaitRefusal
		t.forwardAct(cmd, seen)
		return
	}
	g, at, spent := t.gate, s.spot, cmp.Or(t.spent, &spentStroke{})
	g.mu.Lock()
	spent.deciding = true
	g.mu.Unlock()
	cmd.outcome = func() *policy.Decision {
		refused := t.awaitHandlers(cmd, at)
		g.mu.Lock()
		defer g.mu.Unlock()
		spent.deciding, spent.answered, spent.owed = false, time.Now(), spent.owed || refused == &stillHeld
		return refused
	}
	t.forwardAct(cmd, seen)
}

// awaitRefusal waits for a command's answer, and returns it if it is a refusal. The command may be nil.
func (cmd *command) awaitRefusal() *policy.Decision {
	if cmd == nil {
		return nil
	}
	select {
	case <-cmd.ended:
		return cmd.refusal
	case <-cmd.client.ctx.Done():
		return nil
	}
}

// repeatedBy is true for a press that came while this one, or its write, was held, and for the rest of a double click.
func (last *spentStroke) repeatedBy(cmd *command, s *stroke) bool {
	g := cmd.client.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	return last != nil && last.at == s.at && last.key == s.key &&
		(last.deciding || cmd.arrived.Before(last.when) || cmd.arrived.Before(last.answered) || s.repeat && cmd.arrived.Before(last.when.Add(doubleClick)))
}

// retriedBy is true for the next try of a client that could not wait, once the first try's write has left.
func (last *spentStroke) retriedBy(t *tab, s *stroke) bool {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return last != nil && last.owed && last.spot == s.spot && t.holds.sent
}

func (t *tab) judge(cmd *command, s *stroke) pagestate.PressDecision {
	last := t.spent
	if last.repeatedBy(cmd, s) {
		cmd.notePress(s)
		return pagestate.PressDecision{Joined: true}
	}
	t.spent = nil
	t.endLeave()
	t.traceRequests()
	ctx, cancel := context.WithTimeout(cmd.client.ctx, readTimeout)
	defer cancel()
	aim, start := t.aimer(cmd, s.gesture), time.Now()
	var err error
	if s.spot, err = aim(ctx); err != nil && !s.repeat && time.Since(start) < justLoaded {
		s.spot, err = aim(ctx)
	}
	cmd.notePress(s)
	switch {
	case err != nil && s.repeat, err == nil && last.retriedBy(t, s): // The first half may have led to another page.
		return pagestate.PressDecision{Joined: true}
	case err != nil:
		return t.unreadable(err)
	}
	if cmd.presses = s.spot.element != 0 || s.spot.role == "button"; s.key == " " && cmd.stale(true) {
		return pagestate.PressDecision{Decision: cmd.refuseStale()}
	}
	if cmd.client.person {
		if s.spot.element == 0 {
			return harmless
		}
	} else if d := t.spendPress(cmd, s); d.Verdict != policy.Allow {
		return pagestate.PressDecision{Decision: d}
	}
	if s.spot.element == 0 {
		switch s.spot.role {
		case "button":
			t.gate.config.Pages.Pressed()
		case "link":
			t.beforeLink(ctx)
		}
		return harmless
	}
	return t.commit(cmd, s, aim)
}

// commit weighs a stroke's control and, if that may be pressed, tells the page's guard.
func (t *tab) commit(cmd *command, s *stroke, aim func(context.Context) (spot, error)) pagestate.PressDecision {
	var decision pagestate.PressDecision
	press := pagestate.Press{ClockPausable: cmd.client.patient(), Waits: cmd.client.waits(), Resent: s.repeat || cmd.client.spending.resending(), Person: cmd.client.person}
	s.reading, decision = t.weigh(cmd.client.ctx, s.spot, press, aim)
	if decision.Verdict != policy.Allow || decision.Joined {
		return decision
	}
	ctx, cancel := context.WithTimeout(cmd.client.ctx, readTimeout)
	defer cancel()
	if err := t.gate.ask(ctx, s.spot, nil, "arm", s.spot.element); err != nil {
		revoke(decision)
		return t.unreadable(err)
	}
	at := s.spot
	t.giveLeave(leave{armed: &at, revoke: decision.Revoke})
	t.spent = &spentStroke{gesture: s.gesture, spot: s.spot, when: time.Now()}
	return decision
}

func revoke(r pagestate.PressDecision) {
	if r.Revoke != nil {
		r.Revoke()
	}
}

// up checks again, with the button down, what lies under the pointer. at is nil for a touch.
// abort ends the press without a click.
func (t *tab) up(cmd *command, at *point, abort wire.Object) {
	s := t.pointer
	t.pointer = nil
	switch {
	case s == nil: // With no press there is no click, and the guard hides the release from a commit control.
		t.forwardInput(cmd)
		return
	case !s.delivered():
		s.withhold(cmd)
		return
	}
	dragged := at != nil && *at != s.at
	if dragged {
		s.at = *at
	}
	if s.decision = t.fill(cmd.client.ctx, s.spot, t.recheck(cmd, s, dragged)); s.delivered() {
		t.begin(cmd.client, s.act) // Anew, since what a field saved as it lost the focus is not the click's request.
		t.forwardStroke(cmd, s, nil)
		return
	}
	t.gate.order(s.spot, "swallow")
	t.endLeave()
	ctx, cancel := context.WithTimeout(cmd.client.ctx, glanceTimeout)
	defer cancel()
	_ = t.gate.link.Call(ctx, cmd.session.id, cmd.Method, abort, nil) // It fails if the page has gone.
	s.withhold(cmd)
}

func (t *tab) recheck(cmd *command, s *stroke, dragged bool) pagestate.PressDecision {
	ctx, cancel := context.WithTimeout(cmd.client.ctx, readTimeout)
	defer cancel()
	select {
	case <-s.seen:
	case <-ctx.Done():
	}
	now, err := t.aimer(cmd, s.gesture)(ctx)
	switch weighed := s.spot.element != 0; {
	case err != nil:
	case !weighed && (now.element == 0 || dragged): // A drag clicks nothing, and the guard hides its end from a commit control.
		return harmless
	case weighed && now == s.spot:
		if again, err := t.read(ctx, now); err == nil && payload.SameValues(s.reading, again) {
			return s.decision
		}
	}
	// The page may act on the button going down. To report a failure then would invite a second write.
	if (s.decision.Revoke != nil || s.act.Commits) && t.pressWrote() || err != nil && !t.gate.shows(s.spot) {
		return pagestate.PressDecision{Joined: true}
	}
	revoke(s.decision)
	if err != nil {
		return t.unreadable(err)
	}
	return t.changed("With the button down, the control under the pointer was renamed, covered, replaced or given other values.")
}
