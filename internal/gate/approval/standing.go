package approval

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrNoStanding is the error of taking back an answer that does not stand.
var ErrNoStanding = errors.New("no such answer stands")

// Standing is an answer that holds for one operation, or one host, for the rest of a run.
type Standing struct {
	ID       string    `json:"id"`
	Question string    `json:"question"`
	Approve  bool      `json:"approve"`
	By       string    `json:"by"`
	Note     string    `json:"note,omitempty"`
	Given    time.Time `json:"given"`

	Name    string   `json:"name"`
	Free    []string `json:"free"`
	Rule    string   `json:"rule,omitempty"`     // policy text that would answer in its place, if there is any
	AskedBy string   `json:"asked_by,omitempty"` // the rule that asked, which outranks any that allows
}

// Standings keeps a run's standing answers. The board calls Settles with its lock held.
type Standings interface {
	// Settles returns the answer that covers the whole of a question. Failing that, it may change the question's
	// Operations and Warnings, on copies of the slices, to say what an answer would do to those that stand.
	Settles(*Question) (Answer, bool)
	// Unasked says that a question was settled before anyone could see it, so that no Witness will hear of it.
	Unasked(Question)
}

// Reconsider follows each change of the standing answers. It closes the open questions that they cover, and revises the others.
func (b *Queue) Reconsider() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for m := range b.matters {
		if m.open {
			b.reconsider(m)
		}
	}
	b.reconsidered++
	b.announce()
}

// Reconsidered counts the changes of the standing answers.
func (b *Queue) Reconsidered() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reconsidered
}

// Forget drops what is remembered of a question's answer, so that an equal commit asks again.
func (b *Queue) Forget(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.remembered, func(_ string, r remembered) bool { return r.ID == id })
}

// reconsider is for an open question. The caller holds b.mu.
func (b *Queue) reconsider(m *matter) {
	before := m.question
	sameOverlaps := func(x, y Operation) bool { return x.Ends == y.Ends && x.Leaves == y.Leaves }
	if answer, settled := b.settles(&m.question); settled {
		m.take(answer)
	} else if !slices.EqualFunc(before.Operations, m.question.Operations, sameOverlaps) || len(before.Warnings) != len(m.question.Warnings) {
		m.question.revise()
	}
}

func (b *Queue) settles(q *Question) (Answer, bool) {
	if b.Standings == nil {
		return Answer{}, false
	}
	return b.Standings.Settles(q)
}
