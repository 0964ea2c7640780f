package supervisor

import (
	"sallyport/audit"
	"sallyport/internal/guard/injection"
)

// WaitInClient keeps the CDP gate from holding a press while its question is open, for a client that does that waiting itself.
// It must come before the run's first browser.
func (r *Run) WaitInClient() {
	unheld := *r.Policy
	unheld.Commits.Hold = 0
	r.arbiter.Policy = &unheld
}

// Findings lists the injections that were found on a page.
func (r *Run) Findings(url string) []injection.Finding { return r.arbiter.FindingsOn(url) }

// NoteTool records what one of our own tools did.
func (r *Run) NoteTool(e audit.Event) error { return r.arbiter.NoteTool(e) }
