package arbiter

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

// standingAnswers are the answers that hold for the rest of the run. Nothing calls the board with mu held.
type standingAnswers struct {
	mu      sync.Mutex
	asked   map[string]*asking           // by the id of each open question
	given   []*standingAnswer            // oldest first
	byPlace map[string][]*standingAnswer // the same
}

type standingAnswer struct {
	offer
	approval.Standing
}

// result is the answer as a commit that it covers is given it.
func (g *standingAnswer) result() approval.Result {
	r := approval.Result{Outcome: approval.Declined, ID: g.Question, Answer: approval.Answer{Approve: g.Approve, By: g.By, Note: g.Note, Standing: g.Question}}
	if g.Approve {
		r.Outcome = approval.Approved
	}
	return r
}

func (s *standingAnswers) init() {
	s.asked, s.byPlace = map[string]*asking{}, map[string][]*standingAnswer{}
}

// extend makes a question's answer stand, if the person said so. A refusal ends the approvals that it overlaps.
func (a *Arbiter) extend(id string, outcome approval.Outcome, answer approval.Answer) {
	s := &a.standing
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
		g.Rule = a.shown(a.asPolicy(g))
		s.given, s.byPlace[o.place] = append(s.given, g), append(s.byPlace[o.place], g)
	}
	s.mu.Unlock()
	for _, old := range ended {
		_ = a.noteEnd(old, answer.By, id) // It has ended either way, which lets nothing out.
	}
	a.Queue.Reconsider()
}

// asPolicy is the policy text that would give the same answer, or "".
func (a *Arbiter) asPolicy(g *standingAnswer) string {
	switch {
	case g.to == "" && !g.Approve:
		return policy.RuleText("refused_"+g.ID, policy.Refuse, g.operation)
	case g.to == "" && g.rule == "":
		return policy.RuleText("approved_"+g.ID, policy.Allow, g.operation)
	case g.to != "" && g.Approve:
		return g.shown.Rule
	}
	return ""
}

// Standing lists the answers that stand, oldest first.
func (a *Arbiter) Standing() []approval.Standing {
	a.standing.mu.Lock()
	defer a.standing.mu.Unlock()
	all := make([]approval.Standing, len(a.standing.given))
	for i, g := range a.standing.given {
		all[i] = g.Standing
	}
	return all
}

// TakeBack ends a standing answer, so that what it covered asks again. It has ended even if that cannot be recorded.
// A refusal takes with it the approvals that gave way to it, which would else let out what nobody approved.
func (a *Arbiter) TakeBack(id, by string) (err error) {
	s := &a.standing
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
	defer a.Queue.Reconsider()
	for _, g := range ended {
		if failed := a.noteEnd(g, by, ""); failed != nil {
			err = fmt.Errorf("the answer no longer stands, but that could not be recorded: %w", failed)
		}
	}
	return err
}

// remove needs s.mu held.
func (s *standingAnswers) remove(g *standingAnswer) {
	same := func(other *standingAnswer) bool { return other == g }
	s.given = slices.DeleteFunc(s.given, same)
	if s.byPlace[g.place] = slices.DeleteFunc(s.byPlace[g.place], same); len(s.byPlace[g.place]) == 0 {
		delete(s.byPlace, g.place)
	}
}

func (a *Arbiter) noteEnd(g *standingAnswer, by, replacedBy string) error {
	a.Queue.Forget(g.Question)
	detail := map[string]any{"id": g.ID, "question": g.Question, "by": by}
	if replacedBy != "" {
		detail["replaced_by"] = replacedBy
	}
	_, err := a.Record.Commit(audit.Event{Type: "standing_end", Detail: detail})
	return err
}

// of returns a refusal of any of a write's operations, or an approval if each has one.
func (s *standingAnswers) of(w *write) (approval.Result, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.cover(w); g != nil {
		return g.result(), true
	}
	return approval.Result{}, false
}

// cover needs s.mu held.
func (s *standingAnswers) cover(w *write) (approved *standingAnswer) {
	covered := true
	for _, o := range w.Payload.Operations {
		at, admitted := w.operations[0], false
		at.Path = o.Path
		for _, g := range s.byPlace[placeOf(at, w.asked.Rule)] {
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

func (a *Arbiter) byStandingAnswer(ctx context.Context, r *outgoing) (_ policy.Decision, answered bool) {
	result, answered := a.standing.of(r.write)
	if !answered {
		return policy.Decision{}, false
	}
	if r.question != "" { // The answer has settled a question that showed this write.
		result.ID = r.question
	}
	d := a.concludeWrite(ctx, r, result)
	if result.Outcome != approval.Approved {
		a.explainRefusal(ctx, r, d)
	}
	return d, true
}

// concludeWrite screens what a standing answer lets out: nobody has read it, so it is as a write that a rule allows.
func (a *Arbiter) concludeWrite(ctx context.Context, r *outgoing, result approval.Result) policy.Decision {
	d := a.conclude(r.write.asked, result)
	if r.decidedBy(result); d.Verdict == policy.Allow && result.Answer.Standing != "" {
		return a.screen(ctx, r, d)
	}
	return d
}
