package outline

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// fenceMark is how the marks around an outline begin, with any angle brackets.
var fenceMark = regexp.MustCompile(`(?i)(?:(?:[<‹˂ᐸ(] ?){2,}|[«≪⋘] ?)(untrusted|end)\b`)

// roundReference is what is left of a reference once its brackets are round, also with a Cyrillic or Greek e.
var roundReference = regexp.MustCompile(`(?i)\( ?((?:ref ?= ?)?[eеε] ?\p{Nd}+) ?\)`)

// Sanitize returns a page's text as one line that cannot pass for a part of an outline.
// All that an outline adds is in square brackets, so every kind of bracket that might be taken for one becomes round.
// That holds for each character alone, and so for a reference that is split over nodes.
func Sanitize(text string) string {
	text = strings.Join(strings.Fields(strings.Map(sanitizeRune, text)), " ")
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '(' || r == '<' || r > unicode.MaxASCII }) {
		return text // The patterns begin with a bracket, and are slow.
	}
	return fenceMark.ReplaceAllString(roundReference.ReplaceAllString(text, "(quoted $1)"), "(quoted) $1")
}

func sanitizeRune(r rune) rune {
	switch {
	case r == '[':
		return '('
	case r == ']':
		return ')'
	case unicode.IsSpace(r):
		return ' '
	case r >= ' ' && r < 0x7f:
		return r
	case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case strings.ContainsRune("„‚", r): // Unicode counts these quotation marks as brackets.
		return r
	case unicode.Is(unicode.Ps, r), strings.ContainsRune("⎡⎢⎣⌜⌞⸢⸤", r):
		return '('
	case unicode.Is(unicode.Pe, r), strings.ContainsRune("⎤⎥⎦⌝⌟⸣⸥", r):
		return ')'
	case r >= '！' && r <= '～', r >= '﹐' && r <= '﹫':
		// Wide and small forms of ASCII could spell a marker.
		return []rune(norm.NFKC.String(string(r)))[0]
	}
	return r
}

// cut shortens text to at most limit characters.
func cut(text string, limit int) string {
	count, end := 0, 0
	for i := range text {
		if count == limit-1 {
			end = i
		}
		if count++; count > limit {
			return strings.TrimSpace(text[:end]) + "…"
		}
	}
	return text
}
