package control

import "sallyport/internal/gate/approval"

// StandingAnswers are those that hold for the rest of one run.
type StandingAnswers interface {
	Standing() []approval.Standing
	TakeBack(id, by string) error
}

// Standing lists a live run's standing answers, oldest first.
func (g *Registry) Standing(run string) (all []approval.Standing, err error) {
	_, err = g.with(run, func(e *entry) error {
		all = e.Answers.Standing()
		return nil
	})
	return all, err
}

// StandingRevision changes when a run's standing answers do. It is 0 before the first, and once the run has ended.
func (g *Registry) StandingRevision(run string) int {
	g.mu.Lock()
	e := g.runs[run]
	g.mu.Unlock()
	if e == nil {
		return 0
	}
	return e.Queue.Reconsidered()
}

// TakeBack ends a standing answer. That lets nothing out, so nobody is barred from it.
func (g *Registry) TakeBack(run, id string, p Person) error {
	_, err := g.with(run, func(e *entry) error { return e.Answers.TakeBack(id, p.String()) })
	return err
}
