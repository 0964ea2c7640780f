package policy

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"sallyport/internal/gate/payload"
)

var (
	graphQLName   = regexp.MustCompile(`^((query|mutation|subscription) [_A-Za-z]\w*|persisted \S+)$`)
	graphQLDoubts = []doubt{invisible, doubtOf(`^persisted +(HASH$|.*[^\w:./=+ -])`, "does not look like a hash", "write the one that the page sends")}
	digestSyntax  = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// operation reads the keys by which a rule or a query names an operation.
func (r *reader) operation(fields map[string]field) (p payload.Pattern) {
	for item := range r.oneOrMore(fields["graphql"]) {
		name, _ := r.meant(item, r.text, graphQLDoubts)
		if name = strings.Join(strings.Fields(name), " "); !graphQLName.MatchString(name) {
			r.reject(item, `%s names no root field; write its type and name, as in "mutation saveDraft", or "persisted HASH"`, shown(name))
		}
		p.GraphQL = append(p.GraphQL, name)
	}
	p.Headers, p.Fields = r.pins(fields["headers"], "Next-Action"), r.pins(fields["fields"], "action")
	for name := range p.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			r.reject(fields["headers"], "%s is not the name of a header; write one such as Next-Action", shown(name))
		} else if strings.EqualFold(name, "Host") {
			r.reject(fields["headers"], "Host is not compared as a header; use the rule's own key, host")
		}
	}
	if free := fields["free"]; free.present() {
		p.Free = []string{}
		for item := range r.list(free) {
			name, _ := r.meant(item, r.exactText, keyDoubts)
			p.Free = append(p.Free, name)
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
		name, _ := r.meant(field{f.name, key}, r.exactText, keyDoubts)
		for item := range r.oneOrMore(field{f.name, values}) {
			value, _ := r.meant(item, r.exactText, valueDoubts)
			if strings.HasPrefix(value, "sha256:") && !digestSyntax.MatchString(value) {
				r.reject(item, "this is not a digest; after sha256: write 64 hexadecimal digits, in lower case")
			}
			pins[name] = append(pins[name], value)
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
