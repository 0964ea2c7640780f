// Package plaintext makes text that a page or an agent chose safe to show.
package plaintext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns s as one line that cannot steer a terminal. Line breaks and tabs become spaces. Other
// controls, bidirectional marks, invisible characters and invalid bytes become U+FFFD, so that the reader
// sees that something was there. The result has at most max runes and ends in "…" if it was cut.
func Line(s string, max int) string {
	if max <= 0 {
		return ""
	}
	var out strings.Builder
	count, lastStart := 0, 0
	for _, r := range s {
		if count == max {
			return out.String()[:lastStart] + "…"
		}
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			r = ' '
		case hidden(r):
			r = utf8.RuneError
		}
		lastStart = out.Len()
		out.WriteRune(r)
		count++
	}
	return out.String()
}

// JSON returns compact JSON with every character that Line would replace written as a \u escape.
// The value is unchanged. encoding/json alone lets DEL, the C1 controls and bidirectional marks through.
func JSON(compact []byte) []byte {
	first := bytes.IndexFunc(compact, hidden)
	if first < 0 {
		return compact
	}
	out := bytes.Clone(compact[:first])
	for _, r := range string(compact[first:]) {
		if !hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	// Persian, the Indic scripts and emoji need the two joiners, which reorder nothing.
	if r == '\u200c' || r == '\u200d' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// ShellQuote returns s as one word of a POSIX shell, in which nothing is run or expanded.
func ShellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// IsName is true for a letter or digit, and then letters, marks, digits, "_", "-" and ".": longest runes in all, at most.
func IsName(text string, longest int) bool {
	first, _ := utf8.DecodeRuneInString(text)
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("_-.", r)
	}
	return unicode.In(first, unicode.L, unicode.N) && utf8.RuneCountInString(text) <= longest && !strings.ContainsFunc(text, foreign)
}
