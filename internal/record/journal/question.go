package journal

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/audit/cardnumbers"
	"sallyport/audit/redact"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// Opened records a question, with what a standing answer to it would cover.
func (j *Journal) Opened(q approval.Question, operations []policy.Operation, concern arbiter.Concern) error {
	q = j.typed.question(q)
	var facts, attachments, warnings []any
	for _, f := range q.Facts {
		facts = append(facts, map[string]any{"label": f.Label, "value": cardnumbers.Cut(f.Label, "", f.Value), "source": f.Source})
	}
	for _, f := range q.Attachments {
		attachments = append(attachments, map[string]any{"field": f.Field, "name": f.Name, "size": f.Size, "sha256": f.SHA256})
	}
	for _, text := range q.Warnings {
		warnings = append(warnings, cardnumbers.Cut("", "", text))
	}
	e := audit.Event{Type: "question", Page: q.Page, Rule: q.Rule, Detail: map[string]any{
		"id": q.ID, "kind": q.Kind, "summary": cardnumbers.Cut("", "", q.Summary), "agent_supplied": q.Supplied,
		"fields": j.recordedFields(q.Fields), "facts": facts, "attachments": attachments, "warnings": warnings,
	}}
	if q.Request != nil {
		e.Method, e.URL = q.Request.Method, q.Request.URL
	}
	j.noteOperations(e.Detail, operations)
	maps.Copy(e.Detail, concern.Detail)
	stands := len(q.Operations) > 0 && q.Kind != approval.KindExfiltration
	for key, holds := range map[string]bool{
		"background": q.Background, "sends": len(q.Held) > 0 || stands || q.Kind == approval.KindSignIn && q.Request != nil,
		"typed": slices.ContainsFunc(q.Fields, func(f approval.Field) bool { return f.Typed }),
	} {
		if holds {
			e.Detail[key] = true
		}
	}
	if _, err := j.config.Record.Record(e); err != nil {
		return err
	}
	if j.config.Asked != nil && q.PNG != nil {
		j.config.Asked(q.ID, q.PNG)
	}
	j.config.Counters.QuestionOpened()
	return nil
}

// Closed records, on disk, how a question ended.
func (j *Journal) Closed(q approval.Question, outcome approval.Outcome, answer approval.Answer) error {
	detail := map[string]any{
		"id": q.ID, "kind": q.Kind, "outcome": string(outcome), "by": answer.By, "endpoint": answer.Endpoint, "note": answer.Note,
	}
	if answer.Standing != "" {
		detail["standing"] = answer.Standing
	}
	_, err := j.config.Record.Commit(audit.Event{Type: "answer", Detail: detail})
	if err != nil && outcome == approval.Approved {
		outcome = approval.Withdrawn
	}
	j.config.Counters.QuestionClosed(q.Kind, string(outcome))
	if answer.By != "" && answer.By != approval.Reviewer && answer.Standing == "" {
		j.config.Counters.AnswerTook(q.Age())
	}
	return err
}

// StandingEnded records, on disk, that a standing answer was taken back, or replaced by the answer to another question.
func (j *Journal) StandingEnded(ended approval.Standing, by, replacedBy string) error {
	detail := map[string]any{"id": ended.ID, "question": ended.Question, "by": by}
	if replacedBy != "" {
		detail["replaced_by"] = replacedBy
	}
	_, err := j.config.Record.Commit(audit.Event{Type: "standing_end", Detail: detail})
	return err
}

func (j *Journal) recordedFields(fields []approval.Field) []any {
	recorded := make([]any, len(fields))
	for i, f := range fields {
		recorded[i] = map[string]any{"label": f.Label, "name": f.Name, "value": j.recordedValue(f)}
	}
	return recorded
}

// recordedValue keeps of a query no more than its address does, and of a body no credential.
func (j *Journal) recordedValue(f approval.Field) string {
	if name, inQuery := strings.CutPrefix(f.Name, payload.QueryPrefix); inQuery {
		f.Value = redact.Parameter(name, f.Value)
	} else if f.Typed && j.config.Typing.Is(f.Value) { // Such as a "promo_code": its name alone makes it no credential.
		f.Value = redact.Field("", f.Value)
	} else if f.Value != mask.Withheld {
		f.Value = redact.Field(f.Name, f.Value)
	}
	return cardnumbers.Cut(f.Label, f.Name, f.Value)
}

// noteOperations adds operations to a line of the record, for `learn` and the report, unless they hold what the record may not.
func (j *Journal) noteOperations(detail map[string]any, operations []policy.Operation) {
	text, _ := json.Marshal(operations) // They are strings.
	if len(operations) > 0 && len(operations) <= arbiter.MaxOffered && j.config.InCharge() == "" && j.Masked(string(text)) == string(text) &&
		!slices.ContainsFunc(operations, func(o policy.Operation) bool { return !j.fitForRecord(o) }) {
		detail["operations"] = operations
	}
}

func (j *Journal) fitForRecord(o policy.Operation) bool {
	for name, values := range o.Fields {
		if text := strings.Join(values, " "); !strings.HasPrefix(text, "sha256:") && j.recordedValue(approval.Field{Name: name, Value: text}) != text {
			return false
		}
	}
	return true
}
