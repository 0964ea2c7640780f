package cdpgate

import (
	"context"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// justLoaded is how far the gate's session may lag behind a client's after a navigation.
const justLoaded = 200 * time.Millisecond

// ChangedUnderPointer explains a release that was kept from the page.
const ChangedUnderPointer = "With the button down, the control under the pointer was renamed, covered, replaced or given other values."

// Gesture is a press at a point, or of a key.
type Gesture struct {
	At     Point
	Key    string
	Mouse  bool
	Tap    bool // it has no release of its own
	Repeat bool // the second half of a double click, or a key held down
}

// Press is a press and its release, which are one decision. Hooks are given copies.
type Press struct {
	Gesture
	Tab     *Tab
	Command *Command   // that pressed; for an activation, the one that caused it
	Control ElementRef // zero until it is known, and if it cannot be

	reading  dom.Reading // if it was decided
	decision pagestate.PressDecision
	act      *pagestate.Act
	seen     chan struct{} // closed when the page has handled the press
}

// typedSpace is where a space pressed no control, and the gate's focusMoves by then.
type typedSpace struct {
	ElementRef
	moves int64
}

// Delivery is a part of a press that is about to be sent.
type Delivery struct {
	Press
	Part *Command
	// Commits says that the press is named like a commit, and that its client waits for the writes that follow.
	Commits bool
}

var (
	harmless = pagestate.PressDecision{Decision: policy.Decision{Verdict: policy.Allow}}
	joined   = pagestate.PressDecision{Joined: true}
)

func delivers(d pagestate.PressDecision) bool { return d.Verdict == policy.Allow && !d.Joined }

func (p *Press) delivered() bool { return delivers(p.decision) }

// withhold answers a part of a press that the page does not see.
func (p *Press) withhold(cmd *Command) {
	if p.decision.Joined {
		cmd.Succeed()
	} else {
		cmd.RefuseAct(p.decision.Decision)
	}
}

func (p *Press) deliver(cmd *Command, seen chan struct{}) {
	p.Tab.gate.Hooks.Deliver.notify(Delivery{*p, cmd, p.act.Commits && p.act.Waits})
	p.Tab.forwardAct(cmd, seen)
}

// hitTest finds what a part of the press would activate now.
func (p *Press) hitTest(ctx context.Context, cmd *Command) (ElementRef, error) {
	if p.Key == "" {
		return cmd.session.UnderPointer(ctx, p.At)
	}
	// A space in the middle of typed text goes where the last one went. If the focus has moved unheard, the page's guard stops any commit.
	t, moves := p.Tab, p.Tab.gate.focusMoves.Load()
	if last := t.lastSpace.Load(); cmd.types && last != nil && last.moves == moves && last.Shown() {
		return last.ElementRef, nil
	}
	at, err := t.Focused(ctx, "focused", p.Key)
	if err == nil && cmd.types && at.Element == 0 && at.Role == "" {
		t.lastSpace.Store(&typedSpace{at, moves})
	}
	return at, err
}

// down decides a press before the page sees it, and answers or forwards its command.
func (t *Tab) down(cmd *Command, g Gesture) *Press {
	p := &Press{Gesture: g, Tab: t, Command: cmd, seen: make(chan struct{})}
	if p.decision = p.judge(); g.Key != "" || g.Tap {
		p.decision = t.fill(cmd.peer.ctx, p.Control, p.decision)
	}
	if !p.delivered() {
		p.withhold(cmd)
		return p
	}
	p.act = t.pressAct(p.Control, p.reading, p.decision)
	t.begin(cmd.peer, p.act, p.Control)
	p.deliver(cmd, p.seen)
	return p
}

func (p *Press) judge() pagestate.PressDecision {
	t, cmd, hooks := p.Tab, p.Command, &p.Tab.gate.Hooks
	if veto, vetoed := hooks.BeforePress.ask(*p); vetoed {
		hooks.PressAimed.notify(*p)
		return veto
	}
	t.EndGrant()
	ctx, cancel := context.WithTimeout(cmd.peer.ctx, ReadTimeout)
	defer cancel()
	start := time.Now()
	var err error
	if p.Control, err = p.hitTest(ctx, cmd); err != nil && !p.Repeat && time.Since(start) < justLoaded {
		p.Control, err = p.hitTest(ctx, cmd)
	}
	hooks.PressAimed.notify(*p)
	switch {
	case err != nil && p.Repeat: // The first half may have led to another page.
		return joined
	case err != nil:
		return t.Unreadable(err)
	}
	if veto, vetoed := hooks.Press.ask(*p); vetoed {
		return veto
	}
	decision := harmless
	if p.Control.Element != 0 {
		decision = p.commit()
	}
	if delivers(decision) {
		hooks.PressPassed.notify(*p)
	}
	return decision
}

// commit has the press decided and, if it may go on, tells the page's guard.
func (p *Press) commit() (decision pagestate.PressDecision) {
	t, peer, at := p.Tab, p.Command.peer, p.Control
	question := pagestate.Press{
		ClockPausable: peer.CanPauseClock(), Waits: peer.Timeout(), Resent: p.Repeat || peer.Resending.Load(), Person: peer.IsPerson(),
	}
	asPressed := *p // A drag moves p, while a reread may still be under way.
	p.reading, decision = t.decidePress(peer.ctx, at, question, func(ctx context.Context) (ElementRef, error) {
		return asPressed.hitTest(ctx, asPressed.Command)
	})
	if !delivers(decision) {
		return decision
	}
	ctx, cancel := context.WithTimeout(peer.ctx, ReadTimeout)
	defer cancel()
	if err := at.Ask(ctx, nil, "arm", at.Element); err != nil {
		revoke(decision)
		return t.Unreadable(err)
	}
	t.giveGrant(at, decision)
	return decision
}

// up ends a press. Unless that was a harmless click, it checks again what lies under the pointer. at is nil for a touch.
// abort ends the press without a click.
func (t *Tab) up(cmd *Command, at *Point, abort wire.Object) {
	p := t.pointer
	t.pointer = nil
	switch {
	case p == nil: // With no press there is no click, and the guard hides the release from a commit control.
		t.forwardInput(cmd)
		return
	case !p.delivered():
		p.withhold(cmd)
		return
	}
	if at != nil {
		p.At = *at
	}
	if at == nil || p.Control.Element != 0 { // Otherwise the page's guard will do: nothing is armed, so no commit control gets the release.
		p.decision = t.fill(cmd.peer.ctx, p.Control, p.recheck(cmd))
	}
	if p.delivered() {
		t.begin(cmd.peer, p.act, ElementRef{}) // Anew, since what a field saved as it lost the focus is not the click's request.
		p.deliver(cmd, nil)
		return
	}
	p.Control.Tell("swallow")
	t.EndGrant()
	ctx, cancel := context.WithTimeout(cmd.peer.ctx, BestEffortTimeout)
	defer cancel()
	_ = t.gate.link.Call(ctx, cmd.session.id, cmd.Method(), abort, nil) // It fails if the page has gone.
	p.withhold(cmd)
}

func (p *Press) recheck(cmd *Command) pagestate.PressDecision {
	t := p.Tab
	ctx, cancel := context.WithTimeout(cmd.peer.ctx, ReadTimeout)
	defer cancel()
	select {
	case <-p.seen:
	case <-ctx.Done():
	}
	now, err := p.hitTest(ctx, cmd)
	switch decided := p.Control.Element != 0; {
	case err != nil:
	case !decided && now.Element == 0:
		return harmless
	case decided && now == p.Control:
		if again, err := t.Read(ctx, now); err == nil && payload.SameValues(p.reading, again) {
			return p.decision
		}
	}
	// The page may act on the button going down. To report a failure then would invite a second write.
	if (p.decision.Revoke != nil || p.act.Commits) && t.wrote.Load() || err != nil && !p.Control.Shown() {
		return joined
	}
	revoke(p.decision)
	if err != nil {
		return t.Unreadable(err)
	}
	return t.Changed(ChangedUnderPointer)
}
