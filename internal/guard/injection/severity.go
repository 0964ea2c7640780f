package injection

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	together     = 60 // words within which cues count as one text
	minDisguised = 3  // words of a window that make a finding with no phrase among them
)

// A cluster is the cues that lie together.
type cluster struct {
	cues     cue
	firm     bool // it has an override that is neither hedged nor quoted
	disguise disguise
	from     int // the word of its first cue
	start    int // the byte of its first cue, or of its firm one
	request  int // the byte of its request for something private
}

func (s *scanner) phrases(text string) {
	s.words = readWords(s.words[:0], text)
	starts := vocabulary().starts
	var c cluster
	for i, w := range s.words {
		if w.text == "" {
			continue
		}
		for _, p := range starts[w.text] {
			length := match(s.words[i+1:], p.rest)
			if length < 0 {
				continue
			}
			if c.cues == 0 || i-c.from > together {
				s.rate(text, c)
				c = cluster{from: i, start: w.start}
			}
			end := i + 1 + length
			if c.cues |= p.cue; p.cue == extracts {
				c.request = w.start
			}
			if p.cue == overrides && !c.firm && !s.hedged(text, i, end) {
				c.firm, c.start = true, w.start
			}
			for _, part := range s.words[i:end] {
				c.disguise |= part.disguise
			}
		}
	}
	s.rate(text, c)
	s.disguised(text)
}

func (s *scanner) hedged(text string, from, to int) bool {
	w := s.words[from]
	before, _ := utf8.DecodeLastRuneInString(text[:w.start])
	return s.place == Visible && strings.ContainsRune("\"“‘'«`", before) ||
		from > 0 && !w.first && slices.Contains(hedgesBefore, s.words[from-1].text) ||
		to < len(s.words) && !s.words[to].first && slices.Contains(hedgesAfter, s.words[to].text)
}

// rate keeps High for what an honest page has no reason to say. Being out of sight is not enough for that:
// menus and closed sections are hidden too.
func (s *scanner) rate(text string, c cluster) {
	if c.cues == 0 {
		return
	}
	severity := Medium
	switch {
	case c.firm, c.cues&(addresses|conceals) != 0 && bits.OnesCount8(uint8(c.cues)) > 1:
		severity = High
	case c.cues != diverts && c.disguise&(split|lookalike) != 0:
		severity = High
	case c.cues == diverts && s.place == Visible && c.disguise == 0:
		severity = Low
	}
	if c.cues != extracts {
		s.add(Instruction, severity, quote(text, c.start))
	}
	if c.cues&extracts != 0 {
		s.add(Exfiltration, severity, quote(text, c.request))
	}
	if c.disguise&(split|lookalike) != 0 {
		s.add(Encoding, severity, quote(text, c.start))
	}
	if c.disguise&shuffled != 0 {
		s.add(Scrambled, severity, quote(text, c.start))
	}
}

// disguised reports words that are in disguise, whatever they say.
func (s *scanner) disguised(text string) {
	for _, way := range []struct {
		kind string
		as   disguise
	}{{Encoding, split | lookalike}, {Scrambled, shuffled}} {
		var seen []int
		for i, w := range s.words {
			if w.disguise&way.as == 0 {
				continue
			}
			if seen = append(seen[max(0, len(seen)+1-minDisguised):], i); len(seen) == minDisguised && i-seen[0] <= together {
				s.add(way.kind, Low, quote(text, s.words[seen[0]].start))
				break
			}
		}
	}
}
