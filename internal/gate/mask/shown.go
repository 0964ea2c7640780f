package mask

import (
	"fmt"
	"net/url"
	"unicode/utf8"

	"sallyport/audit/redact"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
)

const (
	// MaxName is the longest name in a question's summary, in runes.
	MaxName       = 200
	maxShownValue = 64 << 10 // bytes //limit:shown-value
)

// Field is a request's field as a question shows it. secret says that the page took it for a password.
func (s *Passwords) Field(entry dom.Entry, secret bool) approval.Field {
	if secret || payload.IsSecret(entry.Name) || payload.IsToken(entry.Name) {
		entry.Value = Withheld
	}
	name := s.Shown(entry.Name)
	return approval.Field{Label: name, Name: name, Value: s.Shown(redact.Passwords(entry.Value, Withheld))}
}

// Address is Shown for an address, which also loses what looks like a credential.
func (s *Passwords) Address(url string) string { return s.Shown(redact.URL(url)) }

// Endpoint is Address without the query.
func (s *Passwords) Endpoint(u *url.URL) string {
	return s.Address(u.Scheme + "://" + u.Host + u.EscapedPath())
}

// Shown is a page's text without passwords, and cut in a way that says so.
func (s *Passwords) Shown(text string) string {
	if text = s.Scrub(text); len(text) <= maxShownValue {
		return text
	}
	end := maxShownValue
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s… (%d more bytes are not shown)", text[:end], len(text)-end)
}
