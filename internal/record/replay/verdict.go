package replay

import (
	"cmp"
	"fmt"

	"sallyport/audit/records"
	"sallyport/internal/record/report"
)

// Verdict is the report's judgement of a run that is over.
type Verdict struct {
	Status string   `json:"status"`
	Label  string   `json:"label"`
	Why    []string `json:"why,omitempty"` // each problem, and what the counts leave out
}

var verdictLabels = map[string]string{
	report.OK: "Nothing needs review", report.NeedsReview: "Needs review", report.Running: "Still running",
	report.Unconfirmed: "A write has no answer", report.CutShort: "Cut short", report.BrowserFailed: "A browser failed",
	report.NoBrowser: "No browser was started", report.ExpectFailed: "Not as expected",
	report.Unsent: "Typed values were not sent", report.AgentFailed: "The agent failed",
}

func verdictOf(r *report.Report) *Verdict {
	v := &Verdict{Status: r.Status, Label: cmp.Or(verdictLabels[r.Status], r.Status)}
	for _, problem := range r.Problems {
		v.Why = append(v.Why, problem.Text)
	}
	v.Why = append(v.Why, r.Coverage())
	return v
}

var verificationLabels = map[string]string{Whole: "Verified", Live: "Live", Unfinished: "Unfinished", Broken: "Broken record"}

// verification words what [report.Verify] returns.
func verification(whole records.Report, err error) Verification {
	state, message := Unfinished, fmt.Sprintf("The run did not end in order. Of its %d lines, the first %d are signed.", whole.Lines, whole.Signed)
	switch {
	case err != nil:
		state, message = Broken, "The record does not verify, so what is shown may be wrong or incomplete: "+short(err.Error())+"."
	case whole.Closed:
		state, message = Whole, fmt.Sprintf("The record verifies: all %d lines are chained and signed.", whole.Lines)
	case whole.Live:
		state, message = Live, "The run is live, and its record verifies so far."
	}
	if err == nil && whole.Lost > 0 {
		message += fmt.Sprintf(" %s could not be recorded.", counted(int(whole.Lost), "event"))
	}
	return Verification{state, verificationLabels[state], message}
}
