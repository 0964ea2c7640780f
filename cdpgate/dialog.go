package cdpgate

import (
	"context"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// dialog is an alert, confirm, prompt or beforeunload that nobody has answered yet.
type dialog struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	URL     string `json:"url"`

	permit func()          // revokes the permit of the press that it follows from, if any
	after  *pagestate.Act  // that it follows from, if any
	open   context.Context // ends when it closes
	close  func()
}

var noDialog = &wire.Error{Code: wire.CodeServer, Message: "No dialog is showing"}

func (t *Tab) onDialogOpened(d dialog) {
	if t == nil {
		return
	}
	d.open, d.close = context.WithCancel(context.Background())
	d.after = t.gate.Senders.Current(t)
	t.mu.Lock()
	defer t.mu.Unlock()
	if d.Type == "confirm" && time.Now().Before(t.grant.until) {
		d.permit, t.grant.revoke = t.grant.revoke, nil // One press answers for one dialog.
	}
	t.dialog = &d
}

func (t *Tab) openDialog() *dialog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dialog
}

// Dialog describes the open dialog. kind is "" if there is none, or t is nil.
func (t *Tab) Dialog() (kind, message string) {
	if t != nil {
		if d := t.openDialog(); d != nil {
			return d.Type, d.Message
		}
	}
	return "", ""
}

// takeDialog claims the right to answer the open dialog, if that is want or want is nil.
// Only one command gets it, so none can land on the next dialog.
func (t *Tab) takeDialog(want *dialog) *dialog {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.dialog
	if d == nil || want != nil && d != want {
		return nil
	}
	t.dialog = nil
	d.close()
	return d
}

// DismissDialog says no to the open dialog, if any. With unload, it lets a page go that asks to stay.
func (t *Tab) DismissDialog(unload bool) {
	if d := t.takeDialog(nil); d != nil {
		t.gate.link.Send(t.page.id, "Page.handleJavaScriptDialog", wire.Object{"accept": unload && d.Type == "beforeunload"}, nil)
	}
}

func handleDialog(cmd *Command, p struct {
	Accept bool `json:"accept"`
},
) {
	switch t := cmd.Tab(); {
	case t == nil:
		cmd.forward()
	case p.Accept:
		cmd.Queue(&t.dialogs, func() { t.acceptDialog(cmd) })
	default:
		if d := t.takeDialog(nil); d != nil && d.permit != nil {
			d.permit()
		}
		cmd.forward()
	}
}

func (t *Tab) acceptDialog(cmd *Command) {
	g := t.gate
	// The client's session may have heard of the dialog a moment before ours.
	_ = g.link.Call(cmd.peer.ctx, "", "Browser.getVersion", nil, nil)
	d := t.openDialog()
	if d == nil {
		cmd.Fail(noDialog)
		return
	}
	decision := harmless
	if d.Type == "confirm" && d.permit == nil {
		decision = t.decideDialog(cmd.peer, d)
	}
	switch {
	case t.takeDialog(d) == nil:
		revoke(decision)
		cmd.Fail(noDialog)
	case decision.Verdict != policy.Allow:
		// Left open, it would block the page for good: no client answers a dialog twice.
		g.link.Send(t.page.id, cmd.Method(), wire.Object{"accept": false}, func(wire.Message) { cmd.RefuseAct(decision.Decision) })
	default:
		act := pagestate.Act{}
		if d.after != nil {
			act = *d.after
		}
		commits := decision.Unasked && !act.Commits && !cmd.peer.IsPerson() // If its press commits, the press gives the answer.
		if act.Commits = act.Commits || commits; d.Type == "confirm" {
			act.Dialog = d.Message
		}
		if act.Pressed == nil && act.Commits {
			act.Pressed = &dom.Reading{URL: d.URL, Control: dom.Control{Role: "dialog", Name: d.Message}}
		}
		if d.Type != "beforeunload" {
			t.begin(cmd.peer, &act, ElementRef{})
		}
		if cmd.forceful = true; commits && act.Waits {
			cmd.outcome = func() *policy.Decision { return g.Hooks.AwaitWrites(cmd, t, ElementRef{}) }
		}
		t.forwardAct(cmd, nil)
	}
}

// decideDialog reads nothing from the page, which runs no script while a dialog shows.
func (t *Tab) decideDialog(peer *Peer, d *dialog) pagestate.PressDecision {
	ctx, cancel := context.WithCancel(peer.ctx)
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	r := dom.Reading{
		Page: t.URL(), URL: d.URL, Document: t.Document(), Supplied: t.Supplied(),
		Control: dom.Control{Role: "dialog", Name: d.Message, Commit: true},
	}
	return t.gate.judge.DecidePress(ctx, pagestate.Press{
		Reading: r, Tab: t, Dialog: true, ClockPausable: peer.CanPauseClock(), Waits: peer.Timeout(), Person: peer.IsPerson(),
	})
}
