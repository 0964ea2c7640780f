package replay

import (
	"cmp"

	"sallyport/internal/report"
)

// Verdict is the report's judgement of a run that is over.
type Verdict struct {
	Status string   `json:"status"`
	Label  string   `json:"label"`
	Why    []string `json:"why"` // each problem, and what the counts leave out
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
