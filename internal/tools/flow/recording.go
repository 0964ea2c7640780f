package flow

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sallyport/audit/cardnumbers"
	"sallyport/audit/redact"
	"sallyport/internal/gate/payload"
)

var (
	placeholder = regexp.MustCompile(`(?i)sallyport-\S+-(user|password)`)
	codeField   = regexp.MustCompile(`(?i)\b(token|2fa|mfa|(verification|confirmation|authentication|authenticator|recovery|backup|access|login|sms|digit) code)\b|^\W*code\W*$`)
)

// Recording gathers the steps that follow one page, up to the first that may not be kept. Its methods do nothing on nil.
type Recording struct {
	page string
	flow Flow
	size int
}

// Record starts at a page.
func Record(start Page) *Recording {
	return &Recording{page: start.URL, flow: Flow{Start: start.fingerprint()}}
}

// Active reports whether it still takes steps.
func (r *Recording) Active() bool { return r != nil && r.flow.End == "" }

// Add takes a step that worked, and the page that followed.
func (r *Recording) Add(step Step, after Page) {
	if !r.Active() {
		return
	}
	r.size += len(step.URL) + len(step.Text) + len(step.Target.Name) + len(step.Target.Near)
	switch {
	case placeholder.MatchString(step.Text + " " + unescaped(step.URL)):
		r.Stop(SignIn)
	case step.sensitive():
		r.Stop(Sensitive)
	case len(r.flow.Steps) == maxSteps || r.size > maxText:
		r.Stop(TooLong)
	default:
		step.After = after.fingerprint()
		r.flow.Steps = append(r.flow.Steps, step)
	}
}

// Stop ends the flow here. The first reason stands.
func (r *Recording) Stop(why End) {
	if r.Active() {
		r.flow.End = why
	}
}

// Flow returns the address of the starting page, and what was gathered.
func (r *Recording) Flow() (page string, f Flow) {
	if r == nil {
		return "", Flow{}
	}
	return r.page, r.flow
}

// sensitive holds for whatever the record would mask, and for what is typed into a field for a code.
func (s Step) sensitive() bool {
	name := s.Target.Name
	if s.Text != "" && (payload.IsSecret(name) || codeField.MatchString(name) || masked(name, s.Text)) {
		return true
	}
	return masked("", name) || masked("", s.Target.Near) || secretAddress(s.URL)
}

func masked(label, text string) bool {
	// Word by word, since the record's redaction also cuts a long text.
	return cardnumbers.Cut(label, "", text) != text || slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return redact.Text(word) != word || !strings.Contains(word, "://") && looksSecret(word)
	})
}

func secretAddress(address string) bool {
	_, query, _ := strings.Cut(address, "?")
	return redact.URL(address) != address || masked("", unescaped(query)) ||
		slices.ContainsFunc(addressPart.FindAllString(address, -1), looksSecret)
}

// looksSecret asks the record's redaction about a value under a name that gives nothing away.
func looksSecret(value string) bool {
	probe := "?q=" + url.QueryEscape(value)
	return redact.URL(probe) != probe
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
