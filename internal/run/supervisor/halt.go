package supervisor

import (
	"fmt"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/policy"
)

// Halt ends the run at once. last gives the reason and message of the record's last line; the first call wins.
func (r *Run) Halt(last audit.Event) {
	r.halting.Do(func() {
		r.haltedBy = last
		close(r.halted)
		r.cancel()
		r.guards.Arbiter.Queue.Close()
	})
}

// Await returns when gone closes, the run is halted or a limit is reached, with the record's last line.
// That has a reason unless it was gone that ended the run.
func (r *Run) Await(gone <-chan struct{}) (last audit.Event) {
	select {
	case <-gone:
		r.closeBrowsers() // One that has just died may yet halt the run, and say why.
	case <-r.halted:
	case <-r.guards.Budget.Reached():
	case <-time.After(time.Until(r.began.Add(r.Policy.Limits.Duration))):
		r.stopAtDurationLimit()
		last.Reason = string(policy.ReasonLimit)
	}
	select {
	case <-r.halted: // It may be why gone closed.
		return r.haltedBy
	default:
	}
	if stop, reached := r.overBudget(); reached {
		return stop
	}
	return last
}

// clockHolds are the reasons for which the agent's clock stands still.
type clockHolds struct {
	mu        sync.Mutex
	reasons   map[string]bool
	listeners []func(bool)
}

// HoldClock stops the agent's clock while any reason is on.
func (r *Run) HoldClock(why string, on bool) {
	h := &r.clockHolds
	h.mu.Lock()
	defer h.mu.Unlock()
	before := len(h.reasons) > 0
	if on {
		h.reasons[why] = true
	} else {
		delete(h.reasons, why)
	}
	if now := len(h.reasons) > 0; now != before {
		for _, listener := range h.listeners {
			listener(now)
		}
	}
}

// OnClockHold tells listener, which must not wait, of each change and of a hold that is already on.
func (r *Run) OnClockHold(listener func(bool)) {
	h := &r.clockHolds
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners = append(h.listeners, listener)
	if len(h.reasons) > 0 {
		listener(true)
	}
}

// Over says why the run has ended, if it has.
func (r *Run) Over() (reason policy.Reason, message string, over bool) {
	select {
	case <-r.halted:
		return policy.Reason(r.haltedBy.Reason), r.haltedBy.Message, true
	default:
	}
	switch d, spent := r.guards.Budget.Limit(); {
	case spent:
		return d.Reason, d.Message, true
	case time.Since(r.began) >= r.Policy.Limits.Duration:
		return policy.ReasonLimit, fmt.Sprintf("The run has lasted %s, which is its limit.", r.Policy.Limits.Duration), true
	case r.ctx.Err() != nil:
		return policy.ReasonStopped, "Sallyport has closed the browser.", true
	}
	return "", "", false
}
