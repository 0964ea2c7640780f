package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sallyport/internal/gate/payload"
)

const (
	noRuleFits   = "Have a person approve it; no rule can name it exactly."
	maxSuggested = 8 << 10 // bytes
)

// Operation describes one function of one host: what a standing answer covers, and what a drafted rule admits.
type Operation struct {
	Methods []string `json:"methods"` // the request's own, then its overrides
	Host    string   `json:"host"`
	Path    string   `json:"path"`
	payload.Pattern
}

// Operations lists the different operations of a request.
func (r Request) Operations() (all []Operation) {
	r.Content = r.content()
	s, _ := siteOf(r.URL)
	methods, seen := r.Methods(), map[string]bool{}
	for i, pattern := range r.Content.Patterns(r.Typed) {
		o := Operation{methods, s.String(), r.Content.Operations[i].Path, r.asUpkeep(r.Content.Operations[i], pattern)}
		if key := o.String() + fmt.Sprint(o.Free); !seen[key] {
			seen[key], all = true, append(all, o)
		}
	}
	return all
}

// String names the operation, without the fields that it leaves free.
func (o Operation) String() string {
	text := strings.Join(o.Methods, "/") + " " + o.Host + o.Path
	if picks := o.Picks(); picks != "" {
		text += " (" + picks + ")"
	}
	return text
}

// Match is the operation as the value of a rule's request, or of a query. It is "" if no rule can name it exactly.
func (o Operation) Match() string {
	path, named := patternFor(o.Path)
	odd := func(method string) bool { return !slices.Contains(knownMethods, method) }
	if !named || len(QuotedPath(path)) > maxTextLength || slices.ContainsFunc(o.Methods, odd) || slices.ContainsFunc(o.GraphQL, func(name string) bool { return !graphQLName.MatchString(name) }) {
		return ""
	}
	methods := strings.Join(o.Methods, ", ")
	if len(o.Methods) > 1 {
		methods = "[" + methods + "]"
	}
	if methods != "" {
		methods = " method: " + methods + ","
	}
	text := fmt.Sprintf("{host: %s,%s path: %s", Quoted(o.Host), methods, QuotedPath(path))
	if len(o.GraphQL) > 0 {
		text += ", graphql: " + quotedList(graphQLDoubts, o.GraphQL)
	}
	text += pinsKey("headers", o.Headers) + pinsKey("fields", o.Fields)
	if o.Free != nil {
		text += ", free: " + quotedList(keyDoubts, o.Free)
	}
	if len(text) > maxSuggested {
		return ""
	}
	return text + "}"
}

func pinsKey(key string, pins map[string][]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		value := quotedList(valueDoubts, pins[name])
		if len(pins[name]) == 1 {
			value = quotedAgainst(valueDoubts, pins[name][0])
		}
		pairs = append(pairs, quotedAgainst(keyDoubts, name)+": "+value)
	}
	if pairs == nil {
		return ""
	}
	return fmt.Sprintf(", %s: {%s}", key, strings.Join(pairs, ", "))
}

// Quoted is a YAML string on one line: YAML knows every escape that Go writes.
func Quoted(text string) string { return strings.ReplaceAll(strconv.Quote(text), "\uFFFD", `\uFFFD`) }

func quotedList(doubts []doubt, texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quotedAgainst(doubts, text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Suggest is the policy line that would let these operations out, and no others.
func Suggest(operations []Operation) string {
	var rules []string
	for i, o := range operations {
		match, name := o.Match(), "my_rule"
		if match == "" || strings.Contains(o.Path, "*") || i == maxShown {
			return noRuleFits
		}
		if i > 0 {
			name += "_" + strconv.Itoa(i+1)
		}
		rules = append(rules, fmt.Sprintf("{name: %s, verdict: allow, request: %s}", name, match))
	}
	return "actions: [" + strings.Join(rules, ", ") + "]"
}

// suggestion says nothing of a body that it has not been given.
func (m *matched) suggestion() string {
	if m.Content == nil && m.isCut() {
		return noRuleFits
	}
	return Suggest(m.Operations())
}

// RuleText is a policy's actions section with one rule, which allows or denies an operation. It is "" if no rule can name it.
func RuleText(name string, verdict Verdict, o Operation) string {
	word := "allow"
	if verdict != Allow {
		word, o.Free = "deny", nil // It only limits what a rule lets out.
	}
	if match := o.Match(); match != "" && !strings.Contains(o.Path, "*") {
		return fmt.Sprintf("actions:\n  - {name: %s, verdict: %s, request: %s}\n", name, word, match)
	}
	return ""
}
