package arbiter

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxStanding      = 4096 // answers that stand in one run, past which no more are offered
	maxOffered       = 64   // of one question
	maxShownOverlaps = 3

	overrulesRefusal = "A standing refusal covers some of these writes. Approving sends them all the same."
)

// asking is an open question, as far as standing answers bear on it.
type asking struct {
	offers   []offer
	writes   []*write // that it holds or predicts
	crossing crossing // instead, for a question of the breaker's
}

// offer is an operation, or data's way to a host, that an answer could stand for.
type offer struct {
	place     string // only what has the same place can be covered
	operation policy.Operation
	rule      string // that asked
	crossing
	shown approval.Operation
}

// placeOf has the rule in it, since an answer does not stand for another rule's question.
func placeOf(o policy.Operation, rule string) string {
	return fmt.Sprint(o.Methods, o.Host, o.Path, " ", rule)
}

// asking needs s.mu held.
func (s *standingAnswers) asking(id string) *asking {
	if s.asked[id] == nil {
		s.asked[id] = &asking{}
	}
	return s.asked[id]
}

// offer needs s.mu held.
func (s *standingAnswers) offer(id string, q *approval.Question, o offer) {
	same := func(other approval.Operation) bool {
		return other.Name == o.shown.Name && slices.Equal(other.Free, o.shown.Free)
	}
	if len(s.given) < maxStanding && len(q.Operations) < maxOffered && !slices.ContainsFunc(q.Operations, same) {
		asked := s.asking(id)
		q.Operations, asked.offers = append(q.Operations, o.shown), append(asked.offers, o)
	}
}

// offerStanding says in a question what an answer for the rest of the run would cover.
func (a *Arbiter) offerStanding(id string, q *approval.Question, w *write) {
	s := &a.standing
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.Kind != approval.KindPress || !q.Supplied { // Such a press asks whatever its request would get.
		asked := s.asking(id)
		asked.writes = append(asked.writes, w)
	}
	for _, o := range w.operations {
		shown := approval.Operation{Name: a.shown(o.String()), Free: []string{}, Rule: a.shown(policy.Suggest([]policy.Operation{o}))}
		for _, name := range o.Free {
			shown.Free = append(shown.Free, a.shown(name))
		}
		if o.Free == nil {
			shown.Free = []string{"every other field"}
		}
		s.offer(id, q, offer{place: placeOf(o, w.asked.Rule), operation: o, rule: w.asked.Rule, shown: shown})
	}
}

// askedIn returns a copy of what is known of an open question.
func (s *standingAnswers) askedIn(id string) (operations []policy.Operation, c crossing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked[id]
	if asked == nil {
		return nil, c
	}
	for _, o := range asked.offers {
		if o.to == "" {
			operations = append(operations, o.operation)
		}
	}
	return operations, asked.crossing
}

// settler tells the board what standing answers make of its questions.
type settler struct{ *Arbiter }

func (s settler) Unasked(q approval.Question) {
	s.extend(q.ID, approval.Withdrawn, approval.Answer{})
	s.dropPicture(q)
}

func (s settler) Settles(q *approval.Question) (approval.Answer, bool) {
	s.standing.mu.Lock()
	defer s.standing.mu.Unlock()
	asked := s.standing.asked[q.ID]
	if asked == nil {
		return approval.Answer{}, false
	}
	if g := s.standing.settling(asked, max(len(q.Held), 1)); g != nil {
		return g.result().Answer, true
	}
	q.Warnings = slices.DeleteFunc(slices.Clone(q.Warnings), func(text string) bool { return text == overrulesRefusal })
	if slices.ContainsFunc(asked.writes, func(w *write) bool { g := s.standing.cover(w); return g != nil && !g.Approve }) {
		q.Warnings = append(q.Warnings, overrulesRefusal)
	}
	q.Operations = slices.Clone(q.Operations)
	for i, o := range asked.offers {
		q.Operations[i].Ends = overlapText("A standing refusal would end the approval", s.standing.overlapping(o, true))
		q.Operations[i].Leaves = overlapText("Where both fit, a standing approval would give way to the refusal", s.standing.overlapping(o, false))
	}
	return approval.Answer{}, false
}

// settling returns an answer only if all of a question's writes would get it. The caller holds s.mu.
func (s *standingAnswers) settling(asked *asking, writes int) (first *standingAnswer) {
	if asked.crossing.crosses() {
		return s.coverCrossing(asked.crossing)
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
func (s *standingAnswers) overlapping(o offer, approvals bool) (found []*standingAnswer) {
	for _, g := range s.byPlace[o.place] {
		if o.to == "" && g.Approve == approvals && g.operation.Overlaps(o.operation.Pattern) {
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
		given = append(given, fmt.Sprintf("in question %s by %s", g.Question, plaintext.Line(g.By, maxShownName)))
	}
	if more := len(others) - len(given); more > 0 {
		given = append(given, fmt.Sprint(more, " more"))
	}
	return effect + " given " + strings.Join(slices.Compact(given), ", and ") + "."
}

// noteOperations adds operations to a line of the record, for `learn` and the report, unless they hold what the record may not.
func (a *Arbiter) noteOperations(detail map[string]any, operations []policy.Operation) {
	text, _ := json.Marshal(operations) // They are strings.
	if len(operations) > 0 && len(operations) <= maxOffered && a.inCharge() == "" && a.secrets.unspoken(string(text)) == string(text) &&
		!slices.ContainsFunc(operations, func(o policy.Operation) bool { return !a.fitForRecord(o) }) {
		detail["operations"] = operations
	}
}

func (a *Arbiter) fitForRecord(o policy.Operation) bool {
	for name, values := range o.Fields {
		if text := strings.Join(values, " "); !strings.HasPrefix(text, "sha256:") && a.recordedValue(approval.Field{Name: name, Value: text}) != text {
			return false
		}
	}
	return true
}
