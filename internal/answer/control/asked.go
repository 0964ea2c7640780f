package control

import (
	"sync"

	"sallyport/internal/gate/approval"
)

const maxAsked = 10_000

// askedIn remembers the runs of the latest questions, since a link names only the question.
type askedIn struct {
	mu          sync.Mutex
	runs, older map[string]string
}

func (a *askedIn) note(open []approval.Question) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, q := range open {
		if a.runs == nil || len(a.runs) >= maxAsked {
			a.runs, a.older = map[string]string{}, a.runs
		}
		a.runs[q.ID] = q.Run
	}
}

// RunOf returns the run of a question that this process has asked lately, whether or not it is still open.
func (g *Registry) RunOf(question string) (run string, known bool) {
	g.asked.mu.Lock()
	defer g.asked.mu.Unlock()
	if run, known = g.asked.runs[question]; !known {
		run, known = g.asked.older[question]
	}
	return run, known
}
