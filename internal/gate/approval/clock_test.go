package approval

import (
	"errors"
	"testing"
	"time"
)

// asks opens a question by the real clock, since a bubble's has no monotonic reading.
func (r rig) asks(t *testing.T, c Commit) (*pendingQuestion, chan Result) {
	t.Cleanup(r.Close)
	c.Describe = func(string) Question { return Question{Kind: KindPress} }
	result := make(chan Result, 1)
	go func() { result <- r.Await(t.Context(), c) }()
	for {
		open, changed := r.Questions()
		if len(open) > 0 {
			r.Queue.mu.Lock()
			defer r.Queue.mu.Unlock()
			return r.find(open[0].ID), result
		}
		<-changed
	}
}

func monotonic(at time.Time) bool { return at != at.Round(0) } //nolint:staticcheck // Equal ignores the very difference.

func TestAStepOfTheWallClockMovesNoDeadline(t *testing.T) {
	for _, step := range []time.Duration{-48 * time.Hour, 48 * time.Hour} {
		r := newRig()
		impatient := make(chan time.Time)
		p, result := r.asks(t, Commit{Fingerprint: "a", HoldEnds: impatient})
		close(impatient)
		want(t, result, StillOpen)

		// A step leaves every stored wall reading that far behind.
		r.Queue.mu.Lock()
		p.question.Opened, p.question.Expires = p.question.Opened.Add(-step), p.question.Expires.Add(-step)
		q := p.question
		r.Queue.mu.Unlock()
		if !monotonic(q.asked) || q.Expired() || q.Age().Abs() > timeout {
			t.Errorf("after a step of %s the question is %s old", step, q.Age())
		}
		if outcome, err := r.Answer(q.ID, Answer{Approve: true}); outcome != Approved {
			t.Fatalf("after a step of %s an approval is %q: %v", step, outcome, err)
		}
		if !monotonic(r.remembered["a"].until) {
			t.Error("a kept approval ends by the wall clock")
		}
	}
}

func TestAnAnswerThatIsAheadOfALateTimerIsRefused(t *testing.T) {
	r := newRig()
	p, _ := r.asks(t, Commit{Fingerprint: "a"})
	r.Queue.mu.Lock()
	p.question.asked = p.question.asked.Add(-timeout)
	r.Queue.mu.Unlock()
	if outcome, err := r.Answer(p.id, Answer{Approve: true}); !errors.Is(err, ErrNoQuestion) {
		t.Errorf("an expired question was %s", outcome)
	}
}
