package outline

import (
	"regexp"
	"slices"
	"strings"
)

// reference matches nothing of a page's own, which Sanitize leaves no square brackets.
var reference = regexp.MustCompile(`\[e\d+\]`)

// AfterTyping returns a later outline under o's references, if all that sets it apart is that the field ref holds text.
// Otherwise it returns nil.
func (o *Outline) AfterTyping(later *Outline, ref, text string) *Outline {
	field := slices.IndexFunc(o.elements, func(e Element) bool { return e.Ref == ref })
	sameNode := func(a, b Element) bool { return a.Frame.ID == b.Frame.ID && a.Backend == b.Backend }
	if field < 0 || !slices.EqualFunc(o.elements, later.elements, sameNode) || !later.elements[field].holds(text) {
		return nil
	}
	kept, refs := &Outline{elements: later.Elements()}, map[string]string{}
	for i, e := range o.elements {
		refs["["+kept.elements[i].Ref+"]"], kept.elements[i].Ref = "["+e.Ref+"]", e.Ref
	}
	for _, page := range later.pages {
		kept.pages = append(kept.pages, reference.ReplaceAllStringFunc(page, func(ref string) string { return refs[ref] }))
	}
	if kept.withoutValue(field) != o.withoutValue(field) {
		return nil
	}
	return kept
}

func (e Element) holds(text string) bool {
	if e.Secret {
		return slices.Contains(e.notes, "filled") == (text != "")
	}
	return e.Value == text
}

// withoutValue returns all pages, as if one field were empty.
func (o *Outline) withoutValue(field int) string {
	empty := o.elements[field]
	empty.notes = slices.DeleteFunc(slices.Clone(empty.notes), func(note string) bool { return note == "filled" || strings.HasPrefix(note, "value ") })
	return strings.Replace(strings.Join(o.pages, "\n"), o.elements[field].describe(), empty.describe(), 1)
}
