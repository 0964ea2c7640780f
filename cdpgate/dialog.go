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

func (g *Gate) onDialogOpened(s *session, d dialog) {
	t := g.tabOf(s)
	if t == nil {
		return
	}
	g.mu.Lock()
	reloading := t.reloading != nil
	g.mu.Unlock()
	if reloading { // A page cannot keep itself from being loaded afresh.
		g.link.Send(s.id, "Page.handleJavaScriptDialog", wire.Object{"accept": d.Type == "beforeunload"}, nil)
		return
	}
	d.open, d.close = context.WithCancel(context.Background())
	d.after = g.senders.Current(t)
	g.mu.Lock()
	defer g.mu.Unlock()
	if d.Type == "confirm" && time.Now().Before(t.leave.until) {
		d.permit, t.leave.revoke = t.leave.revoke, nil // One press answers for one dialog.
	}
	if t.dialog = &d; t.lingering != nil {
		t.lingering()
	}
}

func (g *Gate) onDialogClosed(s *session) {
	if t := g.tabOf(s); t != nil {
		t.takeDialog(nil)
	}
}

// takeDialog claims the right to answer the open dialog, if that is want or want is nil.
// Only one command gets it, so none can land on the next dialog.
func (t *tab) takeDialog(want *dialog) *dialog {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	d := t.dialog
	if d == nil || want != nil && d != want {
		return nil
	}
	t.dialog = nil
	d.close()
	return d
}

func handleDialog(cmd *command, p struct {
	Accept bool `json:"accept"`
},
) {
	g := cmd.client.gate
	switch t := g.tabOf(cmd.session); {
	case t == nil || g.config.Commits == nil:
		cmd.forward()
	case p.Accept:
		cmd.queue(&t.dialogs, func() { t.acceptDialog(cmd) })
	default:
		if d := t.takeDialog(nil); d != nil && d.permit != nil {
			d.permit()
		}
		cmd.forward()
	}
}

func (t *tab) acceptDialog(cmd *command) {
	g := t.gate
	// The client's session may have heard of the dialog a moment before ours.
	_ = g.link.Call(cmd.client.ctx, "", "Browser.getVersion", nil, nil)
	g.mu.Lock()
	d := t.dialog
	g.mu.Unlock()
	if d == nil {
		cmd.fail(noDialog)
		return
	}
	decision := harmless
	if d.Type == "confirm" && d.permit == nil {
		decision = t.weighDialog(cmd, d)
	}
	switch {
	case t.takeDialog(d) == nil:
		revoke(decision)
		cmd.fail(noDialog)
	case decision.Verdict != policy.Allow:
		// Left open, it would block the page for good: no client answers a dialog twice.
		g.link.Send(t.page.own.id, cmd.Method, wire.Object{"accept": false}, func(wire.Message) { cmd.refuseCommit(decision.Decision) })
	default:
		act := pagestate.Act{}
		if d.after != nil {
			act = *d.after
		}
		commits := decision.Unasked && !act.Commits && !cmd.client.person // If its press commits, the press gives the answer.
		if act.Commits = act.Commits || commits; d.Type == "confirm" {
			act.Dialog = d.Message
		}
		if act.Pressed == nil && act.Commits {
			act.Pressed = &dom.Reading{URL: d.URL, Control: dom.Control{Role: "dialog", Name: d.Message}}
		}
		if d.Type != "beforeunload" {
			t.begin(cmd.client, &act)
		}
		if cmd.forceful = true; commits && act.Waits {
			cmd.outcome = func() *policy.Decision { return t.awaitHandlers(cmd, spot{}) }
		}
		t.forwardAct(cmd, nil)
	}
}

// weighDialog reads nothing from the page, which runs no script while a dialog shows.
func (t *tab) weighDialog(cmd *command, d *dialog) pagestate.PressDecision {
	ctx, cancel := context.WithCancel(cmd.client.ctx)
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	g := t.gate
	r := dom.Reading{
		Page: t.URL(), URL: d.URL, Document: t.Document(), Supplied: t.Supplied(),
		Control: dom.Control{Role: "dialog", Name: d.Message, Commit: true},
	}
	return g.config.Commits.DecidePress(ctx, pagestate.Press{Reading: r, Tab: t, Dialog: true, ClockPausable: cmd.client.patient(), Waits: cmd.client.waits(), Person: cmd.client.person})
}
