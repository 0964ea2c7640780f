package arbiter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/audit"
)

const (
	withheld = "(not shown)"
	// A shorter password is removed only where it is a whole value: it would be found in ordinary text.
	minScrubbed        = 6
	maxSecretDocuments = 64
	maxSpelled         = 256 // bytes of one password that are looked for
	maxSecretsEach     = 32
)

// secrets holds, in memory only, what recent documents had in their password fields.
// A script may send those under any name, and a page may show them anywhere.
type secrets struct {
	mu        sync.Mutex
	documents []secretDocument
	filled    []secretDocument // passwords from the vault, kept for the whole run
	typed     typedTexts
}

type secretDocument struct {
	id        string
	values    []string
	spellings func() *regexp.Regexp
}

// SecretsRead replaces what is known of a document's password fields.
func (a *Arbiter) SecretsRead(document string, values []string) { a.secrets.note(document, values) }

func (s *secrets) note(document string, values []string) {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	if len(values) == 0 { // A page may empty the field before it sends the password.
		return
	}
	values = values[:min(len(values), maxSecretsEach)]
	spellings := sync.OnceValue(func() *regexp.Regexp { return spell(values) })
	s.mu.Lock()
	defer s.mu.Unlock()
	others := slices.DeleteFunc(s.documents, func(d secretDocument) bool { return d.id == document })
	s.documents = append(others[max(0, len(others)+1-maxSecretDocuments):], secretDocument{document, values, spellings})
}

func (s *secrets) noteFilled(name, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.filled, func(d secretDocument) bool { return d.id == name }) {
		values := []string{password}
		s.filled = append(s.filled, secretDocument{name, values, sync.OnceValue(func() *regexp.Regexp { return spell(values) })})
	}
}

// spell matches values in text and in addresses, where any character may be escaped, even twice.
func spell(values []string) *regexp.Regexp {
	var patterns []string
	// The longest first, or one that begins another would leave the other's end.
	for _, value := range slices.SortedFunc(slices.Values(values), func(x, y string) int { return len(y) - len(x) }) {
		if len(value) < minScrubbed {
			continue
		}
		var pattern strings.Builder
		for _, r := range strings.ToValidUTF8(value[:min(len(value), maxSpelled)], "") {
			if r == '"' || r == '\\' { // JSON or GraphQL inside a field
				pattern.WriteString(`(?:\\|%5[cC])*`)
			}
			pattern.WriteString("(?:" + regexp.QuoteMeta(string(r)) + "|(?i:")
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&pattern, "%%(?:25)?%02x", b)
			}
			if pattern.WriteString(")"); r == ' ' {
				pattern.WriteString(`|\+|%2[bB]`)
			}
			pattern.WriteString(")")
		}
		patterns = append(patterns, pattern.String())
	}
	if patterns == nil {
		return nil
	}
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

func (s *secrets) scrub(text string) string {
	s.mu.Lock()
	documents := slices.Concat(s.documents, s.filled)
	s.mu.Unlock()
	var found [][]int // in the text as it came, since two documents' passwords may overlap
	for _, document := range documents {
		if slices.Contains(document.values, text) {
			return withheld
		}
		if spellings := document.spellings(); spellings != nil {
			found = append(found, spellings.FindAllStringIndex(text, -1)...)
		}
	}
	return redact(text, found)
}

// redact replaces ranges of a text, taking those that overlap as one.
func redact(text string, ranges [][]int) string {
	if len(ranges) == 0 {
		return text
	}
	slices.SortFunc(ranges, slices.Compare)
	var clean strings.Builder
	done := 0
	for _, at := range ranges {
		if at[0] >= done {
			clean.WriteString(text[done:at[0]] + "REDACTED")
		}
		done = max(done, at[1])
	}
	return clean.String() + text[done:]
}

// unspoken is a text for the record or a log, which also hold nothing that a person has typed.
func (s *secrets) unspoken(text string) string { return s.typed.scrub(s.scrub(text)) }

// scrubbed is an event without passwords in its addresses, message or headers, and without what a person has typed.
func (s *secrets) scrubbed(e audit.Event) audit.Event {
	e.URL, e.Page, e.Message, e.Header = s.unspoken(e.URL), s.unspoken(e.Page), s.unspoken(e.Message), e.Header.Clone()
	if texts, _ := s.typed.now(); len(texts) > 0 && e.Detail != nil {
		e.Detail, _ = s.typed.detail(e.Detail).(map[string]any)
	}
	for _, values := range e.Header {
		for i, value := range values {
			values[i] = s.unspoken(value)
		}
	}
	return e
}
