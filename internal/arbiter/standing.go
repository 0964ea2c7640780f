package arbiter

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/approval"
	"sallyport/internal/payload"
	"sallyport/policy"
)

const (
	maxStanding = 4096 // operations that are answered for the rest of one run
	maxOffered  = 64   // of one question
)

// standingAnswers are the answers that hold for the rest of the run.
type standingAnswers struct {
	mu       sync.Mutex
	asked    map[string][]offered // by the id of each open question
	answered map[string][]standingAnswer
	count    int
	waiting  map[*write]func() // held writes, each with the way to end its wait
	shown    map[*write]string // held writes, each with its question
}

// offered is an operation that a question names. An answer does not stand for another rule's question.
type offered struct {
	policy.Operation
	rule string
}

func (o offered) address() string { return fmt.Sprint(o.Methods, o.Host, o.Path, " ", o.rule) }

type standingAnswer struct {
	payload.Pattern
	approval.Result
}

// offerStanding says in a question what an answer for the rest of the run would cover.
func (a *Arbiter) offerStanding(id string, q *approval.Question, w *write) {
	s := &a.standing
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked == nil {
		s.asked, s.answered = map[string][]offered{}, map[string][]standingAnswer{}
	}
	if s.waiting[w] != nil {
		s.shown[w] = id
	}
	for _, o := range w.operations {
		shown := approval.Operation{Name: a.shown(o.String()), Free: []string{}, Rule: a.shown(policy.Suggest([]policy.Operation{o}))}
		for _, name := range o.Free {
			shown.Free = append(shown.Free, a.shown(name))
		}
		if o.Free == nil {
			shown.Free = []string{"every other field"}
		}
		same := func(other approval.Operation) bool {
			return other.Name == shown.Name && slices.Equal(other.Free, shown.Free)
		}
		if len(q.Operations) < maxOffered && !slices.ContainsFunc(q.Operations, same) {
			q.Operations, s.asked[id] = append(q.Operations, shown), append(s.asked[id], offered{o, w.asked.Rule})
		}
	}
}

func (s *standingAnswers) askedIn(id string) (operations []policy.Operation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.asked[id] {
		operations = append(operations, o.Operation)
	}
	return operations
}

// answer extends an answer to the rest of the run, if the person said so, and ends the wait of the writes that it covers.
func (s *standingAnswers) answer(id string, outcome approval.Outcome, answer approval.Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offers := s.asked[id]
	delete(s.asked, id)
	if !answer.Endpoint || outcome != approval.Approved && outcome != approval.Declined || s.count+len(offers) > maxStanding {
		return
	}
	for _, o := range offers {
		s.answered[o.address()] = append(s.answered[o.address()], standingAnswer{o.Pattern, approval.Result{Outcome: outcome, ID: id, Answer: answer}})
	}
	s.count += len(offers)
	for w, stop := range s.waiting {
		if _, covered := s.cover(w); covered && s.shown[w] != id {
			stop()
		}
	}
}

// watch calls stop once a standing answer covers a held write.
func (s *standingAnswers) watch(w *write, stop func()) (forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting, s.shown = map[*write]func(){}, map[*write]string{}
	}
	s.waiting[w] = stop
	if _, covered := s.cover(w); covered {
		stop()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, w)
		delete(s.shown, w)
	}
}

// cover returns a decline of any of a write's operations, or an approval if each has one. The caller holds s.mu.
func (s *standingAnswers) cover(w *write) (result approval.Result, covered bool) {
	covered = true
	for _, o := range w.Payload.Operations {
		at := offered{w.operations[0], w.asked.Rule}
		at.Path = o.Path
		admitted := false
		for _, answer := range s.answered[at.address()] {
			if !answer.Admits(o) {
				continue
			}
			if result, admitted = answer.Result, true; result.Outcome == approval.Declined {
				return result, true
			}
		}
		covered = covered && admitted
	}
	return result, covered
}

func (s *standingAnswers) of(w *write) (approval.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cover(w)
}

func (a *Arbiter) byStandingAnswer(ctx context.Context, r *outgoing) (_ policy.Decision, answered bool) {
	result, answered := a.standing.of(r.write)
	if !answered {
		return policy.Decision{}, false
	}
	d := a.conclude(r.write.asked, result)
	if r.question = result.ID; d.Verdict == policy.Allow { // Nobody has seen this one, so it is as a write that a rule allows.
		return a.screen(ctx, r, d), true
	}
	a.explainRefusal(ctx, r, d)
	return d, true
}

// noteOperations adds operations to a line of the record, for `learn` and the report, unless they hold what the record may not.
func (a *Arbiter) noteOperations(detail map[string]any, operations []policy.Operation) {
	text, _ := json.Marshal(operations) // They are strings.
	if len(operations) > 0 && len(operations) <= maxOffered && a.inCharge() == "" && a.secrets.unspoken(string(text)) == string(text) &&
		!slices.ContainsFunc(operations, func(o policy.Operation) bool { return !fitForRecord(o) }) {
		detail["operations"] = operations
	}
}

func fitForRecord(o policy.Operation) bool {
	for name, values := range o.Fields {
		if text := strings.Join(values, " "); !strings.HasPrefix(text, "sha256:") && payload.ForRecord("", name, text) != text {
			return false
		}
	}
	return true
}
