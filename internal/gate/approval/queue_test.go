package approval

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

const timeout = 5 * time.Minute

type ledger struct {
	mu       sync.Mutex
	holding  bool
	opened   int
	outcomes map[string]Outcome
	broken   bool
}

func (l *ledger) Holding(held bool) { l.mu.Lock(); l.holding = held; l.mu.Unlock() }

func (l *ledger) Opened(Question) error { l.mu.Lock(); l.opened++; l.mu.Unlock(); return nil }

func (l *ledger) Closed(q Question, o Outcome, _ Answer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken {
		return errors.New("disk full")
	}
	l.outcomes[q.ID] = o
	return nil
}

type rig struct {
	*Queue
	*ledger
}

func newRig() rig {
	l := &ledger{outcomes: map[string]Outcome{}}
	return rig{NewQueue("run", timeout, l), l}
}

// press starts a wait, and returns once it is blocked or over.
func (r rig) press(ctx context.Context, c Commit) chan Result {
	c.Describe = func(string) Question { return Question{Kind: KindPress, Summary: c.Fingerprint} }
	result := make(chan Result, 1)
	go func() { result <- r.Await(ctx, c) }()
	synctest.Wait()
	return result
}

func (r rig) answerAll(a Answer) {
	open, _ := r.Questions()
	for _, q := range open {
		_, _ = r.Answer(q.ID, a)
	}
}

func inBubble(t *testing.T, test func(t *testing.T, r rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		defer r.Close()
		test(t, r)
	})
}

func want(t *testing.T, result chan Result, outcome Outcome) {
	t.Helper()
	if got := <-result; got.Outcome != outcome {
		t.Errorf("the wait ended %s, want %s", got.Outcome, outcome)
	}
}

func TestTwinsJoinOneQuestionAndOneGoesThrough(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		first, second := r.press(t.Context(), Commit{Fingerprint: "a"}), r.press(t.Context(), Commit{Fingerprint: "a"})
		if r.opened != 1 || !r.holding {
			t.Errorf("%d questions, holding %v", r.opened, r.holding)
		}
		r.answerAll(Answer{Approve: true})
		want(t, first, Joined)
		want(t, second, Approved)
		if r.holding {
			t.Error("the clock is still stopped")
		}
		want(t, r.press(t.Context(), Commit{Fingerprint: "a"}), Unanswered)
	})
}

func TestAPagesOwnWriteIsAskedAboutUnlessItIsTakenBackAtOnce(t *testing.T) {
	for lasts, questions := range map[time.Duration]int{time.Millisecond: 0, time.Minute: 1} {
		inBubble(t, func(t *testing.T, r rig) {
			page, leave := context.WithTimeout(t.Context(), lasts)
			defer leave()
			<-r.press(t.Context(), Commit{Fingerprint: "a", Group: "g", Background: true, Left: page.Done(), Gather: func() { time.Sleep(time.Second) }})
			time.Sleep(2 * time.Second)
			if open, _ := r.Questions(); len(open) != questions {
				t.Errorf("a write that lasted %s left %d questions", lasts, len(open))
			}
		})
	}
}

func TestAnImpatientClientsApprovalIsSpentOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		impatient := func(fingerprint string) chan Result {
			return r.press(t.Context(), Commit{Fingerprint: fingerprint, HoldEnds: time.After(time.Second)})
		}
		want(t, impatient("a"), StillOpen)
		time.Sleep(time.Minute)
		r.answerAll(Answer{Approve: true})
		want(t, impatient("b"), StillOpen)
		want(t, impatient("a"), Approved)
		want(t, impatient("a"), StillOpen)
		r.answerAll(Answer{Approve: true})
		time.Sleep(timeout)
		want(t, impatient("a"), StillOpen)
	})
}

func TestADeclineStandsWhileItIsRepeated(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		first := r.press(t.Context(), Commit{Fingerprint: "a"})
		r.answerAll(Answer{})
		want(t, first, Declined)
		for range 3 {
			time.Sleep(declineStands - time.Second)
			want(t, r.press(t.Context(), Commit{Fingerprint: "a"}), Declined)
		}
		time.Sleep(declineStands)
		if r.press(t.Context(), Commit{Fingerprint: "a"}); r.opened != 2 {
			t.Errorf("%d questions were opened", r.opened)
		}
	})
}

func TestAnApprovalNeedsAnUnchangedPageAndARecord(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		changed := r.press(t.Context(), Commit{Fingerprint: "a", Unchanged: func() bool { return false }})
		r.answerAll(Answer{Approve: true})
		want(t, changed, Voided)

		r.broken = true
		unrecorded := r.press(t.Context(), Commit{Fingerprint: "a"})
		r.answerAll(Answer{Approve: true})
		want(t, unrecorded, Unwritten)
	})
}

func TestEachCommitThatGoesThroughHasAnApprovalOfItsOwn(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 8), 1, 40).Draw(rt, "steps")
		var problem string
		inBubble(t, func(t *testing.T, r rig) {
			var results []chan Result
			var leave []context.CancelFunc
			for i, step := range steps {
				switch c := (Commit{Fingerprint: []string{"a", "b"}[i%2]}); step {
				case 0, 1, 2:
					if step == 2 {
						c.HoldEnds = time.After(time.Second)
					}
					ctx, cancel := context.WithCancel(t.Context())
					results, leave = append(results, r.press(ctx, c)), append(leave, cancel)
				case 3, 4:
					r.answerAll(Answer{Approve: step == 3})
				case 5:
					if len(leave) > 0 {
						leave[i%len(leave)]()
					}
				default:
					time.Sleep([]time.Duration{rejoinGrace, time.Second, timeout}[step-6])
				}
			}
			r.Close()
			spent := map[string]bool{}
			for _, result := range results {
				if got := <-result; got.Outcome == Approved {
					if spent[got.ID] || r.outcomes[got.ID] != Approved {
						problem = "a commit went through on " + got.ID + ", which was spent or not approved"
					}
					spent[got.ID] = true
				}
			}
			if r.holding || r.opened != len(r.outcomes) {
				problem = "a question was left open"
			}
		})
		if problem != "" {
			rt.Fatal(problem)
		}
	})
}
