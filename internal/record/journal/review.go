package journal

import "sallyport/audit"

// Flag marks the run as needing review.
func (j *Journal) Flag(by, why string) {
	j.flag(audit.Event{Message: why, Detail: map[string]any{"by": by}})
}

// FlagPage is Flag for something that a page said.
func (j *Journal) FlagPage(page, why string) { j.flag(audit.Event{Page: page, Message: why}) }

func (j *Journal) flag(e audit.Event) {
	j.flagged.Store(true)
	e.Type = "needs_review"
	j.Add(e)
}

// NeedsReview reports whether anything has flagged the run.
func (j *Journal) NeedsReview() bool { return j.flagged.Load() }

// Remark records a reviewer's note.
func (j *Journal) Remark(by, text string) {
	j.Add(audit.Event{Type: "note", Message: text, Detail: map[string]any{"by": by}})
}
