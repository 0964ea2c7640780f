// Package budget counts a run's actions and retries, and says when one of their limits is reached.
//
// A script that sets a value, clicks a harmless control or changes location is no action; only the run's duration bounds those.
// A script that passes for the page's own is still refused, but its repeats are not counted as retries.
package budget

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"sallyport/policy"
)

const maxRefused = 100_000 // different refused actions that one run remembers

var allowed = policy.Decision{Verdict: policy.Allow}

// key names an action without keeping what was typed or sent.
type key [sha256.Size]byte

func keyOf(parts ...string) key { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

// meter is the counts of one run. Once it has refused, it refuses everything.
type meter struct {
	policy   *policy.Policy
	stateDir string
	reached  chan struct{}

	mu               sync.Mutex
	actions, retries int
	refused          map[key]bool
	stop             *policy.Decision
}

func newMeter(p *policy.Policy, stateDir string) *meter {
	return &meter{policy: p, stateDir: stateDir, reached: make(chan struct{}), refused: map[key]bool{}}
}

// standing is the refusal of the limit that was reached, if any.
func (m *meter) standing() policy.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stop != nil {
		return *m.stop
	}
	return allowed
}

func (m *meter) act() policy.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	limit := m.policy.Limits.Actions
	if m.actions++; m.actions <= limit && m.stop == nil {
		return allowed
	}
	return m.reach(fmt.Sprintf("The run is stopped: its presses, navigations and filled fields have reached their limit of %d. Raise limits.actions to allow more.", limit),
		fmt.Sprintf("limits: {actions: %d}", 2*limit))
}

// try counts an action as a retry if it was refused before.
func (m *meter) try(k key) policy.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.stop != nil:
		return *m.stop
	case !m.refused[k]:
		return allowed
	}
	limit := m.policy.Limits.Retries
	raise := fmt.Sprintf("limits: {retries: %d}", max(2*limit, 1))
	if m.retries++; m.retries > limit {
		return m.reach(fmt.Sprintf("The run is stopped: its repeats of refused actions have reached their limit of %d. Raise limits.retries to allow more.", limit), raise)
	}
	switch room, err := chargeHour(m.stateDir, m.policy.Name, limit, time.Now()); {
	case err != nil:
		return m.reach(fmt.Sprintf("The run is stopped: a repeat could not be counted against limits.retries for the hour (%v).", err),
			"Free space in the state folder, or delete "+ledgerFile+" there to count anew.")
	case !room:
		return m.reach(fmt.Sprintf("The run is stopped: runs of policy %q have repeated refused actions %d times within an hour, which is six times limits.retries. Wait, or raise limits.retries.",
			m.policy.Name, hourlyFactor*limit), raise)
	}
	return allowed
}

// settle notes whether doing the action again would be a retry.
func (m *meter) settle(k key, refused bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !refused {
		delete(m.refused, k)
		return
	}
	if len(m.refused) >= maxRefused {
		clear(m.refused)
	}
	m.refused[k] = true
}

// reach keeps the first limit that was reached. The caller holds m.mu.
func (m *meter) reach(message, fix string) policy.Decision {
	if m.stop == nil {
		m.stop = &policy.Decision{Verdict: policy.Refuse, Reason: policy.ReasonLimit, Message: message, Fix: fix}
		close(m.reached)
	}
	return *m.stop
}
