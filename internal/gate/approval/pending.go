package approval

import (
	"maps"
	"slices"
	"time"
)

// A settled question still answers for its fingerprints, so that a client's resends ask nobody again.
// A refusal's time starts anew with each repeat.
const (
	declineStands = time.Minute //limit:decline
	silenceStands = 5 * time.Second
	maxRemembered = 4096
	// rejoinGrace lets a browser replace a request by its twin, as it does on a double click.
	rejoinGrace = 500 * time.Millisecond
)

// pendingQuestion is a question from its first commit until it is settled.
type pendingQuestion struct {
	id, group  string
	background bool
	gather     func()
	ahead      *pendingQuestion // the question of its group that it waits behind

	items      []*item
	complete   bool // it takes no more commits, so that what a person reads is all that they answer
	question   Question
	open       bool          // it can be answered
	waiterLeft chan struct{} // poked when a waiter leaves

	answered chan struct{}
	answer   *Answer
	settled  chan struct{}
	outcome  Outcome
	unsent   bool
	unasked  bool // a standing answer settled it before it was opened
}

// take accepts the answer to an open question. The caller holds queue.mu.
func (p *pendingQuestion) take(a Answer) {
	p.open, p.answer = false, &a
	close(p.answered)
}

type remembered struct {
	Result
	scope string
	until time.Time
	renew time.Duration // 0 for an approval, which is spent instead
}

// dropUnwanted is for a question that has not been shown. The caller holds queue.mu.
func (queue *Queue) dropUnwanted(p *pendingQuestion) {
	p.items = slices.DeleteFunc(p.items, func(it *item) bool {
		wanted := it.wanted()
		if !wanted {
			delete(queue.items, it.key())
		}
		return !wanted
	})
}

// describe makes the question of all that has gathered. It returns the first commit, or nil if none is left.
func (queue *Queue) describe(p *pendingQuestion) (Question, *item) {
	if p.gather != nil {
		p.gather()
	}
	queue.mu.Lock()
	if p.complete = true; p.group != "" {
		queue.dropUnwanted(p)
	}
	p.ahead = nil
	items, closed := slices.Clone(p.items), queue.closed
	queue.mu.Unlock()
	if len(items) == 0 || closed && p.background {
		return Question{}, nil
	}
	q := items[0].Describe(p.id)
	q.ID, q.Background = p.id, p.background
	for _, it := range items[1:] {
		it.Extend(&q)
	}
	q.Run, q.asked = queue.run, time.Now()
	q.Opened, q.Expires = q.asked.UTC(), q.asked.UTC().Add(queue.timeout)
	q.revise()
	return q, items[0]
}

// resolve takes a question from its first commit to its outcome.
func (queue *Queue) resolve(p *pendingQuestion) Outcome {
	q, first := queue.describe(p)
	if first == nil {
		return Withdrawn
	}
	if answer, settled := queue.settles(&q); settled {
		queue.Standings.Unasked(q)
		p.unasked, p.answer = true, &answer
		if answer.Approve {
			return Approved
		}
		return Declined
	}
	if queue.Annotate != nil {
		queue.Annotate(&q)
	}
	if queue.recorder.Opened(q) != nil {
		return Unwritten
	}
	queue.mu.Lock()
	q.Reviewing = queue.reviewed
	p.question, p.open = q, true
	p.question.endBy(queue.deadline)
	queue.reconsider(p) // An answer may have come while the question was recorded.
	queue.announce()
	queue.mu.Unlock()

	outcome := queue.awaitAnswer(p, first.Commit, queue.timeout-q.Age())

	var answer Answer
	queue.mu.Lock()
	p.open, q = false, p.question
	if p.answer != nil { // An answer that was accepted counts, whatever came with it.
		answer, outcome = *p.answer, Declined
	}
	wanted := slices.ContainsFunc(p.items, (*item).wanted)
	queue.announce()
	queue.mu.Unlock()
	switch {
	case !answer.Approve:
	case !wanted:
		outcome = Withdrawn
	case first.Unchanged != nil && !first.Unchanged():
		outcome = Voided
	default:
		outcome = Approved
	}
	if queue.recorder.Closed(q, outcome, answer) != nil && outcome == Approved {
		return Unwritten
	}
	return outcome
}

func (queue *Queue) awaitAnswer(p *pendingQuestion, first Commit, left time.Duration) Outcome {
	expired := time.After(left)
	var waiterLeft <-chan time.Time
	for {
		select {
		case <-p.answered:
			return Declined
		case <-expired:
			return Unanswered
		case <-first.Gone:
			return Withdrawn
		case <-first.Superseded:
			return Withdrawn
		case <-queue.closing:
			return Withdrawn
		case <-p.waiterLeft:
			waiterLeft = time.After(rejoinGrace)
		case <-waiterLeft:
			queue.mu.Lock()
			wanted := slices.ContainsFunc(p.items, (*item).wanted)
			queue.mu.Unlock()
			if !wanted {
				return Withdrawn
			}
		}
	}
}

func (queue *Queue) settle(p *pendingQuestion, outcome Outcome) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if delete(queue.pending, p); queue.groups[p.group] == p {
		delete(queue.groups, p.group)
	}
	if queue.counts[p.background]--; !p.background && queue.counts[false] == 0 {
		queue.recorder.Holding(false)
	}
	now := time.Now()
	result := Result{Outcome: outcome, ID: p.id, At: now}
	if p.answer != nil {
		result.Answer = *p.answer
	}
	if p.unasked {
		result.ID = p.answer.Standing
	}
	maps.DeleteFunc(queue.remembered, func(_ string, old remembered) bool { return !now.Before(old.until) })
	p.outcome, p.unsent = outcome, outcome == Approved
	for _, it := range p.items {
		delete(queue.items, it.key())
		p.unsent = !queue.tell(it, result) && p.unsent
	}
	close(p.settled)
}

// tell gives an item's waiters their results, and says whether one of them got an approval.
// That goes to the newest, which is the one that a browser keeps.
func (queue *Queue) tell(it *item, result Result) (spent bool) {
	var taker *waiter
	for _, w := range it.waiters {
		if !isClosed(w.left) {
			taker = w
		}
	}
	for _, w := range it.waiters {
		told := result
		if result.Outcome == Approved && taker == nil {
			told.Outcome = Kept
		} else if result.Outcome == Approved && w != taker {
			told.Outcome = Joined
		}
		w.result <- told
	}
	switch waited := len(it.waiters) > 0; {
	case result.Answer.Standing != "": // That answers a repeat too, until it is taken back.
	case result.Outcome == Approved && taker == nil && (it.kept || waited):
		queue.remember(it, result, queue.timeout, 0)
	case result.Outcome == Declined:
		queue.remember(it, result, declineStands, declineStands)
	case result.Outcome == Unanswered && waited:
		queue.remember(it, result, silenceStands, silenceStands)
	}
	return taker != nil
}

func (queue *Queue) remember(it *item, result Result, lasts, renew time.Duration) {
	if len(queue.remembered) < maxRemembered {
		queue.remembered[it.Fingerprint] = remembered{result, it.Scope, time.Now().Add(lasts), renew}
	}
}

// recall returns the last answer about an equal commit, if it still holds. The caller holds queue.mu.
func (queue *Queue) recall(c Commit) (Result, bool) {
	s, now := queue.remembered[c.Fingerprint], time.Now()
	if !now.Before(s.until) || s.renew > 0 && s.scope != c.Scope {
		return Result{}, false
	}
	s.until = now.Add(s.renew)
	queue.remembered[c.Fingerprint] = s
	return s.Result, true
}
