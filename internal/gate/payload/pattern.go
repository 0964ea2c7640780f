package payload

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/internal/gate/dom"
	"sallyport/internal/text/plaintext"
)

// maxPinned is the longest value that a pattern spells out. A longer one goes by its digest.
const maxPinned = 200

// Pattern describes operations by their content. Rules, queries and standing answers each have one. The zero value admits any.
type Pattern struct {
	GraphQL []string            `json:"graphql,omitempty"`
	Headers map[string][]string `json:"headers,omitempty"`
	Fields  map[string][]string `json:"fields,omitempty"`
	// Free, unless it is nil, names the only other top-level fields that an operation may have.
	Free []string `json:"free"`
}

// Narrows is false for the zero value.
func (p Pattern) Narrows() bool { return p.readsBody() || len(p.Headers) > 0 }

func (p Pattern) readsBody() bool { return len(p.GraphQL)+len(p.Fields) > 0 || p.Free != nil }

// Patterns returns, for each of the request's operations, the pattern of that operation and no other.
// typed, if set, recognises a value that the agent typed.
func (p Payload) Patterns(typed func(string) bool) []Pattern {
	patterns := make([]Pattern, len(p.Operations))
	for i, o := range p.Operations {
		pattern := Pattern{GraphQL: o.GraphQL, Headers: map[string][]string{}, Fields: map[string][]string{}, Free: []string{}}
		for _, e := range o.selectors {
			pattern.Headers[e.Name] = append(pattern.Headers[e.Name], pinned(e.Value))
		}
		pins := map[string]bool{}
		for _, e := range o.fields {
			if o.picksFunction(e) || o.mayPickFunction(e, p.method == Message, typed) {
				pins[looseName(e.Name)] = true
			}
		}
		for _, e := range o.fields {
			if pins[looseName(e.Name)] {
				pattern.Fields[e.Name] = append(pattern.Fields[e.Name], pinnedField(e))
			} else {
				pattern.Free = append(pattern.Free, rootOf(e.Name))
			}
		}
		for name, values := range pattern.Fields {
			pattern.Fields[name] = distinct(values)
		}
		pattern.Free = append([]string{}, distinct(pattern.Free)...)
		patterns[i] = pattern
	}
	return patterns
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// pinned is a value as a pattern holds it.
func pinned(value string) string {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	if len(value) > maxPinned || strings.HasPrefix(value, "sha256:") || strings.ContainsFunc(value, odd) {
		return valueDigest(value)
	}
	return value
}

func valueDigest(value string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value))) }

var plainWord = regexp.MustCompile(`^[a-z_]{0,16}$`)

// pinnedField does not spell out a whole body, which may hold a secret under no name.
func pinnedField(e dom.Entry) string {
	if e.Name == WholeBody && !plainWord.MatchString(e.Value) {
		return valueDigest(e.Value)
	}
	return pinned(e.Value)
}

// HidingGuesses has digests for the values that are pinned for their looks alone. It is for a request of which nobody knows what was typed.
func (p Pattern) HidingGuesses() Pattern {
	p.Fields = maps.Clone(p.Fields)
	for name, values := range p.Fields {
		if !slices.ContainsFunc(segments(name), namesFunction) && !isMethodField(strings.TrimPrefix(name, QueryPrefix)) {
			p.Fields[name] = slices.Clone(values)
			for i, value := range values {
				if !strings.HasPrefix(value, "sha256:") && value != "true" && value != "false" {
					p.Fields[name][i] = valueDigest(value)
				}
			}
		}
	}
	return p
}

func among(values []string, value string) bool {
	isDigest := func(text string) bool { return strings.HasPrefix(text, "sha256:") }
	return slices.Contains(values, value) && !isDigest(value) || slices.ContainsFunc(values, isDigest) && slices.Contains(values, valueDigest(value))
}

// looseName is equal for the names that some server takes for one: in the query or the body, in any case, as a list or not.
func looseName(name string) string {
	name, _, _ = strings.Cut(strings.TrimSpace(strings.TrimPrefix(name, QueryPrefix)), "\x00")
	if path := namedSegments(strings.ToLower(name)); len(path) > 0 {
		return strings.Join(path, ".")
	}
	return name
}

