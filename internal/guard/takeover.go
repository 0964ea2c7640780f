package guard

import (
	"context"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/credentials"
	"sallyport/internal/guard/exfiltration"
	"sallyport/internal/record/journal"
	"sallyport/policy"
)

// Takeover tells all whom it concerns what a person does who has taken a page over.
type Takeover struct {
	arbiter      *arbiter.Arbiter
	journal      *journal.Journal
	credentials  *credentials.Guard
	exfiltration *exfiltration.Guard
}

// Begin withdraws the open questions and ends every permit. page is where the person begins, and key is for the digests of their keys.
func (t Takeover) Begin(by, page string, key []byte) {
	t.journal.DigestWith(key)
	t.arbiter.TakeOver(by)
	t.credentials.TakeOver()
	t.exfiltration.TakeOver(page)
}

// End ends the person's permits.
func (t Takeover) End() { t.arbiter.HandBack() }

// PersonActs refuses a click or the like that cannot be recorded.
func (t Takeover) PersonActs(action liveinput.PersonAction) policy.Decision {
	if t.journal.PersonActs(action) != nil {
		return arbiter.NotRecorded().Decision()
	}
	return policy.Decision{Verdict: policy.Allow}
}

// PersonTypes is told of text before the page is.
func (t Takeover) PersonTypes(_ context.Context, typing pagestate.Typing) {
	t.arbiter.PersonTyped(typing, t.journal.PersonTypes(typing))
}

// FieldHolds gives the value of a field that they have typed into.
func (t Takeover) FieldHolds(field pagestate.TypedField, value string) {
	t.journal.FieldHolds(field, value)
}
