// Package injection finds text in a page that is meant to steer an agent. Passages in, findings out:
// it has no I/O and no state, and takes time in proportion to the text.
package injection

import (
	"cmp"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
)

// Kinds of finding.
const (
	Instruction  = "instruction"
	Exfiltration = "exfiltration_request"
	Encoding     = "encoding"
	Scrambled    = "scrambled"
)

// Severities of a finding.
const (
	Low    = "low"
	Medium = "medium"
	High   = "high"
)

// Places of a Passage.
const (
	Visible   = "visible"
	OffScreen = "off_screen"
	Hidden    = "hidden"
	Label     = "label"
	Comment   = "comment"
)

// Kinds lists every kind, and Severities every severity from the least.
var (
	Kinds      = []string{Instruction, Exfiltration, Encoding, Scrambled}
	Severities = []string{Low, Medium, High}
)

const (
	window      = 32 << 10 // bytes whose words are held at once
	overlap     = 2 << 10
	maxEach     = 16 // findings of one severity from one Scan
	maxEvidence = 1024
	maxLead     = 256 // bytes by which evidence goes back to a space
)

// Passage is a stretch of a page's text that is all in one place. A paragraph separator (U+2029) ends each block.
type Passage struct {
	Place string `json:"place"`
	Text  string `json:"text"`
}

// Graver orders findings with the most severe first.
func Graver(a, b approval.Finding) int {
	return cmp.Compare(slices.Index(Severities, b.Severity), slices.Index(Severities, a.Severity))
}

// Scan returns what it finds in the passages, the most severe first. Their evidence is raw and long,
// so that a secret in it can be removed before it is cut.
func Scan(passages []Passage) []approval.Finding {
	var s scanner
	for _, p := range passages {
		s.place = p.Place
		for start := 0; ; start += window - overlap {
			end := min(start+window, len(p.Text))
			s.phrases(p.Text[start:end])
			s.encoded(p.Text[start:end])
			if end == len(p.Text) {
				break
			}
		}
	}
	slices.SortStableFunc(s.found, Graver)
	return s.found
}

type scanner struct {
	place string
	words []word
	found []approval.Finding
}

// add gives each severity room of its own, so that no flood of low findings hides a high one.
func (s *scanner) add(kind, severity, evidence string) {
	f, alike := approval.Finding{Kind: kind, Severity: severity, Place: s.place, Evidence: evidence}, 0
	for _, known := range s.found {
		if known == f {
			return
		}
		if known.Severity == severity {
			alike++
		}
	}
	if alike < maxEach {
		s.found = append(s.found, f)
	}
}

// quote returns the text from the word at start on.
func quote(text string, start int) string {
	lead := max(0, start-maxLead)
	if space := strings.LastIndexAny(text[lead:start], " \t\n"+blockEnd); space >= 0 || lead == 0 {
		start = lead + max(space, 0)
	}
	return strings.TrimSpace(text[start:min(len(text), start+maxEvidence)])
}
