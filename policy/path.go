package policy

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sallyport/internal/payload"

	"golang.org/x/text/unicode/norm"
)

// Servers disagree on what a path means. So a path is read twice: exactly, for
// what lets a request out, and in every way a server might, for what holds it back.

const (
	maxDecodeRounds    = 8
	maxPatternSegments = 64
	// separators end a segment, or the whole path, on some server.
	separators = `/\;?#`
)

var (
	escape = regexp.MustCompile(`%[uU][0-9a-fA-F]{4}|%[0-9a-fA-F]{2}`)
	// No encoder escapes letters, digits or dots, and routers differ on whether they are the same.
	needlessEscape = regexp.MustCompile(`(?i)%(2e|3[0-9]|[46][1-9a-f]|[57][0-9a])`)
)

// requestPath is a path, ready for matching.
type requestPath struct {
	plain    bool     // every server splits it into the same segments
	segments []string // of a plain path, decoded; a trailing slash gives a last empty one
	words    []string // all that could be a segment, decoded to the end and folded
	fixed    int      // how many leading words are segments under any reading
	opaque   bool     // could be anything
}

func rawPath(u *url.URL) string {
	// EscapedPath would drop RawPath, and with it any %2F, over one stray character.
	if u.RawPath != "" {
		return u.RawPath
	}
	return u.EscapedPath()
}

func readPath(raw string) requestPath {
	var path requestPath
	parts := strings.Split(strings.TrimPrefix(raw, "/"), "/")
	for i, part := range parts {
		segment, ok := plainSegment(part)
		if trailingSlash := part == "" && i == len(parts)-1; !ok && !trailingSlash {
			break
		}
		path.segments = append(path.segments, segment)
	}
	if path.plain = len(path.segments) == len(parts); path.plain {
		path.words = foldAll(path.segments)
		path.fixed = len(path.words)
		return path
	}
	text, ok := decodeFully(raw)
	path.opaque = !ok
	path.words = foldAll(strings.FieldsFunc(text, isSeparator))
	if !strings.Contains(text, "..") {
		path.fixed = min(len(path.segments), len(path.words))
	}
	return path
}

func isSeparator(r rune) bool { return strings.ContainsRune(separators, r) || unicode.IsControl(r) }

// plainSegment decodes a segment and reports whether that is its only reading.
func plainSegment(raw string) (string, bool) {
	segment, err := url.PathUnescape(raw)
	if err != nil || !utf8.ValidString(segment) || needlessEscape.MatchString(raw) {
		return "", false
	}
	compatible := norm.NFKC.String(segment)
	return segment, fold(segment) != "" && !strings.ContainsFunc(compatible, isSeparator) && !escape.MatchString(compatible)
}

// decodeFully undoes any depth of escaping, up to maxDecodeRounds. It fails on
// overlong UTF-8, which lenient decoders turn into ASCII.
func decodeFully(text string) (string, bool) {
	for range maxDecodeRounds {
		next := norm.NFKC.String(payload.Unescape(text))
		if next == text {
			overlong := []string{"\xc0", "\xc1", "\xe0\x80", "\xe0\x81", "\xf0\x80"}
			return text, !slices.ContainsFunc(overlong, func(lead string) bool { return strings.Contains(text, lead) })
		}
		text = next
	}
	return text, false
}

// fold erases the differences that some server ignores within a segment.
func fold(segment string) string {
	segment = strings.ToLower(strings.ToUpper(norm.NFKC.String(segment)))
	return strings.TrimLeft(strings.TrimRight(segment, ". "), " ")
}

func foldAll(segments []string) []string {
	words := make([]string, 0, len(segments))
	for _, segment := range segments {
		if word := fold(segment); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// pattern is a path of a rule or a query, as decoded segments, "*" and "**".
type pattern []string

func parsePattern(text string) (pattern, error) {
	path := readPath(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return nil, errors.New(`does not start with "/"; write the path alone, such as /api/drafts/*`)
	case strings.ContainsAny(text, "?#"):
		return nil, errors.New("has a query or a fragment, which are never matched; write the path alone")
	case !path.plain || strings.Contains(strings.ToLower(text), "%2a"):
		return nil, errors.New(`has an empty or dot segment, ";", "\" or an ambiguous escape; write the plain path, with * for such a segment`)
	case len(path.segments) > maxPatternSegments:
		return nil, errors.New("has too many segments; shorten it with **")
	}
	for _, segment := range path.segments {
		if segment == "*" || segment == "**" {
			continue
		}
		if strings.Contains(fold(segment), "*") {
			return nil, errors.New("has * inside a segment; * stands for one whole segment and ** for any number")
		}
	}
	return path.segments, nil
}

// matchesExactly is the test for whatever lets a request out.
func (p pattern) matchesExactly(path requestPath) bool {
	return path.plain && p.glob(path.segments, func(segment string) bool { return segment != "" })
}

// covers reports whether p, read loosely, matches all that other matches.
func (p pattern) covers(other pattern) bool {
	return pattern(foldAll(p)).glob(foldAll(other), func(segment string) bool { return segment != "**" })
}

// glob matches segments, of which "*" takes those that single accepts.
func (p pattern) glob(segments []string, single func(string) bool) bool {
	at, next, lastAny, resume := 0, 0, -1, 0
	for next < len(segments) {
		switch {
		case at < len(p) && p[at] == "**":
			lastAny, resume = at, next
			at++
		case at < len(p) && (p[at] == segments[next] || p[at] == "*" && single(segments[next])):
			at++
			next++
		case lastAny >= 0:
			resume++
			at, next = lastAny+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[at:], func(segment string) bool { return segment != "**" })
}
