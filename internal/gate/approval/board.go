package approval

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	maxOpen       = 256
	maxBackground = 32 // beside those
	maxNotes      = 16
)

// Errors of Answer.
var (
	ErrNoQuestion = errors.New("no such question is open")
	ErrNotRequest = errors.New("this question has no operation that could be answered for the rest of the run")
	ErrChanged    = errors.New("the question has changed since you saw it (page_changed); read it again")
	ErrReviewing  = errors.New("commits.reviewer has not finished with the question")
)

// Recorder hears of each question. An error from Opened or Closed means that nothing is let out.
type Recorder interface {
	// Holding is true while any question but a background one is being prepared, open or rechecked. It must not wait.
	Holding(bool)
	Opened(Question) error
	Closed(Question, Outcome, Answer) error
}

// Queue holds one run's questions.
type Queue struct {
	// Annotate and Standings may be set before the first question. Annotate adds what the run so far says about one.
	Annotate  func(*Question)
	Standings Standings

	run     string
	timeout time.Duration
	witness Recorder
	closing chan struct{}
	running sync.WaitGroup

	mu         sync.Mutex
	matters    map[*matter]bool
	items      map[itemKey]*item
	groups     map[string]*matter // the latest of each
	counts     map[bool]int       // of matters, by Background
	remembered map[string]remembered
	deadline   time.Time // at which the process will end the run, if it is known
	changed    chan struct{}
	closed     bool
	reviewed   bool // every question starts as Reviewing

	reconsidered int
}

// NewQueue returns a board whose questions expire after timeout.
func NewQueue(run string, timeout time.Duration, w Recorder) *Queue {
	return &Queue{
		run: run, timeout: timeout, witness: w, closing: make(chan struct{}), changed: make(chan struct{}),
		matters: map[*matter]bool{}, items: map[itemKey]*item{}, groups: map[string]*matter{}, counts: map[bool]int{}, remembered: map[string]remembered{},
	}
}

// Questions returns those that are open, oldest first and the background ones last, and a channel that closes at the next change.
func (b *Queue) Questions() ([]Question, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	open := []Question{}
	for m := range b.matters {
		if m.open {
			open = append(open, m.question)
		}
	}
	slices.SortFunc(open, Order)
	return open, b.changed
}

// Answer decides an open question, and returns its outcome once that is recorded:
// an approval is voided if the page has changed.
func (b *Queue) Answer(id string, a Answer) (Outcome, error) {
	b.mu.Lock()
	m := b.find(id)
	switch {
	case m == nil, m.question.Expired(): // After a stall of this process, an answer may be ahead of the timer.
		b.mu.Unlock()
		return "", ErrNoQuestion
	case a.Version != "" && a.Version != m.question.Version:
		b.mu.Unlock()
		return "", ErrChanged
	case a.Endpoint && len(m.question.Operations) == 0:
		b.mu.Unlock()
		return "", ErrNotRequest
	case a.Approve && m.question.Reviewing:
		b.mu.Unlock()
		return "", ErrReviewing
	}
	m.take(a)
	b.announce()
	b.mu.Unlock()
	<-m.settled
	return m.outcome, nil
}

// Note adds a reviewer's remark to an open question.
func (b *Queue) Note(id, text string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.find(id)
	if m == nil {
		return ErrNoQuestion
	}
	if len(m.question.Notes) < maxNotes {
		m.question.Notes = append(slices.Clip(m.question.Notes), text)
		m.question.revise()
		b.announce()
	}
	return nil
}

// EndBy says when the process will end the run, so that no question promises more time.
func (b *Queue) EndBy(deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deadline = deadline
	for m := range b.matters {
		if m.open {
			m.question.endBy(deadline)
		}
	}
	b.announce()
}

// Close withdraws every question, and returns when that is recorded.
func (b *Queue) Close() {
	b.mu.Lock()
	if !b.closed {
		b.closed = true
		clear(b.remembered)
		close(b.closing)
	}
	b.mu.Unlock()
	b.running.Wait()
}

func (b *Queue) find(id string) *matter {
	for m := range b.matters {
		if m.open && m.question.ID == id {
			return m
		}
	}
	return nil
}

func (b *Queue) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}
