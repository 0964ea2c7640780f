package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// pressPattern is the press half of a rule.
type pressPattern struct {
	host  site
	path  pattern  // nil for any
	names []string // folded
}

// pressIndex files each press rule under the most telling thing that it says of a control.
type pressIndex map[pressKey]pathIndex[*rule]

// pressKey has at most one field set.
type pressKey struct{ name, near, role string }

var (
	// noSite stands for a frame whose address names no host, such as about:srcdoc.
	noSite  = site{port: -1}
	anyPath = pattern{"**"}
)

func (index pressIndex) add(r *rule) {
	keys := controlKeys(r.press.names, nil)
	if len(keys) == 0 {
		keys = controlKeys(nil, r.Press.Near)
	}
	byText := len(keys) > 0
	if !byText {
		keys = []pressKey{{role: r.Press.Role}}
	}
	path := r.press.path
	if path == nil {
		path = anyPath
	}
	for _, key := range keys {
		if index[key] == nil {
			index[key] = pathIndex[*rule]{}
		}
		index[key].add(r.press.host, path, r)
		// Any page can make such a frame, so moving a control into one must not shed its rule.
		if byText && r.Verdict != Allow {
			index[key].add(noSite, anyPath, r)
		}
	}
}

func controlKeys(names, near []string) []pressKey {
	var keys []pressKey
	for _, name := range names {
		keys = append(keys, pressKey{name: name})
	}
	for _, text := range near {
		keys = append(keys, pressKey{near: text})
	}
	return keys
}

// find returns the rules that describe a control, matched loosely by path, in the file's order.
func (index pressIndex) find(s site, path requestPath, c Control) []*rule {
	var found []*rule
	name := foldText(c.Name)
	for _, key := range append(controlKeys([]string{name}, c.Near), pressKey{role: strings.ToLower(c.Role)}, pressKey{}) {
		found = append(found, index[key].find(s, path)...)
	}
	slices.SortFunc(found, func(a, b *rule) int { return cmp.Compare(a.order, b.order) })
	return slices.DeleteFunc(slices.Compact(found), func(r *rule) bool { return !r.describes(c) })
}

func (r *rule) describes(c Control) bool {
	isNear := func(text string) bool { return slices.Contains(c.Near, text) }
	return (r.Press.Role == "" || strings.EqualFold(r.Press.Role, c.Role)) &&
		(len(r.press.names) == 0 || slices.Contains(r.press.names, foldText(c.Name))) &&
		(len(r.Press.Near) == 0 || slices.ContainsFunc(r.Press.Near, isNear))
}

// frameAt reads the address of a control's frame.
func frameAt(u *url.URL) (site, requestPath) {
	if u != nil && u.Scheme == "https" {
		if s, err := siteOf(u); err == nil {
			return s, readPath(rawPath(u))
		}
	}
	return noSite, readPath("/")
}

// foldText erases the differences between two texts that a reader does not see, and case.
func foldText(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
	folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(visible)))
	return strings.Join(strings.Fields(folded), " ")
}
