package guard

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/budget"
	"sallyport/internal/guard/exfiltration"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/record/journal"
	"sallyport/policy"
)

// Attempts is the arbiter and the journal, as the CDP gate uses them for all but presses.
type Attempts struct {
	*journal.Journal
	arbiter *arbiter.Arbiter
}

// Admit judges an attempt by the policy's allow lists.
func (a Attempts) Admit(attempt cdpgate.Attempt) policy.Decision { return a.arbiter.Admit(attempt) }

// Presses is the arbiter, as the CDP gate uses it for presses.
type Presses struct {
	*arbiter.Arbiter
	senders *pagestate.Senders
}

// Senders is where both gates speak of a request.
func (p Presses) Senders() *pagestate.Senders { return p.senders }

// Exfiltration is the exfiltration guard as the CDP gate asks it, after the budget.
type Exfiltration struct {
	*exfiltration.Guard
	budget *budget.Guard
}

// Disclose decides an address that the agent opens, or a field that it types into.
func (e Exfiltration) Disclose(ctx context.Context, s pagewatch.Disclosure) policy.Decision {
	refusal, done := e.budget.Disclosing(s)
	if refusal != nil {
		return refusal.Decision()
	}
	d := policy.Decision{Verdict: policy.Allow}
	if refusal := e.Guard.Disclose(ctx, s); refusal != nil {
		d = refusal.Decision()
	}
	done(d)
	return d
}
