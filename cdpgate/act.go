package cdpgate

import (
	"context"
	"slices"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Act is something that a peer does in a tab, from which requests may follow.
type Act struct {
	Tab     *Tab
	Control ElementRef // that it presses; zero for a release, and for what is no press
}

// openAct is input or a script call that is not answered yet. If it activates a commit control, its answer
// waits for the decision. The tab's mu guards it.
type openAct struct {
	cmd   *Command
	holds int
	// ctx ends its other activations once one is refused, since the client is then told that it failed.
	ctx      context.Context
	cancel   func()
	reply    *wire.Message
	answered bool
}

// begin makes what the tab sends next follow from an act. peer is nil if a page activates a control before anybody has acted.
func (t *Tab) begin(peer *Peer, act *pagestate.Act, pressed ElementRef) {
	g := t.gate
	if peer != nil && !peer.IsPerson() && g.Hooks.TakenOver() { // It was being judged as the person took over.
		return
	}
	g.Hooks.ActBegins.notify(Act{t, pressed})
	t.wrote.Store(false)
	t.mu.Lock()
	t.actor = peer
	if act.Tab == nil { // A press begins again at its release, when others may be reading it.
		act.Tab, act.Waits = t, peer != nil && !peer.FollowsWrites && !peer.IsPerson()
	}
	t.mu.Unlock()
	g.Senders.Begin(act)
}

// Actor is who last acted in the tab, or nil.
func (t *Tab) Actor() *Peer {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.actor
}

// NoteWrite says whether the page has answered the last act with a write.
func (t *Tab) NoteWrite(wrote bool) { t.wrote.Store(wrote) }

// Handling says what the tab has yet to answer: anything, input, and a script that names an action.
func (t *Tab) Handling() (anything, input, actingScript bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.acts {
		input, actingScript = input || a.cmd.IsInput(), actingScript || a.cmd.forceful
	}
	return len(t.acts) > 0, input, actingScript
}

// MarkAction says that a script call seems to do more than read, and so is a new act.
func (cmd *Command) MarkAction() { cmd.forceful = true }

// AnswerAfter makes an act's answer wait for outcome, and be any refusal that it returns.
func (cmd *Command) AnswerAfter(outcome func() *policy.Decision) { cmd.outcome = outcome }

// callScript serves Runtime.evaluate and Runtime.callFunctionOn.
func callScript(cmd *Command) {
	t := cmd.Tab()
	switch {
	case t == nil: // It may be for a shared or service worker.
		cmd.forward()
	case cmd.forceful:
		t.EndGrant()
		t.forwardInput(cmd)
	default:
		t.forwardAct(cmd, nil)
	}
}

// forwardAct forwards a command that may make the page commit. seen, if set, is closed when the browser has answered.
func (t *Tab) forwardAct(cmd *Command, seen chan struct{}) {
	a := &openAct{cmd: cmd}
	t.gate.Hooks.ActSent.notify(t)
	t.mu.Lock()
	t.acts = append(t.acts, a)
	t.mu.Unlock()
	cmd.forwardThen(func(m wire.Message) {
		if seen != nil {
			close(seen)
		}
		if cmd.IsInput() { // A busy page writes late, and answers input only then.
			t.gate.Senders.Extend(t, pagestate.ActWindow/2)
		}
		if cmd.outcome != nil {
			go t.finish(a, m)
		} else {
			t.finish(a, m)
		}
	})
}

// finish takes the browser's reply to an act.
func (t *Tab) finish(a *openAct, reply wire.Message) {
	t.mu.Lock()
	t.acts = slices.DeleteFunc(t.acts, func(other *openAct) bool { return other == a })
	t.mu.Unlock()
	var refused *policy.Decision
	if a.cmd.outcome != nil {
		refused = a.cmd.outcome()
	}
	t.mu.Lock()
	a.reply = &reply
	t.mu.Unlock()
	t.conclude(a, 0, refused)
}

// conclude ends some of an act's holds, and answers the client if a commit was refused or nothing is left to wait for.
func (t *Tab) conclude(a *openAct, holds int, refused *policy.Decision) {
	t.mu.Lock()
	a.holds -= holds
	now := !a.answered && (refused != nil || a.holds == 0 && a.reply != nil)
	a.answered = a.answered || now
	if holds > 0 && (refused != nil || a.holds == 0) {
		a.cancel()
	}
	t.mu.Unlock()
	if now && refused != nil {
		a.cmd.RefuseAct(*refused)
	} else if now {
		a.cmd.relay(*a.reply)
	}
}
