package policy

import (
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sallyport/internal/gate/payload"
	"sallyport/policy/internal/syntax"
)

var (
	graphQLName  = regexp.MustCompile(`^((query|mutation|subscription) [_A-Za-z]\w*|persisted \S+)$`)
	digestSyntax = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// operation reads the keys by which a rule or a query names an operation.
func (r *reader) operation(fields map[string]syntax.Field) (p payload.Pattern) {
	for item := range r.OneOrMore(fields["graphql"]) {
		name, _ := r.written(item, r.Text, GraphQLName)
		if name = strings.Join(strings.Fields(name), " "); !graphQLName.MatchString(name) {
			r.Reject(item, `%s names no root field; write its type and name, as in "mutation saveDraft", or "persisted HASH"`, shown(name))
		}
		p.GraphQL = append(p.GraphQL, name)
	}
	p.Headers, p.Fields = r.pins(fields["headers"], "Next-Action"), r.pins(fields["fields"], "action")
	for name := range p.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			r.Reject(fields["headers"], "%s is not the name of a header; write one such as Next-Action", shown(name))
		} else if strings.EqualFold(name, "Host") {
			r.Reject(fields["headers"], "Host is not compared as a header; use the rule's own key, host")
		}
	}
	if free := fields["free"]; free.Present() {
		p.Free = []string{}
		for item := range r.List(free) {
			name, _ := r.written(item, r.ExactText, FieldName)
			p.Free = append(p.Free, name)
		}
	}
	return p
}

// pins reads names, each with a value or a list of values.
func (r *reader) pins(f syntax.Field, example string) map[string][]string {
	if !f.Present() {
		return nil
	}
	pins := map[string][]string{}
	for key, values := range r.Pairs(f, example) {
		name, _ := r.written(key, r.ExactText, FieldName)
		for item := range r.OneOrMore(values) {
			value, _ := r.written(item, r.ExactText, FieldValue)
			if strings.HasPrefix(value, "sha256:") && !digestSyntax.MatchString(value) {
				r.Reject(item, "this is not a digest; after sha256: write 64 hexadecimal digits, in lower case")
			}
			pins[name] = append(pins[name], value)
		}
	}
	if len(pins) == 0 {
		r.Reject(f, "it names nothing; write {%s: VALUE}, or remove the key", example)
	}
	return pins
}

// IsGraphQLName is true for what a rule may list under graphql.
func IsGraphQLName(name string) bool { return graphQLName.MatchString(name) }
