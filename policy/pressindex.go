package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"sallyport/internal/text/plaintext"
)

// pressPattern is the press half of a rule.
type pressPattern struct {
	host  site
	path  pattern  // nil for any
	names []string // folded
	cores []string // of the names that hold a press back, literals excepted
}

// pressIndex files each press rule by host and path, and there under the most telling thing that it says of a control.
type pressIndex struct {
	paths pathIndex[map[pressKey][]*rule]
}

// pressKey has a name, a near text or both; else at most a role.
type pressKey struct{ name, near, role string }

// maxPairs keeps a rule with two long lists from being filed under every pair of them.
const maxPairs = 16

var (
	// noSite stands for a frame whose address names no host, such as about:srcdoc.
	noSite  = site{port: -1}
	anyPath = pattern{"**"}
)

func (index pressIndex) add(r *rule) {
	names, near := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.press.names, r.press.cores)))), r.Press.Near
	if len(names) > 1 && len(names)*len(near) > maxPairs {
		near = nil
	}
	keys, byText := []pressKey{{role: r.Press.Role}}, len(names)+len(near) > 0
	if byText {
		keys = textKeys(names, near)
	}
	path := r.press.path
	if path == nil {
		path = anyPath
	}
	index.file(r, r.press.host, path, keys)
	// Any page can make such a frame, so moving a control into one must not shed its rule.
	if byText && r.Verdict != Allow {
		index.file(r, noSite, anyPath, keys)
	}
}

func (index pressIndex) file(r *rule, s site, p pattern, keys []pressKey) {
	entries := index.paths.entries(s, p)
	if *entries == nil {
		*entries = append(*entries, map[pressKey][]*rule{})
	}
	for _, key := range keys {
		(*entries)[0][key] = append((*entries)[0][key], r)
	}
}

// textKeys pairs each name with each near text. An empty list stands for any.
func textKeys(names, near []string) []pressKey {
	orAny := func(texts []string) []string {
		if len(texts) == 0 {
			return []string{""}
		}
		return texts
	}
	keys := make([]pressKey, 0, max(len(names), len(near)))
	for _, name := range orAny(names) {
		for _, text := range orAny(near) {
			keys = append(keys, pressKey{name: name, near: text})
		}
	}
	return keys
}

// find returns the rules that describe a control, matched loosely by path, in the file's order.
func (index pressIndex) find(s site, path requestPath, c Control) []*rule {
	var found []*rule
	keys := textKeys(slices.Compact([]string{"", plaintext.Fold(c.Name), coreOf(c.Name)}), append([]string{""}, c.Near...))
	keys = append(keys, pressKey{role: strings.ToLower(c.Role)})
	for _, byKey := range index.paths.find(s, path) {
		for _, key := range keys {
			found = append(found, byKey[key]...)
		}
	}
	slices.SortFunc(found, func(a, b *rule) int { return cmp.Compare(a.order, b.order) })
	return slices.DeleteFunc(slices.Compact(found), func(r *rule) bool { return !r.describes(c) })
}

func (r *rule) describes(c Control) bool {
	isNear := func(text string) bool { return slices.Contains(c.Near, text) }
	return (r.Press.Role == "" || strings.EqualFold(r.Press.Role, c.Role)) &&
		(len(r.press.names) == 0 || r.spells(c) || slices.Contains(r.press.cores, coreOf(c.Name))) &&
		(len(r.Press.Near) == 0 || slices.ContainsFunc(r.Press.Near, isNear))
}

// spells is true if the rule gives the control's whole name, with the signs around it.
func (r *rule) spells(c Control) bool { return slices.Contains(r.press.names, plaintext.Fold(c.Name)) }

// frameAt reads the address of a control's frame.
func frameAt(u *url.URL) (site, requestPath) {
	if s, err := webSite(u); err == nil {
		return s, readPath(rawPath(u))
	}
	return noSite, readPath("/")
}

// looseSigns undoes what capitals do to a Turkish i, and takes any quotes for any others.
var looseSigns = strings.NewReplacer("ı", "i", "i\u0307", "i", `"`, "'", "« ", "'", " »", "'", "«", "'", "»", "'", "‹", "'", "›", "'")

// coreOf is a folded name without the signs around it, such as an icon, an arrow or an ellipsis.
// The page script's coreName must erase at least as much.
func coreOf(name string) string {
	folded := plaintext.Fold(name)
	return cmp.Or(strings.TrimFunc(looseSigns.Replace(folded), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }), folded)
}

// maxNameLength is how much of a name the page script reads, in UTF-16 units.
const maxNameLength = 300

func isOverlong(name string) bool { return len(utf16.Encode([]rune(name))) > maxNameLength }
