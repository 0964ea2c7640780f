package approval

import "context"

// RequireReview makes Answer refuse to approve each later question until Reviewed has named it.
func (b *Queue) RequireReview() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reviewed = true
}

// Reviewed lets a question be approved, if it is still open.
func (b *Queue) Reviewed(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.find(id); m != nil {
		m.question.Reviewing = false
		b.announce()
	}
}

// AwaitReview returns an open question as soon as it can be approved, and ErrNoQuestion if it closes first.
func (b *Queue) AwaitReview(ctx context.Context, id string) (Question, error) {
	for {
		q, open, changed := b.Question(id)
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

// Question returns one question if it is open, and a channel that closes at the board's next change.
func (b *Queue) Question(id string) (q Question, open bool, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.find(id); m != nil {
		return m.question, true, b.changed
	}
	return Question{}, false, b.changed
}

// Follow returns a function that waits for an open question to end and says how it did, or nil if it is not open.
func (b *Queue) Follow(id string) func() Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.find(id)
	if m == nil {
		return nil
	}
	return func() Result {
		<-m.settled
		result := Result{Outcome: m.outcome, ID: id, Unsent: m.unsent}
		if m.answer != nil {
			result.Answer = *m.answer
		}
		return result
	}
}
