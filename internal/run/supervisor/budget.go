package supervisor

import "sallyport/audit"

// overBudget stops the browsers if limits.actions or limits.retries was reached, and gives the record's last line.
// The refusal of the action itself has told the person which limit it was.
func (r *Run) overBudget() (last audit.Event, reached bool) {
	d, reached := r.guards.Budget.Limit()
	if reached {
		r.cancel()
		last = audit.Event{Reason: string(d.Reason), Message: d.Message}
	}
	return last, reached
}
