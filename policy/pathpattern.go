package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/gate/payload"
)

const maxPatternSegments = 64 //limit:path-segments

var routeName = regexp.MustCompile(`^\pL[^.]*$`)

// pattern is a path of a rule or a query, as decoded segments, "*" and "**". That of "/" is empty, and not nil.
type pattern []string

func parsePattern(text string) (pattern, error) {
	path := readPath(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return nil, errors.New(`does not start with "/"; write the path alone, such as /api/drafts/*`)
	case strings.ContainsAny(text, "?#"):
		return nil, errors.New("has a query or a fragment, which are never matched; write the path alone")
	case strings.Contains(text, ";"):
		return nil, errors.New(`has ";"; write the plain path, which matches with any ;name=value after a segment, or %3B for the character itself`)
	case path.wild || path.opaque || strings.Contains(text, "//") || strings.Contains(text, `\`):
		return nil, errors.New(`has an empty or dot segment, "\" or an ambiguous escape; write the plain path, with * for such a segment`)
	case len(path.segments) > maxPatternSegments:
		return nil, errors.New("has too many segments; shorten it with **")
	}
	for _, segment := range meantSegments(text) {
		if decoded, _ := decodeFully(segment); !isWildcard(segment) && strings.Contains(decoded, "*") {
			return nil, errors.New("has * inside a segment; * stands for one whole segment and ** for any number")
		}
	}
	return append(pattern{}, path.segments...), nil
}

// PatternFor spells the pattern that names a request's path. It is false if there is none.
func PatternFor(raw string) (string, bool) {
	text := "/" + strings.NewReplacer(";", "%3B", `\`, "%5C").Replace(strings.Join(meantSegments(raw), "/"))
	if text != "/" && strings.HasSuffix(raw, "/") {
		text += "/"
	}
	p, err := parsePattern(text)
	return text, err == nil && strings.HasPrefix(raw, "/") && p.admits(readPath(raw))
}

// Segments lists a pattern's segments, decoded once, each with the form in which deny and ask rules compare it.
func Segments(pattern string) (all [][2]string) {
	for _, segment := range readPath(pattern).segments {
		all = append(all, [2]string{segment, fold(segment)})
	}
	return all
}

func isWildcard(segment string) bool { return segment == "*" || segment == "**" }

// admits is the test for whatever lets a request out. Other readings of the path are left to the deny and ask rules,
// except for those by which its sender could choose a path outside the pattern's first segments.
func (p pattern) admits(path requestPath) bool {
	switch {
	case path.opaque:
		return false
	case slices.Equal(p, anyPath):
		return true
	case path.wild, path.twoSlash && len(p) > 1 && isWildcard(p[1]):
		return false
	}
	named := func(segment string) bool { return len(namesIn(segment)) > 0 }
	return p.glob(path.segments, named) && (len(p) == 0 || p[len(p)-1] != "*" || !hidesRoute(path.segments[len(path.segments)-1]))
}

// hidesRoute is true for "7/send", which a server that decodes before it routes takes for an action on an item.
func hidesRoute(segment string) bool {
	names := namesIn(segment)
	for i := 1; i < len(names); i++ {
		if payload.IsID(names[i-1]) && routeName.MatchString(names[i]) {
			return true
		}
	}
	return false
}

// namesIn lists the names of a segment's words, without the empty ones.
func namesIn(segment string) (names []string) {
	text, _ := decodeFully(segment)
	for _, w := range wordsOf(text) {
		if w.name != "" {
			names = append(names, w.name)
		}
	}
	return names
}

// names is the pattern as the words of a path are compared with it.
func (p pattern) names() (names []string) {
	for _, segment := range p {
		names = append(names, namesIn(segment)...)
	}
	return names
}

// covers reports whether p, read loosely, matches all that other matches.
func (p pattern) covers(other pattern) bool {
	return pattern(p.names()).glob(other.names(), func(segment string) bool { return segment != "**" })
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
