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

// Standings keeps a run's standing answers. The queue calls Settles with its lock held.
type Standings interface {
	// Settles returns the answer that covers the whole of a question. Failing that, it may change the question's
	// Operations and Warnings, on copies of the slices, to say what an answer would do to those that stand.
	Settles(*Question) (Answer, bool)
	// Unasked says that a question was settled before anyone could see it, so that no Recorder will hear of it.
	Unasked(Question)
}

// Reconsider follows each change of the standing answers. It closes the open questions that they cover, and revises the others.
func (queue *Queue) Reconsider() {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	for p := range queue.pending {
		if p.open {
			queue.reconsider(p)
		}
	}
	queue.reconsidered++
	queue.announce()
}

// Reconsidered counts the changes of the standing answers.
func (queue *Queue) Reconsidered() int {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	return queue.reconsidered
}

// Forget drops what is remembered of a question's answer, so that an equal commit asks again.
func (queue *Queue) Forget(id string) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	maps.DeleteFunc(queue.remembered, func(_ string, r remembered) bool { return r.ID == id })
}

// reconsider is for an open question. The caller holds queue.mu.
func (queue *Queue) reconsider(p *pendingQuestion) {
	before := p.question
	sameOverlaps := func(x, y Operation) bool { return x.Ends == y.Ends && x.Leaves == y.Leaves }
	if answer, settled := queue.settles(&p.question); settled {
		p.take(answer)
	} else if !slices.EqualFunc(before.Operations, p.question.Operations, sameOverlaps) || len(before.Warnings) != len(p.question.Warnings) {
		p.question.revise()
	}
}

func (queue *Queue) settles(q *Question) (Answer, bool) {
	if queue.Standings == nil {
		return Answer{}, false
	}
	return queue.Standings.Settles(q)
}
