package spelling

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sallyport/internal/text/plaintext"
	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

const maxSuggested = 8 << 10 // bytes

// Match is an operation as the value of a rule's request, or of a query. It is "" if no rule can name it exactly.
func Match(o policy.Operation) string {
	path, named := policy.PatternFor(o.Path)
	odd := func(method string) bool { return !policy.IsKnownMethod(method) }
	if !named || len(QuotedPath(path)) > syntax.MaxTextLength || slices.ContainsFunc(o.Methods, odd) || slices.ContainsFunc(o.GraphQL, func(name string) bool { return !policy.IsGraphQLName(name) }) {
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
		text += ", graphql: " + quotedList(graphQLMistakes, o.GraphQL)
	}
	text += pinsKey("headers", o.Headers) + pinsKey("fields", o.Fields)
	if o.Free != nil {
		text += ", free: " + quotedList(keyMistakes, o.Free)
	}
	if len(text) > maxSuggested {
		return ""
	}
	return text + "}"
}

func pinsKey(key string, pins map[string][]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		value := quotedList(valueMistakes, pins[name])
		if len(pins[name]) == 1 {
			value = quotedAgainst(valueMistakes, pins[name][0])
		}
		pairs = append(pairs, quotedAgainst(keyMistakes, name)+": "+value)
	}
	if pairs == nil {
		return ""
	}
	return fmt.Sprintf(", %s: {%s}", key, strings.Join(pairs, ", "))
}

// Quoted is a YAML string on one line: YAML knows every escape that Go writes.
func Quoted(text string) string { return strings.ReplaceAll(strconv.Quote(text), "\uFFFD", `\uFFFD`) }

func quotedList(mistakes []mistake, texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quotedAgainst(mistakes, text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Suggest is the policy line that would let these operations out, and no others. It is "" if there is none.
func Suggest(operations []policy.Operation) string {
	var rules []string
	for i, o := range operations {
		match, name := Match(o), "my_rule"
		if match == "" || strings.Contains(o.Path, "*") || i == syntax.MaxShown {
			return ""
		}
		if i > 0 {
			name += "_" + strconv.Itoa(i+1)
		}
		rules = append(rules, fmt.Sprintf("{name: %s, verdict: allow, request: %s}", name, match))
	}
	return "actions: [" + strings.Join(rules, ", ") + "]"
}

// RuleText is a policy's actions section with one rule, which allows or denies an operation. It is "" if no rule can name it.
func RuleText(name string, verdict policy.Verdict, o policy.Operation) string {
	word := "allow"
	if verdict != policy.Allow {
		word, o.Free = "deny", nil // It only limits what a rule lets out.
	}
	if match := Match(o); match != "" && !strings.Contains(o.Path, "*") {
		return fmt.Sprintf("actions:\n  - {name: %s, verdict: %s, request: %s}\n", name, word, match)
	}
	return ""
}

// SuggestPress is the policy line that would spare a press its question, or "".
func SuggestPress(host, rawPath, name string) string {
	unprintable := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	if plaintext.Fold(name) == "" || len(name) > 4*syntax.MaxShown || strings.ContainsFunc(name, unprintable) {
		return ""
	}
	match := fmt.Sprintf("host: %s, name: %s", policy.QuotedHost(host), QuotedName(name))
	if path, named := policy.PatternFor(rawPath); named && len(path) <= 4*syntax.MaxShown && !strings.Contains(path, "*") {
		match += ", path: " + QuotedPath(path)
	}
	return fmt.Sprintf("actions: [{name: my_rule, verdict: allow, press: {%s}}]", match)
}

// SuggestGroups is the policy line that lets data cross between a host and each of some others.
func SuggestGroups(host string, others []string) string {
	groups := make([]string, len(others))
	for i, other := range others {
		groups[i] = Group(other, host)
	}
	return "hosts: {together: [" + strings.Join(groups, ", ") + "]}"
}

// Group spells two host names as an entry of hosts.together.
func Group(one, other string) string { return "[" + groupMember(one) + ", " + groupMember(other) + "]" }

func groupMember(name string) string {
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	return policy.QuotedHost(name)
}
