package approval

import (
	"maps"
	"slices"
	"time"
)

// A settled question still answers for its fingerprints, so that a client's resends ask nobody again.
// A refusal's time starts anew with each repeat.
const (
	declineStands = time.Minute
	silenceStands = 5 * time.Second
	maxRemembered = 4096
	// rejoinGrace lets a browser replace a request by its twin, as it does on a double click.
	rejoinGrace = 500 * time.Millisecond
)

// matter is a question from its first commit until it is settled.
type matter struct {
	id, group  string
	background bool
	gather     func()
	ahead      *matter // the question of its group that it waits behind

	items    []*item
	complete bool // it takes no more commits, so that what a person reads is all that they answer
	question Question
	open     bool          // it can be answered
	deserted chan struct{} // poked when a waiter leaves

	answered chan struct{}
	answer   *Answer
	settled  chan struct{}
	outcome  Outcome
	unsent   bool
	unasked  bool // a standing answer settled it before it was opened
}

// take accepts the answer to an open question. The caller holds b.mu.
func (m *matter) take(a Answer) {
	m.open, m.answer = false, &a
	close(m.answered)
}

type remembered struct {
	Result
	scope string
	until time.Time
	renew time.Duration // 0 for an approval, which is spent instead
}

// dropUnwanted is for a matter that has not been shown. The caller holds b.mu.
func (b *Queue) dropUnwanted(m *matter) {
	m.items = slices.DeleteFunc(m.items, func(it *item) bool {
		wanted := it.wanted()
		if !wanted {
			delete(b.items, it.key())
		}
		return !wanted
	})
}

// describe makes the question of all that has gathered. It returns the first commit, or nil if none is left.
func (b *Queue) describe(m *matter) (Question, *item) {
	if m.gather != nil {
		m.gather()
	}
	b.mu.Lock()
	if m.complete = true; m.group != "" {
		b.dropUnwanted(m)
	}
	m.ahead = nil
	items, closed := slices.Clone(m.items), b.closed
	b.mu.Unlock()
	if len(items) == 0 || closed && m.background {
		return Question{}, nil
	}
	q := items[0].Describe(m.id)
	q.ID, q.Background = m.id, m.background
	for _, it := range items[1:] {
		it.Extend(&q)
	}
	q.Run, q.asked = b.run, time.Now()
	q.Opened, q.Expires = q.asked.UTC(), q.asked.UTC().Add(b.timeout)
	q.revise()
	return q, items[0]
}

// pursue takes a matter from its question to its outcome.
func (b *Queue) pursue(m *matter) Outcome {
	q, first := b.describe(m)
	if first == nil {
		return Withdrawn
	}
	if answer, settled := b.settles(&q); settled {
		b.Standings.Unasked(q)
		m.unasked, m.answer = true, &answer
		if answer.Approve {
			return Approved
		}
		return Declined
	}
	if b.Annotate != nil {
		b.Annotate(&q)
	}
	if b.witness.Opened(q) != nil {
		return Unwritten
	}
	b.mu.Lock()
	q.Reviewing = b.reviewed
	m.question, m.open = q, true
	m.question.endBy(b.deadline)
	b.reconsider(m) // An answer may have come while the question was recorded.
	b.announce()
	b.mu.Unlock()

	outcome := b.awaitAnswer(m, first.Commit, b.timeout-q.Age())

	var answer Answer
	b.mu.Lock()
	m.open, q = false, m.question
	if m.answer != nil { // An answer that was accepted counts, whatever came with it.
		answer, outcome = *m.answer, Declined
	}
	wanted := slices.ContainsFunc(m.items, (*item).wanted)
	b.announce()
	b.mu.Unlock()
	switch {
	case !answer.Approve:
	case !wanted:
		outcome = Withdrawn
	case first.Unchanged != nil && !first.Unchanged():
		outcome = Voided
	default:
		outcome = Approved
	}
	if b.witness.Closed(q, outcome, answer) != nil && outcome == Approved {
		return Unwritten
	}
	return outcome
}

func (b *Queue) awaitAnswer(m *matter, first Commit, left time.Duration) Outcome {
	expired := time.After(left)
	var deserted <-chan time.Time
	for {
		select {
		case <-m.answered:
			return Declined
		case <-expired:
			return Unanswered
		case <-first.Gone:
			return Withdrawn
		case <-first.Superseded:
			return Withdrawn
		case <-b.closing:
			return Withdrawn
		case <-m.deserted:
			deserted = time.After(rejoinGrace)
		case <-deserted:
			b.mu.Lock()
			wanted := slices.ContainsFunc(m.items, (*item).wanted)
			b.mu.Unlock()
			if !wanted {
				return Withdrawn
			}
		}
	}
}

func (b *Queue) settle(m *matter, outcome Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.matters, m); b.groups[m.group] == m {
		delete(b.groups, m.group)
	}
	if b.counts[m.background]--; !m.background && b.counts[false] == 0 {
		b.witness.Holding(false)
	}
	now := time.Now()
	result := Result{Outcome: outcome, ID: m.id, At: now}
	if m.answer != nil {
		result.Answer = *m.answer
	}
	if m.unasked {
		result.ID = m.answer.Standing
	}
	maps.DeleteFunc(b.remembered, func(_ string, old remembered) bool { return !now.Before(old.until) })
	m.outcome, m.unsent = outcome, outcome == Approved
	for _, it := range m.items {
		delete(b.items, it.key())
		m.unsent = !b.tell(it, result) && m.unsent
	}
	close(m.settled)
}

// tell gives an item's waiters their results, and says whether one of them got an approval.
// That goes to the newest, which is the one that a browser keeps.
func (b *Queue) tell(it *item, result Result) (spent bool) {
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
		b.remember(it, result, b.timeout, 0)
	case result.Outcome == Declined:
		b.remember(it, result, declineStands, declineStands)
	case result.Outcome == Unanswered && waited:
		b.remember(it, result, silenceStands, silenceStands)
	}
	return taker != nil
}

func (b *Queue) remember(it *item, result Result, lasts, renew time.Duration) {
	if len(b.remembered) < maxRemembered {
		b.remembered[it.Fingerprint] = remembered{result, it.Scope, time.Now().Add(lasts), renew}
	}
}

// recall returns the last answer about an equal commit, if it still holds. The caller holds b.mu.
func (b *Queue) recall(c Commit) (Result, bool) {
	s, now := b.remembered[c.Fingerprint], time.Now()
	if !now.Before(s.until) || s.renew > 0 && s.scope != c.Scope {
		return Result{}, false
	}
	s.until = now.Add(s.renew)
	b.remembered[c.Fingerprint] = s
	return s.Result, true
}
