package arbiter

import (
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/mask"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxStanding = 4096 // answers that stand in one run, past which no more are offered //limit:standing-answers
	// MaxOffered is how many operations one question offers a standing answer for.
	MaxOffered       = 64
	maxShownOverlaps = 3

	overrulesRefusal = "A standing refusal covers some of these writes. Approving sends them all the same."
)

// asking is an open question, as far as standing answers bear on it.
type asking struct {
	offers  []offer
	writes  []*write // that it holds or predicts
	concern Concern  // instead, for a guard's question
}

// offer is an operation, or data's way to a host, that an answer could stand for.
type offer struct {
	place     string // only what has the same place can be covered
	operation policy.Operation
	rule      string // that asked
	host      string // of a concern, in place of an operation
	sources   []string
	shown     approval.Operation
}

// placeOf has the rule in it, since an answer does not stand for another rule's question.
func placeOf(o policy.Operation, rule string) string {
	return fmt.Sprint(o.Methods, o.Host, o.Path, " ", rule)
}

// hostPlace is the place of no operation, so an answer to a concern covers no write.
func hostPlace(host string) string { return "host " + host }

// asking needs s.mu held.
func (s *StandingAnswers) asking(id string) *asking {
	if s.asked[id] == nil {
		s.asked[id] = &asking{}
	}
	return s.asked[id]
}

// offer needs s.mu held.
func (s *StandingAnswers) offer(id string, q *approval.Question, o offer) {
	same := func(other approval.Operation) bool {
		return other.Name == o.shown.Name && slices.Equal(other.Free, o.shown.Free)
	}
	if len(s.given) < maxStanding && len(q.Operations) < MaxOffered && !slices.ContainsFunc(q.Operations, same) {
		asked := s.asking(id)
		q.Operations, asked.offers = append(q.Operations, o.shown), append(asked.offers, o)
	}
}

// offerWrite says in a question what an answer for the rest of the run would cover.
func (s *StandingAnswers) offerWrite(id string, q *approval.Question, w *write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.Kind != approval.KindPress || !q.Supplied { // Such a press asks whatever its request would get.
		asked := s.asking(id)
		asked.writes = append(asked.writes, w)
	}
	for _, o := range w.RuleOperations {
		shown := approval.Operation{Name: s.passwords.Shown(o.String()), Free: []string{}, Rule: s.passwords.Shown(s.policy.Suggest([]policy.Operation{o}))}
		for _, name := range o.Free {
			shown.Free = append(shown.Free, s.passwords.Shown(name))
		}
		if o.Free == nil {
			shown.Free = []string{"every other field"}
		}
		s.offer(id, q, offer{place: placeOf(o, w.judged.Rule), operation: o, rule: w.judged.Rule, shown: shown})
	}
}

// offerConcern is offerWrite for a guard's question.
func (s *StandingAnswers) offerConcern(id string, q *approval.Question, c Concern) {
	if c.Host == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asking(id).concern = c
	s.offer(id, q, offer{place: hostPlace(c.Host), host: c.Host, sources: c.Sources, shown: c.Offer})
}

// askedIn returns a copy of what is known of an open question.
func (s *StandingAnswers) askedIn(id string) (operations []policy.Operation, c Concern) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked[id]
	if asked == nil {
		return nil, c
	}
	for _, o := range asked.offers {
		if o.host == "" {
			operations = append(operations, o.operation)
		}
	}
	return operations, asked.concern
}

// settler tells the queue what standing answers make of its questions.
type settler struct{ *StandingAnswers }

func (s settler) Unasked(q approval.Question) {
	s.extend(q.ID, approval.Withdrawn, approval.Answer{})
}

func (s settler) Settles(q *approval.Question) (approval.Answer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked[q.ID]
	if asked == nil {
		return approval.Answer{}, false
	}
	if result, settled := s.settling(asked, max(len(q.Held), 1)).result(); settled {
		return result.Answer, true
	}
	q.Warnings = slices.DeleteFunc(slices.Clone(q.Warnings), func(text string) bool { return text == overrulesRefusal })
	if slices.ContainsFunc(asked.writes, func(w *write) bool { g := s.cover(w); return g != nil && !g.Approve }) {
		q.Warnings = append(q.Warnings, overrulesRefusal)
	}
	q.Operations = slices.Clone(q.Operations)
	for i, o := range asked.offers {
		q.Operations[i].Ends = overlapText("A standing refusal would end the approval", s.overlapping(o, true))
		q.Operations[i].Leaves = overlapText("Where both fit, a standing approval would give way to the refusal", s.overlapping(o, false))
	}
	return approval.Answer{}, false
}

// settling returns an answer only if all of a question's writes would get it. The caller holds s.mu.
func (s *StandingAnswers) settling(asked *asking, writes int) (first *standingAnswer) {
	if asked.concern.Host != "" {
		return s.coverConcern(asked.concern)
	}
	if len(asked.writes) != writes {
		return nil
	}
	for _, w := range asked.writes {
		g := s.cover(w)
		if first == nil {
			first = g
		}
		if g == nil || g.Approve != first.Approve {
			return nil
		}
	}
	return first
}

// overlapping lists the approvals, or the refusals, that may cover some of the same writes. The caller holds s.mu.
func (s *StandingAnswers) overlapping(o offer, approvals bool) (found []*standingAnswer) {
	for _, g := range s.byPlace[o.place] {
		if o.host == "" && g.Approve == approvals && g.operation.Overlaps(o.operation.Pattern) {
			found = append(found, g)
		}
	}
	return found
}

func overlapText(effect string, others []*standingAnswer) string {
	if len(others) == 0 {
		return ""
	}
	var given []string
	for _, g := range others[:min(len(others), maxShownOverlaps)] {
		given = append(given, fmt.Sprintf("in question %s by %s", g.Question, plaintext.Line(g.By, mask.MaxName)))
	}
	if more := len(others) - len(given); more > 0 {
		given = append(given, fmt.Sprint(more, " more"))
	}
	return effect + " given " + strings.Join(slices.Compact(given), ", and ") + "."
}
