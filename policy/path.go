package policy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/internal/gate/payload"

	"golang.org/x/text/unicode/norm"
)

// Servers disagree on what a path means. So a path is read twice: as its sender meant it, for
// what lets a request out, and in every way a server might, for what holds it back.

const (
	maxDecodeRounds = 8
	slashes         = `/\`  // end a segment on some server, escaped or not
	stops           = ";?#" // end a segment's name, or the whole path
)

var (
	escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	// parameters are those of ";jsessionid=1" and of a matrix.
	parameters = regexp.MustCompile(`(;[\w.-]+=[^;]*)+$`)
)

// requestPath is a path, ready for matching.
type requestPath struct {
	segments []string // as meant: decoded once, without parameters or empty ones
	twoSlash bool     // it starts with "//", so a server may take its first segment for a host

	words  []word   // what a server may take for a segment, up to where the path turns wild
	wild   bool     // it has a dot segment or a control character, so a server may drop or join any of rest
	rest   []string // folded
	opaque bool     // could be anything
}

// word is a part of a path between two slashes of any spelling.
type word struct {
	name     string // decoded to the end, folded, and cut at a stop
	joined   bool   // the slash before it is escaped, so the wildcard that took the last word may take it too
	optional bool   // it is empty, or may belong to a parameter or a host
	last     bool   // the path may end with it
}

func rawPath(u *url.URL) string {
	// EscapedPath would drop RawPath, and with it any %2F, over one stray character.
	if u.RawPath != "" {
		return u.RawPath
	}
	return u.EscapedPath()
}

func readPath(raw string) requestPath {
	path := requestPath{twoSlash: strings.HasPrefix(raw, "//")}
	for _, segment := range meantSegments(raw) {
		path.segments = append(path.segments, decodeOnce(segment))
	}
	var rest []string
	climbs := false
	for segment := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSuffix(raw, "/"), "/"), "/") {
		text, ok := decodeFully(segment)
		path.opaque = path.opaque || !ok
		if isWild(text) {
			path.wild, climbs = true, climbs || strings.Count(text, ".") > 1
		}
		if path.wild {
			rest = append(rest, text)
		} else if raw != "/" {
			path.words = append(path.words, wordsOf(text)...)
		}
	}
	// Behind two slashes of any spelling, the first name may be taken for a host.
	if host := slices.IndexFunc(path.words, func(w word) bool { return w.name != "" }); host > 0 {
		for i := host; i == host || i < len(path.words) && path.words[i].joined; i++ {
			path.words[i].optional = true
		}
	}
	if climbs {
		text, _ := decodeFully(raw)
		path.words, rest = nil, []string{text}
	}
	path.rest = foldAll(strings.FieldsFunc(strings.Join(rest, "/"), isSeparator))
	return path
}

// meantSegments leaves out what names nothing: empty segments, and parameters that hide no slash.
func meantSegments(raw string) (segments []string) {
	for segment := range strings.SplitSeq(raw, "/") {
		if strings.Contains(segment, ";") {
			found := parameters.FindString(segment)
			if text, _ := decodeFully(found); !strings.ContainsAny(text, slashes) {
				segment = strings.TrimSuffix(segment, found)
			}
		}
		if segment != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}

// wordsOf splits a segment that is decoded to the end. There is at least one.
func wordsOf(text string) (words []word) {
	stopped := false
	for piece := range strings.SplitSeq(strings.ReplaceAll(text, `\`, "/"), "/") {
		name := piece
		if at := strings.IndexAny(piece, stops); at >= 0 {
			name = piece[:at]
		}
		w := word{name: fold(name), joined: words != nil, last: name != piece}
		w.optional, stopped = stopped || w.name == "", stopped || w.last
		words = append(words, w)
	}
	return words
}

func isWild(text string) bool {
	onlyDots := func(field string) bool {
		return strings.Contains(field, ".") && strings.Trim(strings.ToValidUTF8(field, ""), ". ") == ""
	}
	return strings.ContainsFunc(text, unicode.IsControl) || slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), onlyDots)
}

func isSeparator(r rune) bool { return strings.ContainsRune(slashes+stops, r) || unicode.IsControl(r) }

// decodeOnce leaves a stray "%" as it is.
func decodeOnce(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return escape.ReplaceAllStringFunc(text, payload.Unescape)
}

// decodeFully undoes any depth of escaping, up to maxDecodeRounds. It fails on
// overlong UTF-8, which lenient decoders turn into ASCII.
func decodeFully(text string) (string, bool) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '%' || r > unicode.MaxASCII }) {
		return text, true
	}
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
