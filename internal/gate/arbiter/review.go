package arbiter

import (
	"slices"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
)

const (
	// confirmWithin is how long after a press a confirmation page may be its result.
	confirmWithin = 2 * time.Minute
	maxForms      = 256 // the latest of one run
)

// Pressed notes a submit-like action.
func (a *Arbiter) Pressed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastPress = time.Now()
}

// Confirmed is a dry run's second check: if a page says that something was done, a commit may have been missed.
func (a *Arbiter) Confirmed(url, text string) {
	a.mu.Lock()
	suspect := time.Since(a.lastPress) < confirmWithin
	if suspect {
		a.lastPress = time.Time{}
	}
	a.mu.Unlock()
	if suspect {
		a.flag(audit.Event{Page: url, Message: "After a submit-like action, the page said: " + payload.ForRecord("", "", a.shown(text))})
	}
}

// Flag marks the run as needing review.
func (a *Arbiter) Flag(by, why string) {
	a.flag(audit.Event{Message: why, Detail: map[string]any{"by": by}})
}

func (a *Arbiter) flag(e audit.Event) {
	a.flagged.Store(true)
	e.Type = "needs_review"
	a.record(e)
}

// NeedsReview reports whether anything has flagged the run.
func (a *Arbiter) NeedsReview() bool { return a.flagged.Load() }

// Remark records a reviewer's note.
func (a *Arbiter) Remark(by, text string) {
	a.record(audit.Event{Type: "note", Message: text, Detail: map[string]any{"by": by}})
}

// FormsRead keeps each form's last state. A fresh copy of a form does not replace one that was filled in.
func (a *Arbiter) FormsRead(forms []dom.FormState) {
	if a.inCharge() != "" {
		return // They hold a person's text, perhaps before we have heard of it.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, form := range forms {
		form.URL, form.Name, form.Key = a.secrets.typed.scrub(a.address(form.URL)), a.secrets.unspoken(form.Name), a.secrets.unspoken(form.Key)
		for i := range form.Fields {
			f := &form.Fields[i]
			f.Name, f.Label = a.secrets.unspoken(f.Name), a.secrets.unspoken(f.Label)
			if f.Secret || a.secrets.unspoken(f.Value) != f.Value {
				f.Value, f.Values, f.Secret = "", nil, true
			}
		}
		path := parsed(form.URL)
		i := slices.IndexFunc(a.forms, func(old dom.FormState) bool {
			at := parsed(old.URL)
			return old.Key == form.Key && at.Host == path.Host && at.Path == path.Path
		})
		if i >= 0 && a.forms[i].Touched && !form.Touched {
			continue
		}
		if i < 0 && len(a.forms) == maxForms {
			i = 0
		}
		if i >= 0 {
			a.forms = slices.Delete(a.forms, i, i+1)
		}
		a.forms = append(a.forms, form)
	}
}

// Forms returns the last state of each form, the latest last.
func (a *Arbiter) Forms() []dom.FormState {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.forms)
}
