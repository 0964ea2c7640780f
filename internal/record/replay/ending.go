package replay

import (
	"errors"
	"slices"
	"time"

	"sallyport/audit"
)

const maxEndings = 4096 // a run's latest questions

// ErrNoQuestion is for a question that the run's record does not have, or no longer among its latest.
var ErrNoQuestion = errors.New("the run has no such question")

// Ending is what came of a question. Unlike a step it is kept however long the run is.
type Ending struct {
	ID       string    `json:"id"`
	Run      string    `json:"run"`
	Kind     string    `json:"kind"`
	Summary  string    `json:"summary"`
	Outcome  string    `json:"outcome"` // "" while it is open
	By       string    `json:"by,omitempty"`
	Note     string    `json:"note,omitempty"`
	Answered time.Time `json:"answered,omitzero"`
	Endpoint bool      `json:"endpoint,omitempty"` // the answer was given for the rest of the run
	Standing string    `json:"standing,omitempty"` // the question whose standing answer settled it
	Requests []Request `json:"requests"`           // that it showed, as far as they have reached the gate
	More     int       `json:"more,omitempty"`     // such requests beyond those
	Live     bool      `json:"live"`               // its run is, so there may be more to come
	Broken   bool      `json:"broken,omitempty"`   // the record does not verify
}

// ReadEnding gives what the record says of one question so far.
func ReadEnding(stateDir, run, question string) (Ending, error) {
	r := recent.reader(stateDir, run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.advance(); err != nil {
		return Ending{}, err
	}
	found := r.endings.byID[question]
	if found == nil {
		return Ending{}, ErrNoQuestion
	}
	ending := *found
	ending.Run, ending.Requests = run, append([]Request{}, found.Requests...)
	ending.Live, ending.Broken = r.Verification.State == Live, r.Verification.State == Broken
	return ending, nil
}

// endings follows each question of a record to the answers that its requests got.
type endings struct {
	byID       map[string]*Ending
	order      []string
	unanswered map[string][]*Request // by the request's id
}

func (all *endings) add(e audit.Entry) {
	request := label(detail(e, "request"))
	switch listed := all.unanswered[request]; {
	case e.Type == "question":
		all.asked(e)
	case e.Type == "answer":
		if q := all.byID[label(detail(e, "id"))]; q != nil {
			q.Outcome, q.By, q.Note, q.Answered = label(detail(e, "outcome")), label(detail(e, "by")), short(detail(e, "note")), e.Time
			q.Endpoint, q.Standing = e.Detail["endpoint"] == true, label(detail(e, "standing"))
		}
	case listed != nil && e.Type == "response":
		for _, sent := range listed {
			sent.Status, sent.Error = e.Status, label(e.Message)
		}
		delete(all.unanswered, request)
	case listed != nil && e.Verdict == "refused": // by its address, after it was allowed
		for _, sent := range listed {
			sent.Refused = label(e.Reason)
		}
		delete(all.unanswered, request)
	case e.Type == "request":
		all.requested(detail(e, "settled"), e, request)
		if e.Detail["standing"] != true {
			all.requested(detail(e, "question"), e, request)
		}
	}
}

func (all *endings) asked(e audit.Entry) {
	if all.byID == nil {
		all.byID, all.unanswered = map[string]*Ending{}, map[string][]*Request{}
	}
	if len(all.order) == maxEndings {
		delete(all.byID, all.order[0])
		all.order = slices.Delete(all.order, 0, 1)
	}
	q := &Ending{ID: label(detail(e, "id")), Kind: label(detail(e, "kind")), Summary: short(detail(e, "summary"))}
	all.byID[q.ID], all.order = q, append(all.order, q.ID)
}

func (all *endings) requested(question string, e audit.Entry, id string) {
	q := all.byID[label(question)]
	switch {
	case q == nil, q.Outcome == "": // A write that was told to wait is sent again.
		return
	case len(q.Requests) == maxRequests:
		q.More++
		return
	case q.Requests == nil:
		q.Requests = make([]Request, 0, maxRequests) // It never moves, so an answer can be put in its place.
	}
	q.Requests = append(q.Requests, Request{Method: label(e.Method), URL: short(e.URL), Refused: label(e.Reason)})
	if e.Verdict == "allowed" && len(all.unanswered) < maxPending {
		all.unanswered[id] = append(all.unanswered[id], &q.Requests[len(q.Requests)-1])
	}
}
