package approval

import (
	"testing"
	"time"
)

type deafWitness struct{}

func (deafWitness) Holding(bool)                           {}
func (deafWitness) Opened(Question) error                  { return nil }
func (deafWitness) Closed(Question, Outcome, Answer) error { return nil }

func TestRetryDuringTheRecheckKeepsTheApproval(t *testing.T) {
	b := NewQueue("run", time.Minute, deafWitness{})
	defer b.Close()
	var during Result
	var press func() Result
	press = func() Result {
		return b.Await(t.Context(), Commit{
			Fingerprint: "press", Impatient: time.After(0), Describe: func(string) Question { return Question{} },
			Unchanged: func() bool {
				during = press()
				return true
			},
		})
	}
	id := press().ID
	for open, changed := b.Questions(); len(open) == 0; open, changed = b.Questions() {
		<-changed
	}
	if outcome, err := b.Answer(id, Answer{Approve: true}); outcome != Approved || during.Outcome != StillOpen || during.ID != id {
		t.Fatalf("the answer gave %v (%v), and the retry %+v", outcome, err, during)
	}
	if next := press(); next.Outcome != Approved || next.ID != id {
		t.Errorf("the next retry got %+v", next)
	}
}
