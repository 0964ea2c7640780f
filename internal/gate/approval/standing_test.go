package approval

import (
	"testing"
	"time"
)

// approvingAll is a standing approval of everything.
type approvingAll struct{ unasked int }

func (a *approvingAll) Unasked(Question) { a.unasked++ }

func (*approvingAll) Settles(*Question) (Answer, bool) {
	return Answer{Approve: true, Standing: "first"}, true
}

func TestACommitThatIsCoveredBeforeItsQuestionOpensAsksNobody(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		all := &approvingAll{}
		r.Standings = all
		if got := <-r.press(t.Context(), Commit{Fingerprint: "pay"}); got.Outcome != Approved || got.ID != "first" || r.opened != 0 || all.unasked != 1 {
			t.Errorf("got %+v, after %d questions", got, r.opened)
		}
	})
}

func TestSettlingVoidsAChangedPageAndKeepsNoApproval(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		changed := r.press(t.Context(), Commit{Fingerprint: "changed", Unchanged: func() bool { return false }})
		<-r.press(t.Context(), Commit{Fingerprint: "left", HoldEnds: time.After(time.Second)})
		open, _ := r.Questions()
		ending := r.Follow(open[0].ID)
		other := r.Follow(open[1].ID)
		r.Standings = &approvingAll{}
		r.Reconsider()
		if _, _ = ending(), other(); (<-changed).Outcome != Voided {
			t.Error("the changed page was approved")
		}
		r.Standings = nil
		if got := r.press(t.Context(), Commit{Fingerprint: "left"}); len(got) > 0 {
			t.Errorf("once nothing stood, a retry got %+v", <-got)
		}
	})
}

func TestNoQuestionOutlastsADrain(t *testing.T) {
	inBubble(t, func(t *testing.T, r rig) {
		r.press(t.Context(), Commit{Fingerprint: "nearly over"})
		time.Sleep(timeout - time.Second)
		r.press(t.Context(), Commit{Fingerprint: "before"})
		time.Sleep(time.Millisecond)
		deadline := time.Now().Add(time.Minute)
		r.EndBy(deadline)
		r.press(t.Context(), Commit{Fingerprint: "during"})
		open, _ := r.Questions()
		for i, q := range open {
			if cut := i > 0; q.Draining != cut || q.Expires.Equal(deadline) != cut || len(open) != 3 {
				t.Errorf("%s expires at %s, and the drain ends at %s", q.Summary, q.Expires, deadline)
			}
		}
	})
}
