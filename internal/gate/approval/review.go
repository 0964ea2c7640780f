package approval

import "context"

// RequireReview makes Answer refuse to approve each later question until Reviewed has named it.
func (queue *Queue) RequireReview() {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	queue.reviewed = true
}

// Reviewed lets a question be approved, if it is still open.
func (queue *Queue) Reviewed(id string) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if p := queue.find(id); p != nil {
		p.question.Reviewing = false
		queue.announce()
	}
}

// AwaitReview returns an open question as soon as it can be approved, and ErrNoQuestion if it closes first.
func (queue *Queue) AwaitReview(ctx context.Context, id string) (Question, error) {
	for {
		q, open, changed := queue.Question(id)
		if !open {
			return q, ErrNoQuestion
		}
		if !q.Reviewing {
			return q, ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return q, ctx.Err()
		}
	}
}

// Question returns one question if it is open, and a channel that closes at the queue's next change.
func (queue *Queue) Question(id string) (q Question, open bool, changed <-chan struct{}) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if p := queue.find(id); p != nil {
		return p.question, true, queue.changed
	}
	return Question{}, false, queue.changed
}

// Follow returns a function that waits for an open question to end and says how it did, or nil if it is not open.
func (queue *Queue) Follow(id string) func() Result {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	p := queue.find(id)
	if p == nil {
		return nil
	}
	return func() Result {
		<-p.settled
		result := Result{Outcome: p.outcome, ID: id, Unsent: p.unsent}
		if p.answer != nil {
			result.Answer = *p.answer
		}
		return result
	}
}
