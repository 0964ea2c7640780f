package supervisor

import (
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/policy"
)

// halt ends the run at once. last gives the reason and message of the record's last line; the first call wins.
func (r *run) halt(last audit.Event) {
	r.halting.Do(func() {
		r.haltedBy = last
		close(r.halted)
		r.cancel()
		r.arbiter.Queue.Close()
	})
}

// await returns when gone closes, the run is halted or a limit is reached, with the record's last line.
// That has a reason unless it was gone that ended the run.
func (r *run) await(gone <-chan struct{}) (last audit.Event) {
	select {
	case <-gone:
		r.closeBrowsers() // One that has just died may yet halt the run, and say why.
	case <-r.halted:
	case <-r.budget.Reached():
	case <-time.After(time.Until(r.began.Add(r.policy.Limits.Duration))):
		r.overtime()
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

// holds are the reasons for which the agent's clock stands still.
type holds struct {
	mu        sync.Mutex
	reasons   map[string]bool
	listeners []func(bool)
}

// hold stops the agent's clock while any reason is on.
func (r *run) hold(why string, on bool) {
	h := &r.holds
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

// onHold tells listener, which must not wait, of each change and of a hold that is already on.
func (r *run) onHold(listener func(bool)) {
	h := &r.holds
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners = append(h.listeners, listener)
	if len(h.reasons) > 0 {
		listener(true)
	}
}
