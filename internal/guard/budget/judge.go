package budget

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Judge is a run's arbiter with the budgets in front of it. Both gates ask it in the arbiter's place.
type Judge struct {
	*arbiter.Arbiter
	meter   *meter
	scripts scripts
}

// New counts for one run. Runs that share stateDir share their policy's hour.
func New(a *arbiter.Arbiter, stateDir string) *Judge {
	j := &Judge{Arbiter: a, meter: newMeter(a.Policy, stateDir)}
	a.WriteOfPress = func(press dom.Reading, d policy.Decision) { j.meter.settle(pressKey(press), stands(d)) }
	return j
}

// Reached is closed when a limit is reached, and the run must stop.
func (j *Judge) Reached() <-chan struct{} { return j.meter.reached }

// Limit returns the refusal that closed Reached, if one did.
func (j *Judge) Limit() (d policy.Decision, reached bool) {
	d = j.meter.standing()
	return d, d.Verdict != policy.Allow
}

// Spend counts an action, and a retry too if it opens an address that was refused.
func (j *Judge) Spend(a pagestate.Action) policy.Decision {
	d := j.meter.act()
	if d.Verdict == policy.Allow && a.Address != "" {
		d = j.meter.try(addressKey(a.Address))
		j.scripts.opens(addressKey(a.Address))
	}
	return j.recorded(a, d)
}

func (j *Judge) recorded(a pagestate.Action, d policy.Decision) policy.Decision {
	if d.Verdict != policy.Allow {
		j.Refuse(cdpgate.Attempt{What: a.Method, URL: a.Address, Page: a.Page}, d)
	}
	return d
}

// CallRefused counts a CDP call that is refused again, with the same parameters.
func (j *Judge) CallRefused(method string, params []byte, d policy.Decision) policy.Decision {
	if !stands(d) {
		return d
	}
	k := keyOf("call", method, string(params))
	if limit := j.meter.try(k); limit.Verdict != policy.Allow {
		return limit
	}
	j.meter.settle(k, true)
	return d
}

// DecidePress counts a press that was refused before. The gate has already counted it as an action.
func (j *Judge) DecidePress(ctx context.Context, p pagestate.Press) pagestate.PressDecision {
	if p.Person {
		return j.Arbiter.DecidePress(ctx, p)
	}
	k, d := pressKey(p.Reading), j.meter.standing()
	if !p.Resent && !p.Unprompted {
		d = j.meter.try(k)
	}
	if j.recorded(pagestate.Action{Method: "press", Page: p.Page}, d).Verdict != policy.Allow {
		return pagestate.PressDecision{Decision: d}
	}
	decision := j.Arbiter.DecidePress(ctx, p)
	if !p.Unprompted && !decision.Unasked {
		j.meter.settle(k, !decision.Joined && stands(decision.Decision))
	}
	return decision
}

// Disclose sees every address that the agent opens, and the typing that the breaker holds.
func (j *Judge) Disclose(ctx context.Context, s pagestate.Disclosure) policy.Decision {
	action := pagestate.Action{Method: s.Method, Page: s.Page, Address: s.Address}
	k, d := keyOf("field", s.Field.ID), allowed
	if s.Address != "" {
		k, d = addressKey(s.Address), j.Spend(action)
	} else if !s.Resent {
		d = j.recorded(action, j.meter.try(k))
	}
	if d.Verdict != policy.Allow {
		return d
	}
	// An address that may be opened has yet to meet the network gate.
	if d = j.Arbiter.Disclose(ctx, s); d.Verdict != policy.Allow || s.Address == "" {
		j.meter.settle(k, stands(d))
	}
	return d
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
