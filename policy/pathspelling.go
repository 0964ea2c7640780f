package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"sallyport/internal/text/plaintext"
)

// Every router, shell and regular expression has signs of its own for "any id". So a written path may hold
// only the signs that mean nothing in them, and any other must be percent-encoded to stand for itself.

var (
	// OData's and Google's fixed segments, OData's keys, and a wiki's "Title_(sense)".
	usualSegment = regexp.MustCompile(`^(\$(batch|metadata|value|ref|count|query|links|rpc)|\w+\((\d+|'[\w.@-]+')\)|\w+_\(\w+\))$`)
	// Letters and dots cannot be percent-encoded.
	blankSegment = regexp.MustCompile(`^((\w+[_-])*_*(ID|UUID|GUID|SLUG)_*|[A-Z]+(_[A-Z]+)+|X{3,}|N{3,}|.*\.\.\.)$`)
)

// pattern reads a path. holdsBack says that it is that of a deny or ask rule.
func (r *reader) pattern(f field, holdsBack bool) (string, pattern) {
	if _, literal := literalIn(f); literal {
		r.reject(f, "a path takes no literal; percent-encode the character that is to stand for itself, as in /a/%%5Bid%%5D")
	}
	text := r.text(f)
	p, err := parsePattern(text)
	if err != nil {
		r.reject(f, "%s %v", shown(text), err)
	}
	if _, odd := spellPath(text); odd != "" {
		r.reject(f, "%s has %s, which would be taken literally, and not as a placeholder, a pattern or a list; "+
			"write * for any one segment and ** for any number, or %s for the character itself", shown(text), shownSign(odd), percentEncoded(odd))
	}
	for _, segment := range p {
		if holdsBack && blankSegment.MatchString(segment) {
			r.reject(f, "%s looks like a placeholder, and would be taken literally; write * for any one segment and ** for any number, "+
				"or %s for this very one", shown(segment), shown(fold(segment)))
		}
	}
	return text, p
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
		return isWordRune(before)
	case '\'':
		return isWordRune(before) && isWordRune(after)
	case '%': // 50%-off, and not %s
		return unicode.IsDigit(before)
	case '+': // c++, and not .+
		return before != '.'
	}
	return isWordRune(r)
}

func startsEscape(text []rune) bool { return escape.MatchString(string(text[:min(3, len(text))])) }

// isWordRune leaves out the letters and marks that are invisible or serve as quotes.
func isWordRune(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.N) && !plaintext.Invisible(r) && !strings.ContainsRune("ʹʺʻʼ", r)
}

func percentEncoded(sign string) string {
	return "%" + strings.ReplaceAll(fmt.Sprintf("% X", sign), " ", "%")
}

// shownSign gives the code of a character that could be taken for another, or overlooked.
func shownSign(sign string) string {
	if r := []rune(sign)[0]; r > unicode.MaxASCII {
		return fmt.Sprintf("%q (%U)", sign, r)
	}
	return fmt.Sprintf("%q", sign)
}
