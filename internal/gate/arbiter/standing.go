package arbiter

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/mask"
	"sallyport/policy"
)

// StandingAnswers are the answers that hold for the rest of the run. Nothing calls the queue with mu held.
type StandingAnswers struct {
	policy    *policy.Policy
	queue     *approval.Queue
	journal   Journal
	passwords *mask.Passwords

	mu      sync.Mutex
	asked   map[string]*asking           // by the id of each open question
	given   []*standingAnswer            // oldest first
	byPlace map[string][]*standingAnswer // the same
}

type standingAnswer struct {
	offer
	approval.Standing
}

// result is the answer as a commit that it covers is given it. g may be nil.
func (g *standingAnswer) result() (_ approval.Result, answered bool) {
	if g == nil {
		return approval.Result{}, false
	}
	r := approval.Result{Outcome: approval.Declined, ID: g.Question, Answer: approval.Answer{Approve: g.Approve, By: g.By, Note: g.Note, Standing: g.Question}}
	if g.Approve {
		r.Outcome = approval.Approved
	}
	return r, true
}

func newStandingAnswers(queue *approval.Queue, c Config) *StandingAnswers {
	return &StandingAnswers{policy: c.Policy, queue: queue, journal: c.Journal, passwords: c.Passwords, asked: map[string]*asking{}, byPlace: map[string][]*standingAnswer{}}
}

// extend makes a question's answer stand, if the person said so. A refusal ends the approvals that it overlaps.
func (s *StandingAnswers) extend(id string, outcome approval.Outcome, answer approval.Answer) {
	s.mu.Lock()
	asked := s.asked[id]
	delete(s.asked, id)
	if asked == nil || !answer.Endpoint || outcome != approval.Approved && outcome != approval.Declined {
		s.mu.Unlock()
		return
	}
	var ended []*standingAnswer
	for i, o := range asked.offers {
		if !answer.Approve {
			for _, old := range s.overlapping(o, true) {
				s.remove(old)
				ended = append(ended, old)
			}
		}
		g := &standingAnswer{o, approval.Standing{
			ID: fmt.Sprint(id, "-", i+1), Question: id, Approve: answer.Approve, By: answer.By, Note: answer.Note, Given: time.Now().UTC(),
			Name: o.shown.Name, Free: o.shown.Free, AskedBy: o.rule,
		}}
		g.Rule = s.passwords.Shown(g.asPolicy(s.policy))
		s.given, s.byPlace[o.place] = append(s.given, g), append(s.byPlace[o.place], g)
	}
	s.mu.Unlock()
	for _, old := range ended {
		_ = s.noteEnd(old, answer.By, id) // It has ended either way, which lets nothing out.
	}
	s.queue.Reconsider()
}

// asPolicy is the policy text that would give the same answer, or "".
func (g *standingAnswer) asPolicy(p *policy.Policy) string {
	switch {
	case g.host == "" && !g.Approve:
		return p.RuleText("refused_"+g.ID, policy.Refuse, g.operation)
	case g.host == "" && g.rule == "":
		return p.RuleText("approved_"+g.ID, policy.Allow, g.operation)
	case g.host != "" && g.Approve:
		return g.shown.Rule
	}
	return ""
}

// Standing lists the answers that stand, oldest first.
func (s *StandingAnswers) Standing() []approval.Standing {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]approval.Standing, len(s.given))
	for i, g := range s.given {
		all[i] = g.Standing
	}
	return all
}

// TakeBack ends a standing answer, so that what it covered asks again. It has ended even if that cannot be recorded.
// A refusal takes with it the approvals that gave way to it, which would else let out what nobody approved.
func (s *StandingAnswers) TakeBack(id, by string) (err error) {
	s.mu.Lock()
	at := slices.IndexFunc(s.given, func(g *standingAnswer) bool { return g.ID == id })
	if at < 0 {
		s.mu.Unlock()
		return approval.ErrNoStanding
	}
	ended := []*standingAnswer{s.given[at]}
	if !ended[0].Approve {
		ended = append(ended, s.overlapping(ended[0].offer, true)...)
	}
	for _, g := range ended {
		s.remove(g)
	}
	s.mu.Unlock()
	defer s.queue.Reconsider()
	for _, g := range ended {
		if failed := s.noteEnd(g, by, ""); failed != nil {
			err = fmt.Errorf("the answer no longer stands, but that could not be recorded: %w", failed)
		}
	}
	return err
}

// remove needs s.mu held.
func (s *StandingAnswers) remove(g *standingAnswer) {
	same := func(other *standingAnswer) bool { return other == g }
	s.given = slices.DeleteFunc(s.given, same)
	if s.byPlace[g.place] = slices.DeleteFunc(s.byPlace[g.place], same); len(s.byPlace[g.place]) == 0 {
		delete(s.byPlace, g.place)
	}
}

func (s *StandingAnswers) noteEnd(g *standingAnswer, by, replacedBy string) error {
	s.queue.Forget(g.Question)
	return s.journal.StandingEnded(g.Standing, by, replacedBy)
}

// of returns a refusal of any of a write's operations, or an approval if each has one.
func (s *StandingAnswers) of(w *write) (approval.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cover(w).result()
}

// cover needs s.mu held.
func (s *StandingAnswers) cover(w *write) (approved *standingAnswer) {
	covered := true
	for _, o := range w.Payload.Operations {
		at, admitted := w.RuleOperations[0], false
		at.Path = o.Path
		for _, g := range s.byPlace[placeOf(at, w.judged.Rule)] {
			if !g.operation.Admits(o) {
				continue
			}
			if approved, admitted = g, true; !g.Approve {
				return g
			}
		}
		covered = covered && admitted
	}
	if !covered {
		return nil
	}
	return approved
}

// ForHost lists the answers that stand for a guard's concerns about a host, oldest first.
func (s *StandingAnswers) ForHost(host string) []HostAnswer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forHost(host)
}

// forHost needs s.mu held.
func (s *StandingAnswers) forHost(host string) (all []HostAnswer) {
	for _, g := range s.byPlace[hostPlace(host)] {
		all = append(all, HostAnswer{g.Approve, g.sources})
	}
	return all
}

// coverConcern needs s.mu held.
func (s *StandingAnswers) coverConcern(c Concern) *standingAnswer {
	if i := c.Settle(s.forHost(c.Host)); i >= 0 {
		return s.byPlace[hostPlace(c.Host)][i]
	}
	return nil
}

func (s *StandingAnswers) ofConcern(c Concern) (approval.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.coverConcern(c).result()
}
