package cdpgate

import (
	"cmp"
	"context"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	// causeWithin is how long an unanswered script that names no action may still be taken for a cause.
	causeWithin = time.Second
	maxCaught   = 64 // activations of one browser that are being decided
)

// holdCause picks the unanswered act that is most likely to have activated a control, and holds its answer. It may find none.
func (t *Tab) holdCause(person bool) (likeliest *openAct, ctx context.Context) {
	forceful := func(a *openAct) bool { return a != nil && (a.cmd.forceful || a.cmd.IsInput()) }
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.acts {
		if !a.answered && a.cmd.peer.IsPerson() == person && (forceful(a) || time.Since(a.cmd.Arrived) < causeWithin && !forceful(likeliest)) {
			likeliest = a
		}
	}
	if likeliest == nil {
		return nil, context.Background()
	}
	if likeliest.holds++; likeliest.holds == 1 {
		likeliest.ctx, likeliest.cancel = context.WithCancel(likeliest.cmd.peer.ctx)
	}
	return likeliest, likeliest.ctx
}

// onActivation takes over a click, submission or change that the page's guard has stopped.
// The page reports it before it answers the script that caused it.
func (g *Gate) onActivation(at ElementRef) {
	t := at.Session.Tab()
	if t == nil {
		return
	}
	if g.caught.Load() >= maxCaught {
		at.Tell("release", at.Element, "undo")
		g.Arbiter.Refuse(Attempt{What: "press", Page: t.URL()},
			Refusal(policy.ReasonLimit, "64 controls activated by script are already waiting.", "Wait for their answers."))
		return
	}
	g.caught.Add(1)
	person := g.Hooks.TakenOver() // The agent's acts are then no cause.
	cause, ctx := t.holdCause(person)
	act, release := g.Senders.Current(t), func(pagestate.Ending) {}
	if cause == nil && act != nil && act.Waits { // Its act has been answered, so the next command must tell of it.
		release = t.Hold()
	}
	press := pagestate.Press{Unprompted: cause == nil && act == nil, Person: person, Scripted: true}
	go func() {
		if cause == nil {
			release(pagestate.Ending{Decision: *cmp.Or(t.decideActivation(ctx, at, press, nil), &harmless.Decision), Told: func() {}})
			g.caught.Add(-1)
			return
		}
		refused := t.decideActivation(ctx, at, press, cause.cmd)
		g.caught.Add(-1)
		t.conclude(cause, 1, refused)
	}()
}

func (t *Tab) decideActivation(ctx context.Context, at ElementRef, press pagestate.Press, cause *Command) (refused *policy.Decision) {
	g := t.gate
	// With no command to answer, nobody will retry.
	if press.ClockPausable = true; cause != nil {
		if veto, vetoed := g.Hooks.Activation.ask(Press{Tab: t, Command: cause, Control: at}); vetoed {
			at.Tell("release", at.Element, "undo")
			return &veto.Decision
		}
		press.ClockPausable, press.Waits, press.Resent = cause.peer.CanPauseClock(), cause.peer.Timeout(), cause.peer.Resending.Load()
	}
	read, decision := t.decidePress(ctx, at, press, nil)
	switch decision = t.fill(ctx, at, decision); {
	case decision.Joined:
		at.Tell("release", at.Element, "drop")
		return nil
	case decision.Verdict != policy.Allow || ctx.Err() != nil:
		revoke(decision)
		at.Tell("release", at.Element, "undo")
		return &decision.Decision
	}
	t.giveGrant(at, decision)
	act, actor := t.pressAct(at, read, decision), t.Actor()
	if cause != nil {
		actor = cause.peer
	}
	t.begin(actor, act, at)
	// The replay may open a dialog, which the agent can answer only once it hears from us.
	soon, cancel := context.WithTimeout(ctx, BestEffortTimeout)
	defer cancel()
	replay := wire.Object{"expression": g.Names.Call("release", at.Element, "replay"), "userGesture": true}
	if err := at.Evaluate(soon, replay, nil); err != nil && soon.Err() == nil {
		revoke(decision)
		return new(t.Unreadable(err).Decision)
	}
	if cause == nil || !act.Commits || !act.Waits {
		return nil
	}
	return g.Hooks.AwaitWrites(cause, t, at)
}
