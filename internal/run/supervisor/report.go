package supervisor

import (
	"context"

	"sallyport/audit"
	"sallyport/internal/answer/reviewer"
	"sallyport/internal/record/report"
)

// completeReport adds to the record what only a run's end can tell: the forms, the checks and
// the reviewer's last word. The browsers must be gone, and the record still open.
func (r *Run) completeReport(last audit.Event) {
	forms, reviewed := r.guards.Pages.Forms(), len(r.Policy.Commits.Reviewer) > 0
	if len(forms)+len(r.Expect) == 0 && !reviewed {
		return
	}
	line, err := report.SaveForms(r.StateDir, r.ID, forms, report.Compare(r.Expect, forms))
	if err == nil {
		_, err = r.record.Commit(line) // It also puts on disk all that the reviewer's report is built from.
	}
	if err != nil {
		r.guards.Journal.Flag("sallyport", "The last state of the forms could not be kept: "+err.Error())
		return
	}
	if reviewed {
		r.reviewReport(last)
	}
}

func (r *Run) reviewReport(last audit.Event) {
	account := report.BuildEnding(r.StateDir, r.ID, last)
	switch verdict, err := reviewer.Final(context.Background(), r.Policy.Commits.Reviewer, account); {
	case err != nil:
		r.guards.Journal.Flag(reviewer.By, err.Error())
	case verdict.Flag && verdict.Note == "":
		r.guards.Journal.Flag(reviewer.By, "the report: flagged with no note")
	case verdict.Flag:
		r.guards.Journal.Flag(reviewer.By, "the report: "+verdict.Note)
	case verdict.Note != "":
		r.guards.Journal.Remark(reviewer.By, "the report: "+verdict.Note)
	}
}

// PrintReport prints a few lines of an ended run's report, and says whether all is well.
func (r *Run) PrintReport() (ok bool) {
	account := report.Build(r.StateDir, r.ID)
	if brief := account.Brief(); brief != "" {
		r.Notices.Say("%s", brief)
	}
	return account.Succeeded() && !r.guards.Journal.NeedsReview()
}
