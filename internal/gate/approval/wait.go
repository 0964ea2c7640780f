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
	// Impatient, if set, ends the wait with StillOpen. The question then stays open,
	// and its approval is kept for the next equal commit.
	Impatient <-chan time.Time
	// Left, if set, closes when the commit can no longer be carried out. The wait goes on, and an approval ends it with Kept.
	// In the background it is as Impatient.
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
	matter  *matter
	waiters []*waiter
	kept    bool // it outlives its waiters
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
func (b *Queue) Await(ctx context.Context, c Commit) Result {
	w := &waiter{cancelled: ctx.Done(), left: c.Left, result: make(chan Result, 1)}
	it := b.join(c, w)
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
	case <-c.Impatient:
	case <-left:
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case r := <-w.result: // It was settled first.
		return r
	default:
	}
	m := it.matter
	it.waiters = slices.DeleteFunc(it.waiters, func(other *waiter) bool { return other == w })
	if c.Background && !m.complete && isClosed(c.Left) { // The page took it back at once, as one that is being left does.
		b.dropUnwanted(m)
		return Result{Outcome: Withdrawn}
	}
	if m.ahead != nil { // Nobody has seen it, and its group has a question.
		b.dropUnwanted(m)
		return Result{Outcome: outcome, ID: m.ahead.id}
	}
	it.kept = it.kept || outcome == StillOpen
	select {
	case m.deserted <- struct{}{}:
	default:
	}
	return Result{Outcome: outcome, ID: m.id}
}

// join returns the item that w now waits on, or gives w its result at once.
func (b *Queue) join(c Commit, w *waiter) *item {
	b.mu.Lock()
	defer b.mu.Unlock()
	it, m := b.items[c.key()], b.groups[c.Group]
	if b.closed {
		w.result <- Result{Outcome: Withdrawn}
		return nil
	}
	if result, stands := b.recall(c); stands {
		w.result <- result
		return nil
	}
	if it != nil {
		it.waiters = append(it.waiters, w)
		return it
	}
	if m == nil || m.complete {
		if m = b.begin(c, m); m == nil {
			w.result <- Result{Outcome: Full}
			return nil
		}
	}
	it = &item{Commit: c, matter: m, waiters: []*waiter{w}}
	b.items[c.key()], m.items = it, append(m.items, it)
	return it
}

// begin starts a matter, unless there are too many. ahead is its group's last one, if any.
func (b *Queue) begin(c Commit, ahead *matter) *matter {
	if c.Background && b.counts[true] >= maxBackground || b.counts[false] >= maxOpen && !c.Background {
		return nil
	}
	m := &matter{
		group: c.Group, background: c.Background, gather: c.Gather, id: strings.ToLower(rand.Text()[:8]),
		deserted: make(chan struct{}, 1), answered: make(chan struct{}), settled: make(chan struct{}),
	}
	if c.Background {
		m.ahead = ahead
	}
	if b.matters[m] = true; c.Group != "" {
		b.groups[c.Group] = m
	}
	if b.counts[c.Background]++; !c.Background && b.counts[false] == 1 {
		b.witness.Holding(true)
	}
	ahead = m.ahead
	b.running.Go(func() {
		if ahead != nil {
			<-ahead.settled
		}
		b.settle(m, b.pursue(m))
	})
	return m
}
