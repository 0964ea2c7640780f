// Package syntax walks a policy file's YAML, and keeps the first problem with its line. Nothing that it hands out can change the document.
package syntax

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// MaxShown is how many runes of a bad value an error repeats.
const MaxShown = 80

// Reader walks a policy file and keeps the first problem. After one, its
// methods return harmless values, so callers need not check each step.
type Reader struct {
	aliased  map[*yaml.Node]bool
	filename string
	warnings []string
	err      error
}

// NewReader uses the file's name in problems, and to place relative paths.
func NewReader(filename string) *Reader { return &Reader{filename: filename} }

// Err is the first problem, as "file:line: problem; fix".
func (r *Reader) Err() error { return r.err }

// Warnings lists what Warn was told.
func (r *Reader) Warnings() []string { return r.warnings }

// Aliased is true if some alias refers to a field's anchor.
func (r *Reader) Aliased(f Field) bool { return r.aliased[f.node] }

// Field is a value in the file. Its node is nil when the key is absent.
type Field struct {
	name string // such as "hosts.read"
	node *yaml.Node
}

// Present is false for an absent key.
func (f Field) Present() bool { return f.node != nil }

// Name is the path of keys to the field.
func (f Field) Name() string { return f.name }

// Named is the field under another name.
func (f Field) Named(name string) Field { return Field{name, f.node} }

// Node says how the field is written, without its content. It is zero for an absent key.
func (f Field) Node() (n yaml.Node) {
	if f.node != nil {
		n = *f.node
	}
	n.Content, n.Alias = nil, nil
	return n
}

// Content lists a sequence's items, or a mapping's keys and values, and follows no alias.
func (f Field) Content() (all []Field) {
	for i := 0; f.node != nil && i < len(f.node.Content); i++ {
		all = append(all, Field{f.name, f.node.Content[i]})
	}
	return all
}

// Literal returns the TEXT of {literal: TEXT}, or else the field as it is.
func (f Field) Literal() (_ Field, literal bool) {
	if n := f.node; n != nil && n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Value == "literal" {
		return Field{f.name, resolved(n.Content[1])}, true
	}
	return f, false
}

// FailAt reports a problem on a line.
func (r *Reader) FailAt(line int, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.filename, line, fmt.Sprintf(format, args...))
	}
}

func (r *Reader) fail(n *yaml.Node, format string, args ...any) {
	line := 1
	if n != nil {
		line = n.Line
	}
	r.FailAt(line, format, args...)
}

// Reject reports a problem under the field's name.
func (r *Reader) Reject(f Field, format string, args ...any) {
	r.fail(f.node, "%s: %s", f.label(), fmt.Sprintf(format, args...))
}

// Warn remarks on a valid field that may surprise.
func (r *Reader) Warn(f Field, format string, args ...any) {
	remark := fmt.Sprintf("%s:%d: %s: %s", r.filename, f.node.Line, f.label(), fmt.Sprintf(format, args...))
	r.warnings = append(r.warnings, remark)
}

func (f Field) label() string {
	if f.name == "" {
		return "the policy"
	}
	return f.name
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// resolved follows an alias, and keeps the line where it is used.
func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.AliasNode {
		return n
	}
	target := *n.Alias
	target.Line, target.Anchor = n.Line, ""
	return &target
}

// Pairs yields a mapping's keys and values, and refuses a repeated key.
func (r *Reader) Pairs(f Field, example string) iter.Seq2[Field, Field] {
	return func(yield func(key, value Field) bool) {
		if isNull(f.node) {
			return
		}
		if f.node.Kind != yaml.MappingNode {
			r.Reject(f, "expected keys with values; write them as {%s: ...}", example)
			return
		}
		lines := map[string]int{}
		for i := 0; i+1 < len(f.node.Content) && r.err == nil; i += 2 {
			key := resolved(f.node.Content[i])
			text, _ := Field{node: key}.Literal()
			if first, repeated := lines[text.node.Value]; repeated {
				r.fail(key, "%s: the key %s is repeated (first on line %d); merge the two", f.label(), Shown(text.node.Value), first)
			}
			lines[text.node.Value] = key.Line
			if !yield(Field{f.name, key}, Field{f.name, resolved(f.node.Content[i+1])}) {
				return
			}
		}
	}
}

// Section reads a mapping with fixed keys. The result has a field for each.
func (r *Reader) Section(f Field, keys ...string) map[string]Field {
	fields := make(map[string]Field, len(keys))
	for _, key := range keys {
		fields[key] = Field{name: strings.TrimPrefix(f.name+"."+key, ".")}
	}
	for written, held := range r.Pairs(f, keys[0]) {
		key, value := written.node, held.node
		known, ok := fields[key.Value]
		switch {
		case ok:
			fields[key.Value] = Field{known.name, value}
		case f.node.Style&yaml.FlowStyle != 0 && isNull(value):
			// Not repeated, since it may be a piece of the proxy's password.
			r.fail(key, "%s: unknown key without a value; put a space after each colon, and quote a value that holds a comma", f.label())
		default:
			r.fail(key, "%s: unknown key %s; %s", f.label(), Shown(key.Value), Suggest(key.Value, keys))
		}
	}
	return fields
}

// Suggest names the choice that a word is close to, or else all.
func Suggest(word string, choices []string) string {
	best, bestDistance := "", 3
	for _, choice := range choices {
		if len(word) > MaxShown {
			break
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), choice); distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Require refuses a section that lacks one of the keys.
func (r *Reader) Require(parent Field, fields map[string]Field, keys ...string) {
	for _, key := range keys {
		if !fields[key].Present() {
			r.Reject(parent, "%q is missing; add it", key)
		}
	}
}

// List yields a sequence's items.
func (r *Reader) List(f Field) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		if isNull(f.node) {
			return
		}
		if f.node.Kind != yaml.SequenceNode {
			r.Reject(f, `expected a list; put the entries in [brackets], or each on a line after "- "`)
			return
		}
		for _, item := range f.node.Content {
			if r.err != nil || !yield(Field{f.name, resolved(item)}) {
				return
			}
		}
	}
}

// OneOrMore yields a lone value, or the items of a list that is not empty.
func (r *Reader) OneOrMore(f Field) iter.Seq[Field] {
	if _, literal := f.Literal(); literal || f.Present() && f.node.Kind == yaml.ScalarNode {
		return slices.Values([]Field{f})
	}
	if f.Present() && f.node.Kind == yaml.MappingNode {
		r.Reject(f, "expected a value or a list of values; put a text that starts with { in quotes")
	}
	if f.Present() && len(f.node.Content) == 0 {
		r.Reject(f, "the list is empty, so nothing would match; fill it, or remove the key")
	}
	return r.List(f)
}

// Shown quotes untrusted text for a message, without whatever may be a password.
func Shown(text string) string {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		text = "..." + text[at:]
	}
	if utf8.RuneCountInString(text) > MaxShown {
		return fmt.Sprintf("%.*q...", MaxShown, text)
	}
	return strconv.Quote(text)
}
