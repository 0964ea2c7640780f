// Package pool starts and counts the runs of a service. Each policy has a pool, and all pools share one limit.
package pool

import (
	"sync/atomic"

	"sallyport/audit"
	"sallyport/cdpgate/browserinfo"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

// Pool holds the runs of one policy, and is its endpoint.Source. It outlasts reloads, so that its addresses do.
type Pool struct {
	set     *Set
	current atomic.Pointer[supervisor.Setup]

	// set.mu guards the rest.
	protocol browserinfo.Version
	loaded   *policy.Policy // by the last good reload
	retired  bool           // a reload removed the policy
	unused   []string       // addresses that nobody has connected to
	live     map[string]*lease
	members  map[*supervisor.Run]bool
}

// Current is what a new run gets.
func (p *Pool) Current() *supervisor.Setup { return p.current.Load() }

// Retired reports whether a reload has removed the policy.
func (p *Pool) Retired() bool {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	return p.retired
}

// Start takes a slot, and starts a run under own. That is base, which came from Current, or a client's narrowing of it.
// Without a slot the error is endpoint.ErrUnknown, ErrDraining or ErrFull. End or Release must follow.
func (p *Pool) Start(base, own *supervisor.Setup, caller endpoint.Caller, detail map[string]any) (*supervisor.Run, error) {
	p.set.mu.Lock()
	err := p.takeSlot()
	p.set.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return p.begin(base, own, caller, detail)
}

// End ends a run with this last line, and frees its slot.
func (p *Pool) End(r *supervisor.Run, last audit.Event) {
	defer p.Release(r)
	if last.Reason == "" && p.set.ctx.Err() != nil {
		last = Interrupted(last)
	}
	if err := r.End(last); err != nil {
		p.set.notices.Warn("%v", err)
	}
}

// Interrupted makes last the last line of a run that the service's end cut short.
func Interrupted(last audit.Event) audit.Event {
	last.Reason, last.Message = string(policy.ReasonDraining), "The service stopped before the run had ended."
	return last
}

// Release frees the slot of a run that has ended.
func (p *Pool) Release(r *supervisor.Run) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	delete(p.members, r)
	p.set.active--
	p.set.runs.Done()
}

// takeSlot needs set.mu. begin must follow.
func (p *Pool) takeSlot() error {
	switch counters := p.Current().Counters; {
	case p.retired:
		return endpoint.ErrUnknown
	case p.set.draining:
		counters.Blocked("sandbox", policy.ReasonDraining)
		return endpoint.ErrDraining
	case p.set.active >= p.set.maxRuns:
		counters.Blocked("sandbox", policy.ReasonLimit)
		return endpoint.ErrFull
	}
	p.set.active++
	p.set.runs.Add(1)
	return nil
}

// begin starts the run that has taken a slot.
func (p *Pool) begin(base, own *supervisor.Setup, caller endpoint.Caller, detail map[string]any) (*supervisor.Run, error) {
	detail["started_by"] = caller.Name
	r, err := own.StartRun(detail)
	if err != nil {
		p.Release(nil)
		return nil, err
	}
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	p.members[r] = true
	if p.retired || p.Current() != base { // A reload came meanwhile.
		p.applyReload(r)
	}
	return r, nil
}

// applyReload holds a live run to the latest reload. It needs set.mu.
func (p *Pool) applyReload(r *supervisor.Run) {
	if p.retired {
		go r.Halt(audit.Event{Reason: string(policy.ReasonStopped), Message: "A reload removed the run's policy."})
		return
	}
	r.Narrow(p.Current().Policy)
}
