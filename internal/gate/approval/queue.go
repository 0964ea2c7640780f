package approval

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	maxOpen       = 256 //limit:open-questions
	maxBackground = 32  // beside those //limit:background-questions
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

	run      string
	timeout  time.Duration
	recorder Recorder
	closing  chan struct{}
	running  sync.WaitGroup

	mu         sync.Mutex
	pending    map[*pendingQuestion]bool
	items      map[itemKey]*item
	groups     map[string]*pendingQuestion // the latest of each
	counts     map[bool]int                // of pending, by Background
	remembered map[string]remembered
	deadline   time.Time // at which the process will end the run, if it is known
	changed    chan struct{}
	closed     bool
	reviewed   bool // every question starts as Reviewing

	reconsidered int
}

// NewQueue returns a queue whose questions expire after timeout.
func NewQueue(run string, timeout time.Duration, w Recorder) *Queue {
	return &Queue{
		run: run, timeout: timeout, recorder: w, closing: make(chan struct{}), changed: make(chan struct{}),
		pending: map[*pendingQuestion]bool{}, items: map[itemKey]*item{}, groups: map[string]*pendingQuestion{}, counts: map[bool]int{}, remembered: map[string]remembered{},
	}
}

// Questions returns those that are open, oldest first and the background ones last, and a channel that closes at the next change.
func (queue *Queue) Questions() ([]Question, <-chan struct{}) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	open := []Question{}
	for p := range queue.pending {
		if p.open {
			open = append(open, p.question)
		}
	}
	slices.SortFunc(open, Order)
	return open, queue.changed
}

// Answer decides an open question, and returns its outcome once that is recorded:
// an approval is voided if the page has changed.
func (queue *Queue) Answer(id string, a Answer) (Outcome, error) {
	queue.mu.Lock()
	p := queue.find(id)
	switch {
	case p == nil, p.question.Expired(): // After a stall of this process, an answer may be ahead of the timer.
		queue.mu.Unlock()
		return "", ErrNoQuestion
	case a.Version != "" && a.Version != p.question.Version:
		queue.mu.Unlock()
		return "", ErrChanged
	case a.Endpoint && len(p.question.Operations) == 0:
		queue.mu.Unlock()
		return "", ErrNotRequest
	case a.Approve && p.question.Reviewing:
		queue.mu.Unlock()
		return "", ErrReviewing
	}
	p.take(a)
	queue.announce()
	queue.mu.Unlock()
	<-p.settled
	return p.outcome, nil
}

// Note adds a reviewer's remark to an open question.
func (queue *Queue) Note(id, text string) error {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	p := queue.find(id)
	if p == nil {
		return ErrNoQuestion
	}
	if len(p.question.Notes) < maxNotes {
		p.question.Notes = append(slices.Clip(p.question.Notes), text)
		p.question.revise()
		queue.announce()
	}
	return nil
}

// EndBy says when the process will end the run, so that no question promises more time.
func (queue *Queue) EndBy(deadline time.Time) {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	queue.deadline = deadline
	for p := range queue.pending {
		if p.open {
			p.question.endBy(deadline)
		}
	}
	queue.announce()
}

// Close withdraws every question, and returns when that is recorded.
func (queue *Queue) Close() {
	queue.mu.Lock()
	if !queue.closed {
		queue.closed = true
		clear(queue.remembered)
		close(queue.closing)
	}
	queue.mu.Unlock()
	queue.running.Wait()
}

func (queue *Queue) find(id string) *pendingQuestion {
	for p := range queue.pending {
		if p.open && p.question.ID == id {
			return p
		}
	}
	return nil
}

func (queue *Queue) announce() {
	close(queue.changed)
	queue.changed = make(chan struct{})
}
