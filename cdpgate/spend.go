package cdpgate

import (
	"slices"
	"sync"
	"time"

	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Actions are counted from what the gate sees anyway, so counting asks the browser nothing.

const (
	// resendWithin is the longest pause after a refusal that a client's own retry loop makes.
	resendWithin = 2 * time.Second
	// resendsLast is the clients' usual timeout. A loop that goes on longer counts again.
	resendsLast = 30 * time.Second
)

var (
	puppeteerSource = []byte(`pptr:`)
	focusMarks      = [][]byte{[]byte(`.focus(`), []byte(`.focusNode(`), []byte(`injected.fill(`)}
)

// aimed says what an action is directed at. For typing that is only the tab.
type aimed struct {
	tab    *tab
	spot   spot
	at     point // of a press on no commit control
	typing bool
}

// spending is a client's last action.
type spending struct {
	mu             sync.Mutex
	last           aimed
	filling        bool // further text goes into the same field
	resendable     bool // clients repeat this kind of action by themselves
	resent         bool
	begun, refused time.Time
}

// spend counts an action, unless it goes on with a field or is the client's own resend.
func (cmd *command) spend(a aimed, resendable bool) policy.Decision {
	s, now := &cmd.client.spending, time.Now()
	s.mu.Lock()
	same := s.last == a
	free := same && s.filling
	if !free {
		s.resent = same && s.resendable && now.Sub(s.refused) < resendWithin && now.Sub(s.begun) < resendsLast
		if free = s.resent; !free {
			s.begun = now
		}
		s.last, s.filling, s.resendable, s.refused = a, a.typing, resendable, time.Time{}
	}
	s.mu.Unlock()
	if free {
		return harmless.Decision
	}
	return cmd.charge("")
}

func (cmd *command) charge(address string) policy.Decision {
	g := cmd.client.gate
	if g.config.Budget == nil {
		return harmless.Decision
	}
	return g.config.Budget.Spend(pagestate.Action{Method: cmd.Method, Page: g.pageURL(cmd.session), Address: address})
}

// spendPress counts a stroke whose spot is known. Space or Enter on no control is part of the text.
func (t *tab) spendPress(cmd *command, s *stroke) policy.Decision {
	switch {
	case s.repeat:
		return harmless.Decision
	case s.spot.element != 0:
		return cmd.spend(aimed{tab: t, spot: spot{world: s.spot.world, element: s.spot.element}}, s.key == "")
	case s.key != "" && s.spot.role != "button":
		return cmd.spend(aimed{tab: t, typing: true}, true)
	}
	return cmd.spend(aimed{tab: t, at: s.at}, s.key == "")
}

// spendActivation counts a commit control that the agent's script activated. Input has been counted already.
func (t *tab) spendActivation(at spot, cause *act) policy.Decision {
	if cause == nil || cause.isInput() {
		return harmless.Decision
	}
	return cause.cmd.spend(aimed{tab: t, spot: spot{world: at.world, element: at.element}}, cause.cmd.byPuppeteer)
}

// spendText counts a field when its first text comes. If it returns false, the command has been refused.
func (cmd *command) spendText() bool {
	t := cmd.client.gate.tabOf(cmd.session)
	return cmd.affords(cmd.spend(aimed{tab: t, typing: true}, cmd.Method == "Input.dispatchKeyEvent"))
}

func (cmd *command) affords(d policy.Decision) bool {
	if d.Verdict != policy.Allow {
		cmd.refuseCommit(d)
	}
	return d.Verdict == policy.Allow
}

// withinBudget follows the commands that move the focus or the page. If it returns false, the command has been refused.
// Page.navigate and Target.createTarget are counted with their address, as disclosures.
func (cmd *command) withinBudget() bool {
	s := &cmd.client.spending
	switch cmd.Method {
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		if cmd.byPuppeteer = cmd.has(puppeteerSource); slices.ContainsFunc(focusMarks, cmd.has) {
			s.leaveField()
		}
	case "DOM.focus":
		s.leaveField()
	case "Target.createTarget":
		s.end()
	case "Page.navigate":
		cmd.leavePage()
	case "Page.reload":
		cmd.leavePage()
		return cmd.affords(cmd.charge(cmd.client.gate.pageURL(cmd.session)))
	case "Page.navigateToHistoryEntry":
		cmd.leavePage()
		return cmd.affords(cmd.charge(""))
	}
	return true
}

// leavePage keeps the next page from being taken for the work of the last press.
func (cmd *command) leavePage() {
	cmd.client.spending.end()
	if t := cmd.client.gate.tabOf(cmd.session); t != nil {
		t.gate.senders.End(t)
	}
}

// refusedAgain gives the limit's refusal in place of d, if this call is one repeat too many.
func (cmd *command) refusedAgain(d policy.Decision) policy.Decision {
	if budget := cmd.client.gate.config.Budget; budget != nil {
		return budget.CallRefused(cmd.Method, cmd.Params, d)
	}
	return d
}

func (s *spending) inField() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.filling
}

func (s *spending) leaveField() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling = false
}

// end makes the next action a new one, whatever it is.
func (s *spending) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.filling, s.resendable, s.resent = aimed{}, false, false, false
}

func (s *spending) noteRefusal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling, s.refused = false, time.Now()
}

func (s *spending) resending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resent
}
