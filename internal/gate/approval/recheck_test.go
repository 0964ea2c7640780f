package approval

import (
	"testing"
	"time"
)

type noRecorder struct{}

func (noRecorder) Holding(bool)                           {}
func (noRecorder) Opened(Question) error                  { return nil }
func (noRecorder) Closed(Question, Outcome, Answer) error { return nil }

func TestRetryDuringTheRecheckKeepsTheApproval(t *testing.T) {
	queue := NewQueue("run", time.Minute, noRecorder{})
	defer queue.Close()
	var during Result
	var press func() Result
	press = func() Result {
		return queue.Await(t.Context(), Commit{
			Fingerprint: "press", HoldEnds: time.After(0), Describe: func(string) Question { return Question{} },
			Unchanged: func() bool {
				during = press()
				return true
			},
		})
	}
	id := press().ID
	for open, changed := queue.Questions(); len(open) == 0; open, changed = queue.Questions() {
		<-changed
	}
	if outcome, err := queue.Answer(id, Answer{Approve: true}); outcome != Approved || during.Outcome != StillOpen || during.ID != id {
		t.Fatalf("the answer gave %v (%v), and the retry %+v", outcome, err, during)
	}
	if next := press(); next.Outcome != Approved || next.ID != id {
		t.Errorf("the next retry got %+v", next)
	}
}
