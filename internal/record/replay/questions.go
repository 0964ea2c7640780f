package replay

import (
	"cmp"
	"fmt"
	"slices"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/guard/injection"
)

const maxFindings = 5 // of one question, as on its card

func (b *builder) asked(e audit.Entry) {
	q := &Question{
		ID: label(detail(e, "id")), Kind: label(detail(e, "kind")), Summary: short(detail(e, "summary")),
		Fields: fields(e, "fields"), Facts: fields(e, "facts"), Warnings: []string{}, Findings: slices.Clone(b.findings),
	}
	for _, file := range objects(e, "attachments") {
		q.Fields = append(q.Fields, Field{"Attached", fmt.Sprintf("%s, %s bytes", label(scalar(file["name"])), label(scalar(file["size"])))})
	}
	if e.Detail["agent_supplied"] == true {
		q.Warnings = append(q.Warnings, "The agent made this page; the site did not send it.")
	}
	warnings, _ := e.Detail["warnings"].([]any)
	for _, text := range warnings {
		q.Warnings = append(q.Warnings, short(scalar(text)))
	}
	// A high finding stays for every question, since the agent may still be following it.
	b.findings = slices.DeleteFunc(b.findings, func(f approval.Finding) bool { return f.Severity != injection.High })

	s := b.keep(classDecision, e, Step{Kind: kindCommit, Actor: bySallyport, Title: "Asked: " + q.Summary, Question: q})
	b.count(s, Counts{Questions: 1})
	if s.cause = b.causingAction(e, clicked, keyed, inserted); s.kept() {
		b.questions[q.ID] = s
	}
	b.latest = s // A picture that comes before the answer still shows the action.
}

func (b *builder) answered(e audit.Entry) {
	s := b.questions[detail(e, "id")]
	if s == nil {
		return
	}
	q := b.alter(s).Question
	q.Outcome, q.By, q.Note = label(detail(e, "outcome")), label(detail(e, "by")), short(detail(e, "note"))
	if b.latest == s {
		b.setLatest(s)
	}
	q.Answered, q.Endpoint, q.Standing = e.Time, e.Detail["endpoint"] == true, label(detail(e, "standing"))
	switch {
	case q.Outcome == string(approval.Voided):
		q.Recheck = "changed"
	case q.Outcome == string(approval.Approved) && q.Kind == approval.KindPress:
		q.Recheck = "unchanged" // An approval of a press is recorded only after its second look.
	}
}

// concluded takes a press that waited for the question of s.
func (b *builder) concluded(s *Step, e audit.Entry) {
	b.alter(s)
	if e.Verdict == "allowed" {
		s.Reason, s.Message = "", "" // An earlier try may have been told to wait.
		if s.Question.Kind == approval.KindSignIn {
			s.Question.Recheck = "unchanged"
		}
		return
	}
	if s.Question.Outcome == string(approval.Approved) { // and stopped all the same
		b.blocked(e)
		return
	}
	b.count(s, Counts{Blocked: 1})
	s.Reason, s.Message = label(e.Reason), short(e.Message)
}

func (b *builder) found(e audit.Entry) {
	f := approval.Finding{
		Kind: label(detail(e, "kind")), Severity: label(detail(e, "severity")), Place: label(detail(e, "place")),
		Evidence: short(detail(e, "evidence")), Page: short(e.Page),
	}
	b.keep(classDecision, e, Step{
		Kind: kindFinding, Actor: byPage, Severity: f.Severity, Message: f.Evidence,
		Title: fmt.Sprintf("Found %s that may steer the agent (%s, %s)", hidingPlace(f.Place), f.Kind, f.Severity),
	})
	b.findings = slices.Insert(b.findings, 0, f)
	slices.SortStableFunc(b.findings, injection.Graver)
	b.findings = b.findings[:min(len(b.findings), maxFindings)]
}

func hidingPlace(place string) string {
	switch place {
	case injection.Label, injection.Comment:
		return "a " + place
	case injection.OffScreen:
		return "off-screen text"
	}
	return place + " text"
}

// objects skips the marker with which the record ends a list that it cut.
func objects(e audit.Entry, key string) (all []map[string]any) {
	list, _ := e.Detail[key].([]any)
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			all = append(all, object)
		}
	}
	return all
}

func fields(e audit.Entry, key string) []Field {
	all := []Field{}
	for _, f := range objects(e, key) {
		all = append(all, Field{label(cmp.Or(scalar(f["label"]), scalar(f["name"]))), short(scalar(f["value"]))})
	}
	if list, _ := e.Detail[key].([]any); len(list) > len(all) {
		all = append(all, Field{"…", "The record has no room for the rest."})
	}
	return all
}

// unaskedFields are those of a write or a press that no question shows. They have room of their own, so they crowd out no step.
func (b *builder) unaskedFields(e audit.Entry) []Field {
	switch all := fields(e, "fields"); {
	case len(all) == 0:
		return nil
	case b.spend(classFields, sizeOf(all)):
		return all
	}
	return noRoomForFields
}

var noRoomForFields = []Field{{"…", "The timeline has no room for these. `sallyport audit show --json` prints them."}}

const perItem = 32 // bytes beside its text

func sizeOf(fields []Field) (n int) {
	for _, f := range fields {
		n += perItem + len(f.Label) + len(f.Value)
	}
	return n
}

// size is about the memory that q takes.
func (q *Question) size() int {
	if q == nil {
		return 0
	}
	n := len(q.Summary) + sizeOf(q.Fields) + sizeOf(q.Facts)
	for _, text := range q.Warnings {
		n += perItem + len(text)
	}
	return n
}
