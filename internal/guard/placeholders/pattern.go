package placeholders

import (
	"bytes"
	"slices"
	"strings"
)

// pattern is a text whose characters each have several spellings, since encoders differ on which they escape.
// Package regexp cannot say that its input ended inside a match, which a stream needs to know.
type pattern struct {
	characters []*trie
	standIn    []byte
}

// trie holds the spellings of one character.
type trie struct {
	labels   []byte
	children []*trie
	whole    bool
}

func spelled(text, standIn string, ways func(character string) []string) *pattern {
	p, known := &pattern{standIn: []byte(standIn)}, map[string]*trie{}
	for character := range strings.SplitSeq(text, "") {
		if known[character] == nil {
			known[character] = &trie{}
			for _, way := range ways(character) {
				known[character].add(way)
			}
		}
		p.characters = append(p.characters, known[character])
	}
	return p
}

func (t *trie) add(spelling string) {
	for _, b := range []byte(spelling) {
		if t.child(b) == nil {
			t.labels, t.children = append(t.labels, b), append(t.children, &trie{})
		}
		t = t.child(b)
	}
	t.whole = true
}

func (t *trie) child(b byte) *trie {
	if i := bytes.IndexByte(t.labels, b); i >= 0 {
		return t.children[i]
	}
	return nil
}

// match returns the length of the longest match at the start of data, or 0, and whether more data could change that.
func (p *pattern) match(data []byte) (length int, open bool) {
	var one, other [8]int
	ends, next := one[:1], other[:0]
	for _, character := range p.characters {
		for _, at := range ends {
			for t := character; t != nil && len(t.labels) > 0; at++ {
				if at == len(data) {
					open = true
					break
				}
				if t = t.child(data[at]); t != nil && t.whole && !slices.Contains(next, at+1) {
					next = append(next, at+1)
				}
			}
		}
		if len(next) == 0 {
			return 0, open
		}
		ends, next = next, ends[:0]
	}
	return slices.Max(ends), open
}
