// Package mask keeps passwords out of what a person is shown. It is core, since all that a question shows passes through it.
package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// Withheld stands in the place of a whole value.
	Withheld = "(not shown)"
	// MinScrubbed is the shortest password that is looked for within a text. A shorter one is removed only where it is a whole value: it would be found in ordinary text.
	MinScrubbed = 6
	// MinDerived is the shortest value, in characters, that may be a password's hash or encoding.
	MinDerived = 12

	maxSecretDocuments = 64
	maxSpelled         = 256 // bytes of one password that are looked for
	maxSecretsEach     = 32
)

// Passwords holds, in memory only, what recent documents had in their password fields.
// A script may send those under any name, and a page may show them anywhere. The zero value is ready.
type Passwords struct {
	mu        sync.Mutex
	documents []secretDocument
	filled    []secretDocument // passwords from the vault, kept for the whole run
}

type secretDocument struct {
	id        string
	values    []string
	spellings func() *regexp.Regexp
}

// Read replaces what is known of a document's password fields.
func (s *Passwords) Read(document string, values []string) {
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	if len(values) == 0 { // A page may empty the field before it sends the password.
		return
	}
	values = values[:min(len(values), maxSecretsEach)]
	spellings := sync.OnceValue(func() *regexp.Regexp { return Spell(values) })
	s.mu.Lock()
	defer s.mu.Unlock()
	others := slices.DeleteFunc(s.documents, func(d secretDocument) bool { return d.id == document })
	s.documents = append(others[max(0, len(others)+1-maxSecretDocuments):], secretDocument{document, values, spellings})
}

// Keep notes a stored password that a page is given.
func (s *Passwords) Keep(name, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.filled, func(d secretDocument) bool { return d.id == name }) {
		values := []string{password}
		s.filled = append(s.filled, secretDocument{name, values, sync.OnceValue(func() *regexp.Regexp { return Spell(values) })})
	}
}

// Spell matches values in text and in addresses, where any character may be escaped, even twice.
func Spell(values []string) *regexp.Regexp {
	var patterns []string
	// The longest first, or one that begins another would leave the other's end.
	for _, value := range slices.SortedFunc(slices.Values(values), func(x, y string) int { return len(y) - len(x) }) {
		if len(value) < MinScrubbed {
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

// Scrub returns a text without the passwords.
func (s *Passwords) Scrub(text string) string {
	s.mu.Lock()
	documents := slices.Concat(s.documents, s.filled)
	s.mu.Unlock()
	var found [][]int // in the text as it came, since two documents' passwords may overlap
	for _, document := range documents {
		if slices.Contains(document.values, text) {
			return Withheld
		}
		if spellings := document.spellings(); spellings != nil {
			found = append(found, spellings.FindAllStringIndex(text, -1)...)
		}
	}
	return replaceRanges(text, found)
}

// replaceRanges redacts ranges of a text, taking those that overlap as one.
func replaceRanges(text string, ranges [][]int) string {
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

// Known is true once a page of the run has held a password.
func (s *Passwords) Known() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.documents)+len(s.filled) > 0
}
