package payload

import (
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
)

// maxNesting bounds JSON inside a JSON string, of which each level is a copy.
const maxNesting = 5

// claim is a value that a person was shown.
type claim struct {
	text string
	fact bool
}

// claims holds what was shown, by whole path and by last segment.
type claims struct{ byPath, byName map[string][]claim }

// Contradicts reports whether a scripted control's request gives a field, fact
// or attachment another value than was shown, or hides what it gives them.
func Contradicts(read dom.Reading, p Payload) bool {
	wasShown := func(sent dom.Attachment) bool {
		return slices.ContainsFunc(read.Attachments, func(a dom.Attachment) bool {
			return sameContent(a, sent) && (a.SHA256 != "" || a.Name == sent.Name)
		})
	}
	if slices.ContainsFunc(p.Attachments, func(a dom.Attachment) bool { return !wasShown(a) }) {
		return true
	}
	shown := claimsOf(read)
	if p.Size > 0 && wasShown(dom.Attachment{Size: p.Size, SHA256: p.Digest}) { // the body is the file itself
		return slices.ContainsFunc(p.parameters()[:len(p.query)], shown.denies)
	}
	if len(read.Fields)+len(read.Facts)+len(read.Attachments) > 0 && (p.Partial || p.hasUnknownText(read) || slices.ContainsFunc(p.Operations, Operation.hasUnreadGraphQL)) {
		return true
	}
	for _, e := range p.parameters() {
		if p.documents[e.Value] == nil && shown.denies(e) {
			return true
		}
	}
	return slices.ContainsFunc(p.arguments, shown.denies) || p.deniedUnderAlias(shown)
}

// hasUnknownText holds for a body without fields, such as XML, unless it is one of the values shown.
func (p Payload) hasUnknownText(read dom.Reading) bool {
	return p.format == plainText && len(p.documents) == 0 && !slices.ContainsFunc(read.Fields, func(f dom.Field) bool {
		return slices.ContainsFunc(append([]string{f.Value}, f.Values...), func(value string) bool { return agrees(value, p.body[0].Value) })
	})
}

// deniedUnderAlias compares a GraphQL variable as the argument that it fills.
func (p Payload) deniedUnderAlias(shown claims) bool {
	fills := map[string][]string{}
	for _, alias := range p.aliases {
		if shown.byName[FoldName(alias.Name)] != nil && !slices.Contains(fills[alias.Value], FoldName(alias.Name)) {
			fills[alias.Value] = append(fills[alias.Value], FoldName(alias.Name))
		}
	}
	return slices.ContainsFunc(slices.Concat(p.parameters(), p.arguments), func(e dom.Entry) bool {
		return slices.ContainsFunc(fills[LastSegment(e.Name)], func(name string) bool { return shown.denies(dom.Entry{Name: name, Value: e.Value}) })
	})
}

func pathKey(name string) string {
	all := namedSegments(name)
	for i, segment := range all {
		all[i] = FoldName(segment)
	}
	return strings.Join(all, ".")
}

func claimsOf(read dom.Reading) claims {
	c := claims{map[string][]claim{}, map[string][]claim{}}
	add := func(name string, values ...claim) {
		if key := FoldName(LastSegment(name)); key != "" {
			c.byName[key] = append(c.byName[key], values...)
			c.byPath[pathKey(name)] = append(c.byPath[pathKey(name)], values...)
		}
	}
	byLabel := map[string][]claim{}
	for _, f := range read.Fields {
		if !f.Secret && (f.Type != "hidden" || !IsToken(f.Name)) {
			add(f.Name, fieldClaims(f)...)
			byLabel[FoldName(f.Label)] = append(byLabel[FoldName(f.Label)], fieldClaims(f)...)
		}
	}
	for _, f := range read.Facts {
		if f.Matches > 0 || f.Value != "" {
			add(f.Label, claim{f.Value, true})
		}
	}
	// Scripted inputs often have a label and no name.
	for label, values := range byLabel {
		if c.byName[label] == nil {
			add(label, values...)
		}
	}
	return c
}

func fieldClaims(f dom.Field) []claim {
	texts := append([]string{f.Value}, f.Values...)
	if f.Type == "checkbox" || f.Type == "switch" {
		if texts = slices.Concat(f.Values, yesValues); len(f.Values) == 0 && f.Value != "checked" {
			texts = noValues
		}
	}
	values := make([]claim, len(texts))
	for i, text := range texts {
		values[i].text = text
	}
	return values
}

// denies reports whether the name was shown, and never with this value.
func (c claims) denies(e dom.Entry) bool { return c.deniesWithin(e, maxNesting) }

func (c claims) deniesWithin(e dom.Entry, levels int) bool {
	values, known := c.byPath[pathKey(e.Name)]
	if !known || len(namedSegments(e.Name)) == 1 {
		values, known = c.byName[FoldName(LastSegment(e.Name))]
	}
	if known && IsSecret(LastSegment(e.Name)) { // pages hash them
		return false
	}
	if known {
		return !slices.Contains(values, claim{text: e.Value}) && // spares a long table the lenient comparison
			!slices.ContainsFunc(values, func(v claim) bool { return agrees(v.text, e.Value) || v.fact && states(v.text, e.Value) })
	}
	if len(c.byName) == 0 || !IsJSON(e.Value) {
		return false
	}
	if levels == 0 {
		return true
	}
	var inner Payload
	inner.readJSON(e.Value)
	return inner.Partial || slices.ContainsFunc(inner.body, func(e dom.Entry) bool { return c.deniesWithin(e, levels-1) })
}
