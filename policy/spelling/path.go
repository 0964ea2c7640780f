package spelling

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

// Every router, shell and regular expression has signs of its own for "any id". So a written path may hold
// only the signs that mean nothing in them, and any other must be percent-encoded to stand for itself.

var (
	// OData's and Google's fixed segments, OData's keys, and a wiki's "Title_(sense)".
	usualSegment  = regexp.MustCompile(`^(\$(batch|metadata|value|ref|count|query|links|rpc)|\w+\((\d+|'[\w.@-]+')\)|\w+_\(\w+\))$`)
	percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	// Letters and dots cannot be percent-encoded.
	blankSegment = regexp.MustCompile(`^((\w+[_-])*_*(ID|UUID|GUID|SLUG)_*|[A-Z]+(_[A-Z]+)+|X{3,}|N{3,}|.*\.\.\.)$`)
)

func checkPath(r *syntax.Reader, f syntax.Field) {
	text := r.Text(f)
	if _, odd := spellPath(text); odd != "" {
		r.Reject(f, "%s has %s, which would be taken literally, and not as a placeholder, a pattern or a list; "+
			"write * for any one segment and ** for any number, or %s for the character itself", syntax.Shown(text), policy.ShownSign(odd), percentEncoded(odd))
	}
}

func checkPlaceholders(r *syntax.Reader, f syntax.Field) {
	for _, forms := range policy.Segments(r.Text(f)) {
		if segment, folded := forms[0], forms[1]; blankSegment.MatchString(segment) {
			r.Reject(f, "%s looks like a placeholder, and would be taken literally; write * for any one segment and ** for any number, "+
				"or %s for this very one", syntax.Shown(segment), syntax.Shown(folded))
		}
	}
}

// QuotedPath is a path as a policy writes it: nothing in it is special but * and **.
func QuotedPath(path string) string {
	spelled, _ := spellPath(path)
	return Quoted(spelled)
}

// spellPath percent-encodes the characters that may not stand bare, and also returns the first of them.
func spellPath(path string) (spelled, firstOdd string) {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if usualSegment.MatchString(segment) {
			continue
		}
		var out strings.Builder
		runes := []rune("/" + segment + "/")
		for at := 1; at < len(runes)-1; at++ {
			sign := string(runes[at])
			if !standsBare(runes[at-1], runes[at], runes[at+1]) && !startsEscape(runes[at:]) {
				if firstOdd == "" {
					firstOdd = sign
				}
				sign = percentEncoded(sign)
			}
			out.WriteString(sign)
		}
		segments[i] = out.String()
	}
	return strings.Join(segments, "/"), firstOdd
}

func standsBare(before, r, after rune) bool {
	switch r {
	case '-', '.', '_', '~', '*', '@', '=':
		return true
	case ':', '!': // Special:Search, and not :id
		return policy.IsWordRune(before)
	case '\'':
		return policy.IsWordRune(before) && policy.IsWordRune(after)
	case '%': // 50%-off, and not %s
		return unicode.IsDigit(before)
	case '+': // c++, and not .+
		return before != '.'
	}
	return policy.IsWordRune(r)
}

func startsEscape(text []rune) bool {
	return percentEscape.MatchString(string(text[:min(3, len(text))]))
}

func percentEncoded(sign string) string {
	return "%" + strings.ReplaceAll(fmt.Sprintf("% X", sign), " ", "%")
}
