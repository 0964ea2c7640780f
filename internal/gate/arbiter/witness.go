package arbiter

import (
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/payload"
)

// witness records and counts the board's questions.
type witness struct{ *Arbiter }

func (w witness) Holding(held bool) {
	if w.Hold != nil {
		w.Hold(held)
	}
}

func (w witness) Opened(q approval.Question) error {
	var facts, attachments, warnings []any
	for _, f := range q.Facts {
		facts = append(facts, map[string]any{"label": f.Label, "value": payload.ForRecord(f.Label, "", f.Value), "source": f.Source})
	}
	for _, f := range q.Attachments {
		attachments = append(attachments, map[string]any{"field": f.Field, "name": f.Name, "size": f.Size, "sha256": f.SHA256})
	}
	for _, text := range q.Warnings {
		warnings = append(warnings, payload.ForRecord("", "", text))
	}
	e := audit.Event{Type: "question", Page: q.Page, Rule: q.Rule, Detail: map[string]any{
		"id": q.ID, "kind": q.Kind, "summary": payload.ForRecord("", "", q.Summary), "agent_supplied": q.Supplied,
		"fields": w.recordedFields(q.Fields), "facts": facts, "attachments": attachments, "warnings": warnings,
	}}
	if q.Request != nil {
		e.Method, e.URL = q.Request.Method, q.Request.URL
	}
	operations, crossing := w.standing.askedIn(q.ID)
	w.noteOperations(e.Detail, operations)
	w.noteCrossing(e.Detail, crossing)
	stands := len(q.Operations) > 0 && q.Kind != approval.KindExfiltration
	for key, holds := range map[string]bool{
		"background": q.Background, "sends": len(q.Held) > 0 || stands || q.Kind == approval.KindSignIn && q.Request != nil,
		"typed": slices.ContainsFunc(q.Fields, func(f approval.Field) bool { return f.Typed }),
	} {
		if holds {
			e.Detail[key] = true
		}
	}
	if _, err := w.Record.Record(e); err != nil {
		w.forget(q, approval.Withdrawn, approval.Answer{})
		return err
	}
	w.passPicture(q)
	w.Counters.QuestionOpened()
	return nil
}

func (w witness) Closed(q approval.Question, outcome approval.Outcome, answer approval.Answer) error {
	detail := map[string]any{
		"id": q.ID, "kind": q.Kind, "outcome": string(outcome), "by": answer.By, "endpoint": answer.Endpoint, "note": answer.Note,
	}
	if answer.Standing != "" {
		detail["standing"] = answer.Standing
	}
	_, err := w.Record.Commit(audit.Event{Type: "answer", Detail: detail})
	if err != nil && outcome == approval.Approved {
		outcome = approval.Withdrawn
	}
	w.Counters.QuestionClosed(q.Kind, string(outcome))
	if answer.By != "" && answer.By != approval.Reviewer && answer.Standing == "" {
		w.Counters.AnswerTook(q.Age())
	}
	w.forget(q, outcome, answer)
	return err
}

func (w witness) forget(q approval.Question, outcome approval.Outcome, answer approval.Answer) {
	w.earlier.noteOutcome(q.ID, outcome)
	w.extend(q.ID, outcome, answer)
	w.lanes.noteAnswer(answer.By != "" && answer.By != approval.Reviewer)
	w.dropPicture(q)
}

func (a *Arbiter) recordedFields(fields []approval.Field) []any {
	recorded := make([]any, len(fields))
	for i, f := range fields {
		recorded[i] = map[string]any{"label": f.Label, "name": f.Name, "value": a.recordedValue(f)}
	}
	return recorded
}

// recordedValue keeps of a query no more than its address does, and of a body no credential.
func (a *Arbiter) recordedValue(f approval.Field) string {
	if name, inQuery := strings.CutPrefix(f.Name, payload.QueryPrefix); inQuery {
		f.Value = audit.RedactParameter(name, f.Value)
	} else if f.Typed && a.typing.is(f.Value) { // Such as a "promo_code": its name alone makes it no credential.
		f.Value = audit.RedactField("", f.Value)
	} else if f.Value != withheld {
		f.Value = audit.RedactField(f.Name, f.Value)
	}
	return payload.ForRecord(f.Label, f.Name, f.Value)
}
