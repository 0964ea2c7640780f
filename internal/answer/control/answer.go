package control

import (
	"context"
	"errors"

	"sallyport/internal/gate/approval"
)

// Questions returns the open questions of every run.
func (g *Registry) Questions() []approval.Question {
	all := []approval.Question{}
	for _, e := range g.live() {
		open, _ := e.Queue.Questions()
		all = append(all, open...)
	}
	return all
}

// Picture returns the PNG of an open question.
func (g *Registry) Picture(id string) ([]byte, error) {
	for _, e := range g.live() {
		if q, open, _ := e.Queue.Question(id); open && q.PNG == nil {
			return nil, errors.New("the question has no picture")
		} else if open {
			return q.PNG, nil
		}
	}
	return nil, approval.ErrNoQuestion
}

// Answer decides a question of any run. It drops an approval if ctx ends while that waits for the reviewer.
func (g *Registry) Answer(ctx context.Context, id string, a approval.Answer) (Receipt, error) {
	for _, e := range g.live() {
		if ending := e.Queue.Follow(id); ending != nil {
			receipt, err := g.decide(ctx, e, id, a)
			if errors.Is(err, approval.ErrNoQuestion) {
				other := ending()
				return Receipt{Outcome: other.Outcome, Unsent: other.Unsent, By: other.Answer.By}, nil
			}
			receipt.Unsent = err == nil && ending().Unsent
			return receipt, err
		}
	}
	return Receipt{}, approval.ErrNoQuestion
}

func (g *Registry) decide(ctx context.Context, e *entry, id string, a approval.Answer) (Receipt, error) {
	var q approval.Question
	if a.Approve {
		var err error
		if q, err = e.Queue.AwaitReview(ctx, id); err != nil {
			return Receipt{}, err
		}
		e.approving.RLock()
		defer e.approving.RUnlock()
		if state := g.state(e); state == Paused {
			return Receipt{}, ErrPaused
		} else if state != Running && state != TakenOver {
			return Receipt{}, approval.ErrNoQuestion // It is being withdrawn.
		}
	}
	outcome, err := e.Queue.Answer(id, a)
	return Receipt{Taken: true, Outcome: outcome, By: a.By, Notes: q.Notes}, err
}
