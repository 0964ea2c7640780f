package policy

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"sallyport/internal/payload"
)

var graphQLName = regexp.MustCompile(`^((query|mutation|subscription) [_A-Za-z]\w*|persisted \S+)$`)

// operation reads the keys by which a rule or a query names an operation.
func (r *reader) operation(fields map[string]field) (p payload.Pattern) {
	for item := range r.oneOrMore(fields["graphql"]) {
		name := strings.Join(strings.Fields(r.text(item)), " ")
		if !graphQLName.MatchString(name) {
			r.reject(item, `%s names no root field; write its type and name, as in "mutation saveDraft", or "persisted HASH"`, shown(name))
		}
		p.GraphQL = append(p.GraphQL, name)
	}
	p.Headers, p.Fields = r.pins(fields["headers"], "Next-Action"), r.pins(fields["fields"], "action")
	for name := range p.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			r.reject(fields["headers"], "%s is not the name of a header; write one such as Next-Action", shown(name))
		}
	}
	if free := fields["free"]; free.present() {
		p.Free = []string{}
		for item := range r.list(free) {
			p.Free = append(p.Free, r.exactText(item))
		}
	}
	return p
}

// pins reads names, each with a value or a list of values.
func (r *reader) pins(f field, example string) map[string][]string {
	if !f.present() {
		return nil
	}
	pins := map[string][]string{}
	for key, values := range r.pairs(f, example) {
		name := r.exactText(field{f.name, key})
		for item := range r.oneOrMore(field{f.name, values}) {
			pins[name] = append(pins[name], r.exactText(item))
		}
	}
	if len(pins) == 0 {
		r.reject(f, "it names nothing; write {%s: VALUE}, or remove the key", example)
	}
	return pins
}

// exactText reads a scalar as it is written, so 007, true and "" are themselves.
func (r *reader) exactText(f field) string {
	switch {
	case f.node.Kind != yaml.ScalarNode:
		r.reject(f, `expected a single value; name a nested field by its path, as in "order.type"`)
	case isNull(f.node) && f.node.Value == "":
		r.reject(f, `the value is missing; give one, or "" for an empty one`)
	case len(f.node.Value) > maxTextLength:
		r.reject(f, "the value is longer than %d bytes; write sha256: and its digest", maxTextLength)
	}
	return f.node.Value
}
