package arbiter

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	withheld = "(not shown)"
	// A shorter password is removed only where it is a whole value: it would be found in ordinary text.
	minScrubbed        = 6
	maxSecretDocuments = 64
	maxSecretsEach     = 32
)

// secrets holds, in memory only, what recent documents had in their password fields.
// A script may send those under any name, and a page may show them anywhere.
type secrets struct {
	mu        sync.Mutex
	documents []secretDocument
}

type secretDocument struct {
	id     string
	values []string
}

// SecretsRead replaces what is known of a document's password fields.
func (a *Arbiter) SecretsRead(document string, values []string) { a.secrets.note(document, values) }

func (s *secrets) note(document string, values []string) {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	if len(values) == 0 { // A page may empty the field before it sends the password.
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	others := slices.DeleteFunc(s.documents, func(d secretDocument) bool { return d.id == document })
	s.documents = append(others[max(0, len(others)+1-maxSecretDocuments):], secretDocument{document, values[:min(len(values), maxSecretsEach)]})
}

func (s *secrets) scrub(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, document := range s.documents {
		for _, value := range document.values {
			if text == value {
				return withheld
			}
			if len(value) >= minScrubbed {
				text = strings.ReplaceAll(strings.ReplaceAll(text, value, withheld), url.QueryEscape(value), "REDACTED")
			}
		}
	}
	return text
}
