package policy

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// reader walks a policy file and keeps the first problem. After one, its
// methods return harmless values, so callers need not check each step.
type reader struct {
	aliased  map[*yaml.Node]bool
	filename string
	policy   *Policy
	err      error
}

// field is a value in the file. Its node is nil when the key is absent.
type field struct {
	name string // such as "hosts.read"
	node *yaml.Node
}

func (f field) present() bool { return f.node != nil }

func (r *reader) failAt(line int, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.filename, line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	line := 1
	if n != nil {
		line = n.Line
	}
	r.failAt(line, format, args...)
}

// reject reports a problem under the field's name.
func (r *reader) reject(f field, format string, args ...any) {
	r.fail(f.node, "%s: %s", f.label(), fmt.Sprintf(format, args...))
}

func (r *reader) warn(f field, format string, args ...any) {
	remark := fmt.Sprintf("%s:%d: %s: %s", r.filename, f.node.Line, f.label(), fmt.Sprintf(format, args...))
	r.policy.Warnings = append(r.policy.Warnings, remark)
}

func (f field) label() string {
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

// pairs yields a mapping's keys and values, and refuses a repeated key.
func (r *reader) pairs(f field, example string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if isNull(f.node) {
			return
		}
		if f.node.Kind != yaml.MappingNode {
			r.reject(f, "expected keys with values; write them as {%s: ...}", example)
			return
		}
		lines := map[string]int{}
		for i := 0; i+1 < len(f.node.Content) && r.err == nil; i += 2 {
			key := resolved(f.node.Content[i])
			text, _ := literalIn(field{node: key})
			if first, repeated := lines[text.node.Value]; repeated {
				r.fail(key, "%s: the key %s is repeated (first on line %d); merge the two", f.label(), shown(text.node.Value), first)
			}
			lines[text.node.Value] = key.Line
			if !yield(key, resolved(f.node.Content[i+1])) {
				return
			}
		}
	}
}

// section reads a mapping with fixed keys. The result has a field for each.
func (r *reader) section(f field, keys ...string) map[string]field {
	fields := make(map[string]field, len(keys))
	for _, key := range keys {
		fields[key] = field{name: strings.TrimPrefix(f.name+"."+key, ".")}
	}
	for key, value := range r.pairs(f, keys[0]) {
		known, ok := fields[key.Value]
		switch {
		case ok:
			fields[key.Value] = field{known.name, value}
		case f.node.Style&yaml.FlowStyle != 0 && isNull(value):
			// Not repeated, since it may be a piece of the proxy's password.
			r.fail(key, "%s: unknown key without a value; put a space after each colon, and quote a value that holds a comma", f.label())
		default:
			r.fail(key, "%s: unknown key %s; %s", f.label(), shown(key.Value), suggest(key.Value, keys))
		}
	}
	return fields
}

func suggest(word string, choices []string) string {
	best, bestDistance := "", 3
	for _, choice := range choices {
		if len(word) > maxShown {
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

// require refuses a section that lacks one of the keys.
func (r *reader) require(parent field, fields map[string]field, keys ...string) {
	for _, key := range keys {
		if !fields[key].present() {
			r.reject(parent, "%q is missing; add it", key)
		}
	}
}

// list yields a sequence's items.
func (r *reader) list(f field) iter.Seq[field] {
	return func(yield func(field) bool) {
		if isNull(f.node) {
			return
		}
		if f.node.Kind != yaml.SequenceNode {
			r.reject(f, `expected a list; put the entries in [brackets], or each on a line after "- "`)
			return
		}
		for _, item := range f.node.Content {
			if r.err != nil || !yield(field{f.name, resolved(item)}) {
				return
			}
		}
	}
}

// oneOrMore yields a lone value, or the items of a list that is not empty.
func (r *reader) oneOrMore(f field) iter.Seq[field] {
	if _, literal := literalIn(f); literal || f.present() && f.node.Kind == yaml.ScalarNode {
		return slices.Values([]field{f})
	}
	if f.present() && f.node.Kind == yaml.MappingNode {
		r.reject(f, "expected a value or a list of values; put a text that starts with { in quotes")
	}
	if f.present() && len(f.node.Content) == 0 {
		r.reject(f, "the list is empty, so nothing would match; fill it, or remove the key")
	}
	return r.list(f)
}
