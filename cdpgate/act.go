package cdpgate

import (
	"context"
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	// causeWithin is how long an unanswered script that names no action may still be taken for a cause.
	causeWithin = time.Second
	maxLinger   = 200 * time.Millisecond // a page that navigates, or shows a dialog, runs no next task
	maxHandlers = 2 * time.Second        // for a commit's handlers to make their request
	maxCaught   = 64                     // activations of one browser that are being decided
)

// act is a client's input or script call. If it activates a commit control, its answer waits for the decision.
type act struct {
	cmd      *command
	forceful bool // input, or a script that names an action
	holds    int
	// ctx ends its other activations once one is refused, since the client is then told that it failed.
	ctx      context.Context
	cancel   func()
	reply    *wire.Message
	answered bool
}

// begin makes what the tab sends next follow from an act.
func (t *tab) begin(c *client, act *pagestate.Act) {
	g := t.gate
	if c != nil && g.takenOver() && !c.person { // It was being judged as the brake came on.
		return
	}
	t.traceRequests()
	g.mu.Lock()
	t.actor, t.trace.wrote = c, false
	if act.Tab == nil { // A press begins again at its release, when others may be reading it.
		act.Tab, act.Waits = t, c != nil && t.waitsFor(c)
	}
	g.mu.Unlock()
	g.senders.Begin(act)
}

// forwardAct forwards a command that may make the page commit. seen, if set, is closed when the browser has answered.
func (t *tab) forwardAct(cmd *command, seen chan struct{}) {
	g, a := t.gate, &act{cmd: cmd}
	a.forceful = cmd.forceful || a.isInput()
	g.mu.Lock()
	t.touched, t.acts = true, append(t.acts, a)
	g.mu.Unlock()
	cmd.forwardThen(func(m wire.Message) {
		if seen != nil {
			close(seen)
		}
		if a.isInput() { // A busy page writes late, and answers input only then.
			g.senders.Extend(t, pagestate.ActWindow/2)
		}
		finish := func() {
			g.mu.Lock()
			t.acts = slices.DeleteFunc(t.acts, func(other *act) bool { return other == a })
			g.mu.Unlock()
			var refused *policy.Decision
			if cmd.outcome != nil {
				refused = cmd.outcome()
			}
			g.mu.Lock()
			a.reply = &m
			g.mu.Unlock()
			a.conclude(0, refused)
		}
		if !cmd.lingers && cmd.outcome == nil {
			finish()
			return
		}
		go func() {
			if cmd.lingers {
				cmd.awaitNextTask()
			}
			finish()
		}()
	})
}

func (a *act) isInput() bool { return strings.HasPrefix(a.cmd.Method, "Input.") }

// awaitNextTask gives the page's guard the time to report what a command has set off.
func (cmd *command) awaitNextTask() {
	ctx, cancel := context.WithTimeout(cmd.client.ctx, maxLinger)
	defer cancel()
	g, target := cmd.client.gate, cmd.session.target
	if at, err := g.enter(ctx, target.own, target.id); err == nil {
		g.nextTask(ctx, at)
	}
}

func (g *Gate) nextTask(ctx context.Context, at spot) {
	_ = g.evaluate(ctx, at, wire.Object{"expression": "new Promise(next => setTimeout(next))", "awaitPromise": true}, nil) // Its page may have gone.
}

// awaitHandlers waits for the page to act on a press, and then for the writes that it has made. at is zero for a dialog.
func (t *tab) awaitHandlers(cmd *command, at spot) *policy.Decision {
	ctx, cancel := context.WithTimeout(cmd.client.ctx, maxHandlers)
	defer cancel()
	g := t.gate
	g.mu.Lock()
	stuck := t.dialog != nil || t.holds.count > 0
	t.lingering = cancel
	g.mu.Unlock()
	if !stuck && !g.senders.Unsettled(t) {
		var err error
		if at.own == nil {
			at, err = g.enter(ctx, t.page.own, t.page.id)
		}
		if err == nil {
			g.nextTask(ctx, at)
		}
	} else if !stuck && g.senders.JudgedSockets.Load() > 0 {
		// A message can be let out before the browser has mentioned those behind it. A tab that posts a form never answers.
		soon, cancel := context.WithTimeout(ctx, formsTimeout)
		defer cancel()
		t.CatchUp(soon)
	}
	return t.awaitWrites(cmd)
}

