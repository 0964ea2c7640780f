package budget

import (
	"sync"

	"sallyport/cdpgate"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/record/journal"
	"sallyport/policy"
)

// Guard holds a run to limits.actions and limits.retries.
type Guard struct {
	meter   *meter
	journal *journal.Journal
	scripts scripts
	counted sync.Map // the key of each *arbiter.Request that the agent's script made, until it is decided
}

// New counts for one run. Runs that share stateDir share their policy's hour.
func New(p *policy.Policy, j *journal.Journal, stateDir string) *Guard {
	return &Guard{meter: newMeter(p, stateDir), journal: j}
}

// Hooks returns what the arbiter must tell it.
func (g *Guard) Hooks() arbiter.Guard {
	return arbiter.Guard{Request: g.checkRequest, Decided: g.requestDecided, Press: g.checkPress, PressDecided: g.pressDecided}
}

// Reached is closed when a limit is reached, and the run must stop.
func (g *Guard) Reached() <-chan struct{} { return g.meter.reached }

// Limit returns the refusal that closed Reached, if one did.
func (g *Guard) Limit() (d policy.Decision, reached bool) {
	d = g.meter.standing()
	return d, d.Verdict != policy.Allow
}

// Spend counts an action, and a retry too if it opens an address that was refused.
func (g *Guard) Spend(a pagewatch.Action) policy.Decision {
	d := g.meter.act()
	if d.Verdict == policy.Allow && a.Address != "" {
		d = g.meter.try(addressKey(a.Address))
		g.scripts.opens(addressKey(a.Address))
	}
	return g.recorded(a, d)
}

func (g *Guard) recorded(a pagewatch.Action, d policy.Decision) policy.Decision {
	if d.Verdict != policy.Allow {
		g.journal.Refuse(cdpgate.Attempt{What: a.Method, URL: a.Address, Page: a.Page}, d)
	}
	return d
}

// CallRefused counts a CDP call that is refused again, with the same parameters.
func (g *Guard) CallRefused(method string, params []byte, d policy.Decision) policy.Decision {
	if !stands(d) {
		return d
	}
	k := keyOf("call", method, string(params))
	if limit := g.meter.try(k); limit.Verdict != policy.Allow {
		return limit
	}
	g.meter.settle(k, true)
	return d
}

// checkPress counts a press that was refused before. The gate has already counted it as an action.
func (g *Guard) checkPress(p pagestate.Press) *arbiter.Refusal {
	switch {
	case p.Person:
		return nil
	case p.Resent || p.Unprompted:
		return refusalOf(g.meter.standing())
	}
	return refusalOf(g.meter.try(pressKey(p.Reading)))
}

func (g *Guard) pressDecided(p pagestate.Press, d pagestate.PressDecision) {
	if !p.Person && !p.Unprompted && !d.Unasked {
		g.meter.settle(pressKey(p.Reading), !d.Joined && stands(d.Decision))
	}
}

// WriteOfPress notes what became of the write of a press that was not asked about itself.
func (g *Guard) WriteOfPress(press dom.Reading, d policy.Decision) {
	g.meter.settle(pressKey(press), stands(d))
}

// Disclosing counts an address that the agent opens, or typing that the exfiltration guard holds.
// Unless it refuses that, done must hear what that guard says.
func (g *Guard) Disclosing(s pagewatch.Disclosure) (_ *arbiter.Refusal, done func(policy.Decision)) {
	action := pagewatch.Action{Method: s.Method, Page: s.Page, Address: s.Address}
	k, d := keyOf("field", s.Field.ID), allowed
	if s.Address != "" {
		k, d = addressKey(s.Address), g.Spend(action)
	} else if !s.Resent {
		d = g.recorded(action, g.meter.try(k))
	}
	return refusalOf(d), func(d policy.Decision) {
		if d.Verdict != policy.Allow || s.Address == "" { // An address that may be opened has yet to meet the network gate.
			g.meter.settle(k, stands(d))
		}
	}
}

func refusalOf(d policy.Decision) *arbiter.Refusal {
	if d.Verdict == policy.Allow {
		return nil
	}
	return &arbiter.Refusal{Reason: d.Reason, Message: d.Message, Fix: d.Fix}
}

// stands is true for a refusal of the action itself, as opposed to one that invites another try.
func stands(d policy.Decision) bool {
	switch d.Reason {
	case policy.ReasonPageChanged, policy.ReasonLimit, policy.ReasonNotRecorded, policy.ReasonUpstream:
		return false
	}
	return d.Verdict != policy.Allow && !arbiter.StillOpen(d)
}

func addressKey(address string) key { return keyOf("open", pagestate.RequestKey(address)) }

// pressKey leaves out the document and hidden fields, so that loading the page again makes no first try.
func pressKey(r dom.Reading) key {
	parts := []string{"press", r.URL, r.Control.Role, r.Control.Name, r.Control.Href, r.Control.Context}
	for _, f := range r.Fields {
		if f.Type != "hidden" {
			parts = append(append(parts, f.Name, f.Value), f.Values...)
		}
	}
	return keyOf(parts...)
}