// Admits is the test for whatever lets an operation out: every server must read it as the pattern says.
func (p Pattern) Admits(o Operation) bool {
	if o.opaque && p.readsBody() && p.Fields[WholeBody] == nil {
		return false
	}
	unlisted := func(name string) bool { return !slices.Contains(p.GraphQL, name) }
	if (len(p.GraphQL) > 0 || p.Free != nil) && slices.ContainsFunc(o.GraphQL, unlisted) || len(p.GraphQL) > 0 && len(o.GraphQL) == 0 {
		return false
	}
	pinnedHeaders := map[string]bool{}
	for name, values := range p.Headers {
		sent := HeaderValues(o.header, name)
		if pinnedHeaders[headerKey(name)] = true; len(sent) == 0 || slices.ContainsFunc(sent, func(value string) bool { return !among(values, value) }) {
			return false
		}
	}
	if p.Free != nil && slices.ContainsFunc(o.selectors, func(e dom.Entry) bool { return !pinnedHeaders[headerKey(e.Name)] }) {
		return false
	}
	return p.admitsFields(o)
}

func (p Pattern) admitsFields(o Operation) bool {
	if !p.readsBody() {
		return true
	}
	pins, missing, free := map[string][]string{}, maps.Clone(p.Fields), map[string]bool{}
	for name, values := range p.Fields {
		pins[looseName(name)] = append(pins[looseName(name)], values...)
	}
	for _, name := range p.Free {
		free[name] = true
	}
	for _, e := range o.fields {
		name, bare := looseName(e.Name), strings.TrimPrefix(e.Name, QueryPrefix)
		values, isPinned := pins[name]
		switch root, _, _ := strings.Cut(name, "."); {
		case isPinned && among(values, e.Value):
			delete(missing, e.Name)
			delete(missing, bare)
		case isPinned, pins[root] != nil && root != name && !free[rootOf(e.Name)]: // action[x] may replace action
			return false
		case len(p.GraphQL) > 0 && picksDocument(e.Name), p.Free != nil && (!free[rootOf(e.Name)] && !free[rootOf(bare)] || o.picksFunction(e)):
			return false
		}
	}
	return len(missing) == 0
}

// MayMatch is the test for whatever holds an operation back: some server may read it as the pattern says.
func (p Pattern) MayMatch(o Operation) bool {
	holds := func(values []string, value string) bool {
		loose := looseValue(value)
		return among(values, value) || slices.ContainsFunc(values, func(v string) bool { return looseValue(v) == loose })
	}
	for name, values := range p.Headers {
		if !slices.ContainsFunc(HeaderValues(o.header, name), func(value string) bool {
			bare, _, _ := strings.Cut(value, ";") // multipart/form-data; boundary=x
			return holds(values, value) || holds(values, bare)
		}) {
			return false
		}
	}
	if o.opaque {
		return true
	}
	if len(p.GraphQL) > 0 && !slices.ContainsFunc(o.GraphQL, func(name string) bool {
		// People copy the operation's name, which is often its root field's with a capital.
		return slices.ContainsFunc(p.GraphQL, func(named string) bool { return strings.EqualFold(named, name) }) || name == unreadGraphQL || strings.HasPrefix(name, Persisted)
	}) {
		return false
	}
	for name, values := range p.Fields {
		name = looseName(name)
		if !slices.ContainsFunc(o.fields, func(e dom.Entry) bool {
			return looseName(e.Name) == name && holds(values, e.Value) || e.Name == WholeBody && o.mayHold(e.Value, values)
		}) {
			return false
		}
	}
	return true
}

// looseValue spares itself a value that is far longer than any in a rule.
func looseValue(value string) string {
	if value = strings.Trim(value, ` "`); len(value) > 16<<10 {
		return value
	}
	return strings.Trim(plaintext.Fold(value), ` "`)
}

// mayHold is true if a body without fields may give one of these values to a server that knows its format.
func (o Operation) mayHold(body string, values []string) bool {
	return body == "" && bytesType.MatchString(o.header.Get("Content-Type")) || strings.Contains(body, "&#") ||
		slices.ContainsFunc(values, func(value string) bool {
			return strings.Contains(strings.ToLower(Unescape(body)), strings.ToLower(value))
		})
}

// Overlaps is false if the two name different functions, so that no operation is admitted by both.
func (p Pattern) Overlaps(other Pattern) bool {
	apart := func(mine, theirs []string) bool {
		return len(mine) > 0 && len(theirs) > 0 && !slices.ContainsFunc(mine, func(value string) bool { return slices.Contains(theirs, value) })
	}
	for _, pins := range [][2]map[string][]string{{p.Headers, other.Headers}, {p.Fields, other.Fields}} {
		for name, values := range pins[0] {
			if apart(values, pins[1][name]) {
				return false
			}
		}
	}
	return !apart(p.GraphQL, other.GraphQL)
}

// Picks says in a few words what picks the function.
func (p Pattern) Picks() string {
	picks := slices.Clone(p.GraphQL)
	for _, pins := range []map[string][]string{p.Headers, p.Fields} {
		for _, name := range slices.Sorted(maps.Keys(pins)) {
			picks = append(picks, name+"="+strings.Join(pins[name], "|"))
		}
	}
	return strings.Join(picks, ", ")
}
