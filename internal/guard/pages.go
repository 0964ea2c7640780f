package guard

import (
	"slices"
	"sync"
	"time"

	"sallyport/audit/cardnumbers"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/typing"
	"sallyport/internal/record/journal"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
)

const (
	// confirmWithin is how long after a press a confirmation page may be its result.
	confirmWithin = 2 * time.Minute
	maxForms      = 256 // the latest of one run //limit:report-forms
)

// Pages keeps what the CDP gate reads from a run's pages. It decides nothing.
type Pages struct {
	typed     *typing.Texts
	passwords *mask.Passwords
	journal   *journal.Journal
	inCharge  func() string

	mu        sync.Mutex
	forms     []dom.FormState
	lastPress time.Time
}

// Typing notes text that the agent puts into a tab.
func (p *Pages) Typing(tab pagestate.Tab, text string, continues bool) {
	p.typed.Typing(tab, text, continues)
}

// SecretsRead replaces what is known of a document's password fields.
func (p *Pages) SecretsRead(document string, values []string) { p.passwords.Read(document, values) }

// Pressed notes a submit-like action.
func (p *Pages) Pressed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastPress = time.Now()
}

// Confirmed is a dry run's second check: if a page says that something was done, a commit may have been missed.
func (p *Pages) Confirmed(url, text string) {
	p.mu.Lock()
	suspect := time.Since(p.lastPress) < confirmWithin
	if suspect {
		p.lastPress = time.Time{}
	}
	p.mu.Unlock()
	if suspect {
		p.journal.FlagPage(url, "After a submit-like action, the page said: "+cardnumbers.Cut("", "", p.passwords.Shown(text)))
	}
}

// FormsRead keeps each form's last state. A fresh copy of a form does not replace one that was filled in.
func (p *Pages) FormsRead(forms []dom.FormState) {
	if p.inCharge() != "" {
		return // They hold a person's text, perhaps before we have heard of it.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, form := range forms {
		form.URL, form.Name, form.Key = p.journal.MaskedAddress(form.URL), p.journal.Masked(form.Name), p.journal.Masked(form.Key)
		for i := range form.Fields {
			f := &form.Fields[i]
			f.Name, f.Label = p.journal.Masked(f.Name), p.journal.Masked(f.Label)
			if f.Secret || p.journal.Masked(f.Value) != f.Value {
				f.Value, f.Values, f.Secret = "", nil, true
			}
		}
		path := weburl.ParseOrEmpty(form.URL)
		i := slices.IndexFunc(p.forms, func(old dom.FormState) bool {
			at := weburl.ParseOrEmpty(old.URL)
			return old.Key == form.Key && at.Host == path.Host && at.Path == path.Path
		})
		if i >= 0 && p.forms[i].Touched && !form.Touched {
			continue
		}
		if i < 0 && len(p.forms) == maxForms {
			i = 0
		}
		if i >= 0 {
			p.forms = slices.Delete(p.forms, i, i+1)
		}
		p.forms = append(p.forms, form)
	}
}

// Forms returns the last state of each form, the latest last.
func (p *Pages) Forms() []dom.FormState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.forms)
}

const maxTitle = 300 // characters

// Shown is a live frame whose texts are fit for a person to see.
func (p *Pages) Shown(f liveinput.Frame) liveinput.Frame {
	title := cardnumbers.Cut("", "", p.passwords.Scrub(f.Title))
	f.URL, f.Title, f.Dialog = p.passwords.Address(f.URL), plaintext.Line(title, maxTitle), p.passwords.Shown(f.Dialog)
	return f
}
