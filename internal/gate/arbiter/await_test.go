package arbiter

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

// The bubble fails if a goroutine is left in it.
func TestAnAnsweredQuestionLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := New(Config{Policy: &policy.Policy{}})
		a.Queue = approval.NewQueue("run", time.Hour, unrecorded{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if got := a.await(ctx, approval.Commit{Describe: func(string) approval.Question { return approval.Question{} }}); got.Outcome != approval.Withdrawn {
			t.Errorf("the wait ended %s", got.Outcome)
		}
		a.Queue.Close()
	})
}

type unrecorded struct{}

func (unrecorded) Holding(bool) {}

func (unrecorded) Opened(approval.Question) error { return nil }

func (unrecorded) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }
