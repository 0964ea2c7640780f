package supervisor

import (
	"sallyport/audit"
	"sallyport/internal/gate/approval"
)

// WaitInClient keeps the CDP gate from holding a press while its question is open, for a client that does that waiting itself.
// It must come before the run's first browser.
func (r *Run) WaitInClient() { r.guards.Policy.Commits.Hold = 0 }

// Findings lists the injections that were found on a page.
func (r *Run) Findings(url string) []approval.Finding { return r.guards.Findings.On(url) }

// NoteTool records what one of our own tools did.
func (r *Run) NoteTool(e audit.Event) error { return r.guards.Journal.Record(e) }
