package arbiter

import (
	"time"

	"sallyport/internal/gate/approval"
)

// Intercept puts a test's recorder in front of the arbiter's own, and returns that.
func (a *Arbiter) Intercept(r approval.Recorder) approval.Recorder {
	a.Queue = approval.NewQueue("run", a.config.Policy.Commits.Timeout, r)
	a.Queue.Standings, a.Answers.queue = settler{a.Answers}, a.Queue
	return questionEvents{a}
}

func (a *Arbiter) ExpireFirstPermit() { a.permits.all[0].issued = time.Now().Add(-PermitLasts) }

// AddWritesOf makes one open question hold the writes of another as well.
func (s *StandingAnswers) AddWritesOf(to, from string) {
	s.asked[to].writes = append(s.asked[to].writes, s.asked[from].writes...)
}

const OverrulesRefusal = overrulesRefusal
