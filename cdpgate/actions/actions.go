// Package actions counts the agent's actions and retries against its budget.
// It goes by what the gate sees anyway, so counting asks the browser nothing.
package actions

import (
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/marks"
	"sallyport/internal/guard/pagewatch"
	"sallyport/policy"
)

const (
	// resendWithin is the longest pause after a refusal that a client's own retry loop makes.
	resendWithin = 2 * time.Second
	// resendsLast is the clients' usual timeout. A loop that goes on longer counts again.
	resendsLast = 30 * time.Second
)

var focusMarks = []string{`.focus(`, `.focusNode(`, `injected.fill(`}

// Counter counts for one browser.
type Counter struct{ budget pagewatch.Budget }

// aimed says what an action is directed at. For typing that is only the tab.
type aimed struct {
	tab     *cdpgate.Tab
	world   string
	element int
	at      cdpgate.Point // of a press on no commit control
	typing  bool
}

// lastAction is a client's last action.
type lastAction struct {
	mu             sync.Mutex
	aimed          aimed
	filling        bool // further text goes into the same field
	resendable     bool // clients repeat this kind of action by themselves
	begun, refused time.Time
}

// byPuppeteer marks a script that may be a locator's, which is resent.
type byPuppeteer bool

func withLast(peer *cdpgate.Peer, use func(*lastAction)) {
	last := cdpgate.Local[lastAction](peer)
	last.mu.Lock()
	defer last.mu.Unlock()
	use(last)
}

// Install begins to count. noRoom, if set, is asked before a client opens a tab, and may refuse that.
func Install(g *cdpgate.Gate, budget pagewatch.Budget, noRoom func() *policy.Decision) Counter {
	c := Counter{budget}
	g.Hooks.Command.Add(c.onCommand)
	g.Hooks.Press.Add(c.onPress)
	g.Hooks.Activation.Add(c.onActivation)
	g.Hooks.Refused.Add(func(r cdpgate.Refused) {
		withLast(r.Command.Peer(), func(last *lastAction) { last.filling, last.refused = false, time.Now() })
	})
	g.Hooks.RefusedCall = func(cmd *cdpgate.Command, d policy.Decision) policy.Decision {
		return budget.CallRefused(cmd.Method(), cmd.Params(), d)
	}
	agentscript.OnAct(g, func(cmd *cdpgate.Command, _ *cdpgate.Tab) { budget.ScriptRuns(cmd.Params()) })
	if noRoom != nil {
		g.Hooks.Handle("Target.createTarget", func(cmd *cdpgate.Command, next func()) {
			if d := noRoom(); d != nil {
				cmd.Refuse(*d)
			} else {
				next()
			}
		})
	}
	return c
}

// spend counts an action, unless it goes on with a field or is the client's own resend. It returns any refusal.
func (c Counter) spend(cmd *cdpgate.Command, a aimed, resendable bool) *policy.Decision {
	var free bool
	withLast(cmd.Peer(), func(last *lastAction) {
		same, now := last.aimed == a, time.Now()
		if free = same && last.filling; free {
			return
		}
		free = same && last.resendable && now.Sub(last.refused) < resendWithin && now.Sub(last.begun) < resendsLast
		if cmd.Peer().Resending.Store(free); !free {
			last.begun = now
		}
		last.aimed, last.filling, last.resendable, last.refused = a, a.typing, resendable, time.Time{}
	})
	if free {
		return nil
	}
	return c.charge(cmd, "")
}

func (c Counter) charge(cmd *cdpgate.Command, address string) *policy.Decision {
	if d := c.budget.Spend(pagewatch.Action{Method: cmd.Method(), Page: cmd.Session().Info().URL, Address: address}); d.Verdict != policy.Allow {
		return &d
	}
	return nil
}

// onPress counts a press. Space or Enter on no control is part of the text.
func (c Counter) onPress(p cdpgate.Press) *policy.Decision {
	switch {
	case p.Repeat || p.Command.Peer().IsPerson():
		return nil
	case p.Control.Element != 0:
		return c.spend(p.Command, aimed{tab: p.Tab, world: p.Control.World, element: p.Control.Element}, p.Key == "")
	case p.Key != "" && p.Control.Role != "button":
		return c.spend(p.Command, aimed{tab: p.Tab, typing: true}, true)
	}
	return c.spend(p.Command, aimed{tab: p.Tab, at: p.At}, p.Key == "")
}

// onActivation counts a commit control that the agent's script activated. Input has been counted already.
func (c Counter) onActivation(p cdpgate.Press) *policy.Decision {
	if p.Command.IsInput() {
		return nil
	}
	return c.spend(p.Command, aimed{tab: p.Tab, world: p.Control.World, element: p.Control.Element}, bool(*cdpgate.Local[byPuppeteer](p.Command)))
}

// SpendText counts a field when its first text comes, and says whether this text goes on from the last.
// If ok is false, the command has been refused.
func (c Counter) SpendText(cmd *cdpgate.Command) (continues, ok bool) {
	withLast(cmd.Peer(), func(last *lastAction) { continues = last.filling })
	refused := c.spend(cmd, aimed{tab: cmd.Tab(), typing: true}, cmd.Method() == "Input.dispatchKeyEvent")
	if refused != nil {
		cmd.RefuseAct(*refused)
	}
	return continues, refused == nil
}

// onCommand follows the commands that move the focus or the page.
// Page.navigate and Target.createTarget are counted with their address, as disclosures.
func (c Counter) onCommand(cmd *cdpgate.Command, next func()) {
	var refused *policy.Decision
	switch peer := cmd.Peer(); cmd.Method() {
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		*cdpgate.Local[byPuppeteer](cmd) = byPuppeteer(marks.Has(cmd, marks.Puppeteer))
		if marks.Has(cmd, focusMarks...) {
			LeaveField(peer)
		}
	case "DOM.focus":
		LeaveField(peer)
	case "Target.createTarget", "Page.navigate":
		End(peer)
	case "Page.reload":
		End(peer)
		refused = c.charge(cmd, cmd.Session().Info().URL)
	case "Page.navigateToHistoryEntry":
		End(peer)
		refused = c.charge(cmd, "")
	}
	if refused != nil {
		cmd.RefuseAct(*refused)
	} else {
		next()
	}
}

// LeaveField makes a client's next text a new action.
func LeaveField(peer *cdpgate.Peer) { withLast(peer, func(last *lastAction) { last.filling = false }) }

// End makes a client's next action a new one, whatever it is.
func End(peer *cdpgate.Peer) {
	withLast(peer, func(last *lastAction) {
		last.aimed, last.filling, last.resendable = aimed{}, false, false
		peer.Resending.Store(false)
	})
}