// conclude ends some of an act's holds, and answers the client if a commit was refused or nothing is left to wait for.
func (a *act) conclude(holds int, refused *policy.Decision) {
	g := a.cmd.client.gate
	g.mu.Lock()
	a.holds -= holds
	now := !a.answered && (refused != nil || a.holds == 0 && a.reply != nil)
	a.answered = a.answered || now
	if holds > 0 && (refused != nil || a.holds == 0) {
		a.cancel()
	}
	g.mu.Unlock()
	if now && refused != nil {
		a.cmd.refuseCommit(*refused)
	} else if now {
		a.cmd.relay(*a.reply)
	}
}

// cause picks the unanswered act that is most likely to have activated a control. The caller holds g.mu.
func (t *tab) cause() (likeliest *act) {
	for _, a := range t.acts {
		if !a.answered && a.cmd.client.person == t.gate.takenOver() && (a.forceful || time.Since(a.cmd.arrived) < causeWithin && (likeliest == nil || !likeliest.forceful)) {
			likeliest = a
		}
	}
	return likeliest
}

// onActivation takes over a click, submission or change that the page's guard has stopped.
// The page reports it before it answers the script that caused it.
func (g *Gate) onActivation(s *session, w world, element int) {
	t := g.tabOf(s)
	if t == nil {
		return
	}
	g.mu.Lock()
	at := spot{own: s, frame: w.frame, world: w.unique, element: element}
	crowded := g.caught >= maxCaught
	cause := t.cause()
	press := pagestate.Press{
		Unprompted: cause == nil && g.senders.Current(t) == nil,
		Person:     g.takenOver(), // The agent's acts are then no cause.
		Scripted:   true,
	}
	if !crowded {
		g.caught++
		if cause != nil {
			if cause.holds++; cause.holds == 1 {
				cause.ctx, cause.cancel = context.WithCancel(cause.cmd.client.ctx)
			}
		}
	}
	g.mu.Unlock()
	if crowded {
		g.order(at, "release", element, "undo")
		g.config.Arbiter.Refuse(Attempt{What: "press", Page: t.URL()},
			refusal(policy.ReasonLimit, "64 controls activated by script are already waiting.", "Wait for their answers."))
		return
	}
	go func() {
		refused := t.decideActivation(at, press, cause)
		g.mu.Lock()
		g.caught--
		g.mu.Unlock()
		if cause != nil {
			cause.conclude(1, refused)
		}
	}()
}

func (t *tab) decideActivation(at spot, press pagestate.Press, cause *act) (refused *policy.Decision) {
	// With no command to answer, nobody is kept waiting, and nobody will retry.
	g, ctx := t.gate, context.Background()
	if d := t.spendActivation(at, cause); d.Verdict != policy.Allow {
		g.order(at, "release", at.element, "undo")
		return &d
	}
	if press.ClockPausable = true; cause != nil {
		c := cause.cmd.client
		ctx, press.ClockPausable, press.Waits, press.Resent = cause.ctx, c.patient(), c.waits(), c.spending.resending()
	}
	read, decision := t.weigh(ctx, at, press, nil)
	switch decision = t.fill(ctx, at, decision); {
	case decision.Joined:
		g.order(at, "release", at.element, "drop")
		return nil
	case decision.Verdict != policy.Allow || ctx.Err() != nil:
		revoke(decision)
		g.order(at, "release", at.element, "undo")
		return &decision.Decision
	}
	t.giveLeave(leave{armed: &at, revoke: decision.Revoke})
	act := t.pressAct(at, read, decision)
	t.begin(t.actorOf(cause), act)
	// The replay may open a dialog, which the agent can answer only once it hears from us.
	soon, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	replay := wire.Object{"expression": g.names.Call("release", at.element, "replay"), "userGesture": true}
	if err := g.evaluate(soon, at, replay, nil); err != nil && soon.Err() == nil {
		revoke(decision)
		return new(t.unreadable(err).Decision)
	}
	if cause == nil || !act.Commits || !act.Waits {
		return nil
	}
	return t.awaitHandlers(cause.cmd, at)
}

// actorOf is the client behind an activation. It is nil if a page makes one before anybody has acted.
func (t *tab) actorOf(cause *act) *client {
	if cause != nil {
		return cause.cmd.client
	}
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.actor
}
