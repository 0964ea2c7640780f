package journal

import (
	"cmp"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/audit/cardnumbers"
	"sallyport/cdpgate"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Press records what was decided of a press. shown is the press as a question would show it.
func (j *Journal) Press(p pagestate.Press, shown approval.Question, question string, d policy.Decision) error {
	e := audit.Event{Type: "press", Layer: layerCDP, Page: shown.Page, Detail: map[string]any{
		"role": shown.Control.Role, "name": cardnumbers.Cut("", "", shown.Control.Name), "fields": j.recordedFields(j.typed.fields(shown.Fields)),
	}}
	if slices.ContainsFunc(shown.Fields, func(f approval.Field) bool { return f.Typed }) {
		e.Detail["typed"] = true
	}
	if question != "" {
		e.Detail["question"] = question
	}
	if p.Person && liveinput.CouldBeKey(shown.Control.Name) {
		delete(e.Detail, "name")
	}
	if p.Person && !p.Unprompted {
		j.endKeyRun()
		e.Detail["by"] = j.config.InCharge()
	}
	if d.Verdict != policy.Allow {
		j.block(e, "a press on "+shown.Page, d)
		return nil
	}
	// On disk first, as for a write: a commit by GET has no other line that must be.
	e.Verdict, e.Rule = "allowed", d.Rule
	return j.commit(e)
}

// Attempt records what was decided of a popup, a download or the like.
func (j *Journal) Attempt(attempt cdpgate.Attempt, d policy.Decision) error {
	if d.Verdict != policy.Allow {
		j.Refuse(attempt, d)
		return nil
	}
	e := attemptEvent(attempt)
	e.Verdict = "allowed"
	return j.Record(e)
}

// RefuseDisclosure records that the agent may not open an address, or with none type into a field.
func (j *Journal) RefuseDisclosure(method, address string, d policy.Decision) {
	j.block(attemptEvent(cdpgate.Attempt{What: method, URL: address}), cmp.Or(address, "typing into a field"), d)
}

// Refuse records a refusal of the CDP gate.
func (j *Journal) Refuse(attempt cdpgate.Attempt, d policy.Decision) {
	j.block(attemptEvent(attempt), strings.TrimSpace(attempt.What+" "+attempt.URL), d)
}

// Note records what the agent did, or what was quietly left undone.
func (j *Journal) Note(attempt cdpgate.Attempt, message string) {
	e := attemptEvent(attempt)
	e.Message = message
	if name, named := e.Detail["name"].(string); named {
		e.Detail["name"] = cardnumbers.Cut("", "", j.config.Passwords.Shown(name))
	}
	j.Add(e)
}

// Advise records a note, and tells the person once.
func (j *Journal) Advise(attempt cdpgate.Attempt, message string) {
	j.Note(attempt, message)
	go j.config.Notices.SayOnce("%s", message)
}

// RendererCrashed records and counts a page or frame that lost its renderer. The run goes on.
func (j *Journal) RendererCrashed(attempt cdpgate.Attempt) {
	j.config.Counters.Crashed("renderer")
	j.Note(attempt, "The renderer of this page or frame crashed.")
}

func attemptEvent(attempt cdpgate.Attempt) audit.Event {
	return audit.Event{
		Type: "cdp", Layer: layerCDP, Method: attempt.What, URL: attempt.URL, Page: attempt.Page, Detail: attempt.Detail,
	}
}
