package approval

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// Commit is something that needs approval.
type Commit struct {
	// Fingerprint is equal for commits that one approval may stand for. A refusal stands only within one Scope.
	Fingerprint, Scope string
	// Background is for a question that keeps no agent waiting.
	Background bool
	// Describe makes the question. It is called once, for the first of its commits.
	Describe func(id string) Question

	// Group, if set, lets the commit share a question that has not been shown yet. Extend adds it to that question.
	// A background group has one question open at a time.
	Group  string
	Extend func(*Question)
	// Placed, if set, is called once the commit has its place. Gather, if set, waits for the rest of its group.
	Placed, Gather func()

	// Unchanged, if set, is asked on approval. False voids the question.
	Unchanged func() bool
	// Gone and Superseded, if set, each withdraw the question when they close.
	Gone, Superseded <-chan struct{}
	// HoldEnds, if set, ends the wait with StillOpen. The question then stays open,
	// and its approval is kept for the next equal commit.
	HoldEnds <-chan time.Time
	// Left, if set, closes when the commit can no longer be carried out. The wait goes on, and an approval ends it with Kept.
	// In the background it is as HoldEnds.
	Left <-chan struct{}
}

// Result is how one wait ended. Of all waits for equal commits in one question, at most one gets Approved.
type Result struct {
	Outcome Outcome
	ID      string
	Answer  Answer
	At      time.Time // when its question closed, if it did
	// Unsent says, of a whole question, that it was approved when nothing was left to send.
	Unsent bool
}

// item is one commit of a question, with all who wait for it.
type item struct {
	Commit
	pendingQuestion *pendingQuestion
	waiters         []*waiter
	kept            bool // it outlives its waiters
}

type itemKey struct {
	fingerprint string
	background  bool
}

func (c Commit) key() itemKey { return itemKey{c.Fingerprint, c.Background} }

type waiter struct {
	cancelled, left <-chan struct{}
	result          chan Result
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (it *item) wanted() bool {
	return it.kept || slices.ContainsFunc(it.waiters, func(w *waiter) bool { return !isClosed(w.cancelled) })
}

// Await asks about a commit, or joins the open question about an equal one.
func (queue *Queue) Await(ctx context.Context, c Commit) Result {
	w := &waiter{cancelled: ctx.Done(), left: c.Left, result: make(chan Result, 1)}
	it := queue.join(c, w)
	if c.Placed != nil {
		c.Placed()
	}
	var left <-chan struct{}
	if c.Background {
		left = c.Left
	}
	outcome := StillOpen
	select {
	case r := <-w.result:
		return r
	case <-ctx.Done():
		outcome = Withdrawn
	case <-c.HoldEnds:
	case <-left:
	}
	queue.mu.Lock()
	defer queue.mu.Unlock()
	select {
	case r := <-w.result: // It was settled first.
		return r
	default:
	}
	p := it.pendingQuestion
	it.waiters = slices.DeleteFunc(it.waiters, func(other *waiter) bool { return other == w })
	if c.Background && !p.complete && isClosed(c.Left) { // The page took it back at once, as one that is being left does.
		queue.dropUnwanted(p)
		return Result{Outcome: Withdrawn}
	}
	if p.ahead != nil { // Nobody has seen it, and its group has a question.
		queue.dropUnwanted(p)
		return Result{Outcome: outcome, ID: p.ahead.id}
	}
	it.kept = it.kept || outcome == StillOpen
	select {
	case p.waiterLeft <- struct{}{}:
	default:
	}
	return Result{Outcome: outcome, ID: p.id}
}

// join returns the item that w now waits on, or gives w its result at once.
func (queue *Queue) join(c Commit, w *waiter) *item {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	it, p := queue.items[c.key()], queue.groups[c.Group]
	if queue.closed {
		w.result <- Result{Outcome: Withdrawn}
		return nil
	}
	if result, stands := queue.recall(c); stands {
		w.result <- result
		return nil
	}
	if it != nil {
		it.waiters = append(it.waiters, w)
		return it
	}
	if p == nil || p.complete {
		if p = queue.begin(c, p); p == nil {
			w.result <- Result{Outcome: Full}
			return nil
		}
	}
	it = &item{Commit: c, pendingQuestion: p, waiters: []*waiter{w}}
	queue.items[c.key()], p.items = it, append(p.items, it)
	return it
}

// begin starts a question, unless there are too many. ahead is its group's last one, if any.
func (queue *Queue) begin(c Commit, ahead *pendingQuestion) *pendingQuestion {
	if c.Background && queue.counts[true] >= maxBackground || queue.counts[false] >= maxOpen && !c.Background {
		return nil
	}
	p := &pendingQuestion{
		group: c.Group, background: c.Background, gather: c.Gather, id: strings.ToLower(rand.Text()[:8]),
		waiterLeft: make(chan struct{}, 1), answered: make(chan struct{}), settled: make(chan struct{}),
	}
	if c.Background {
		p.ahead = ahead
	}
	if queue.pending[p] = true; c.Group != "" {
		queue.groups[c.Group] = p
	}
	if queue.counts[c.Background]++; !c.Background && queue.counts[false] == 1 {
		queue.recorder.Holding(true)
	}
	ahead = p.ahead
	queue.running.Go(func() {
		if ahead != nil {
			<-ahead.settled
		}
		queue.settle(p, queue.resolve(p))
	})
	return p
}
