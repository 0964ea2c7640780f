package learn

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/audit/redact"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/policy/spelling"
)

// operations is a short set of operations.
type operations []policy.Operation

func key(o policy.Operation) string { return fmt.Sprint(o, o.Free) }

func (all *operations) add(more []policy.Operation) {
	for _, o := range more {
		if o.Path = generalPath(o.Path); len(*all) < maxOperations && !slices.ContainsFunc(*all, func(old policy.Operation) bool { return key(old) == key(o) }) {
			*all = append(*all, o)
		}
	}
}

// picked is the operations as a deny rule names them. It is empty if nothing in one of them picks a function.
func (all operations) picked() (picked operations) {
	for _, o := range all {
		if o.Methods, o.Free = nil, nil; !o.Narrows() || o.Fields[payload.WholeBody] != nil {
			return nil
		}
		picked.add([]policy.Operation{o})
	}
	return picked
}

// matches leaves out an operation that no rule can name.
func (all operations) matches(host string) (matches []string) {
	for _, o := range all {
		if o.Host = host; spelling.Match(o) != "" {
			matches = append(matches, spelling.Match(o))
		}
	}
	return matches
}

// changes is true if an operation is a mutation, or has a method override.
func changes(all []policy.Operation) bool {
	return slices.ContainsFunc(all, func(o policy.Operation) bool {
		return len(o.Methods) > 1 || slices.ContainsFunc(o.GraphQL, func(name string) bool { return strings.HasPrefix(name, "mutation ") })
	})
}

// operationsOf returns nothing if the record has cut or redacted them, since the rest might admit more.
func operationsOf(event audit.Event) (all []policy.Operation) {
	text, err := json.Marshal(event.Detail["operations"])
	if err != nil || altered(event.Detail["operations"]) || json.Unmarshal(text, &all) != nil ||
		slices.ContainsFunc(all, func(o policy.Operation) bool { return len(o.Methods) == 0 }) {
		return nil
	}
	return all
}

// hashInPath may be the name of a function, and not of a thing.
var hashInPath = regexp.MustCompile(`/[\da-fA-F]{32,}(/|$)`)

// standingRule is an operation that was approved for the rest of a run.
type standingRule struct {
	policy.Operation
	hashed bool // its path had a hash, so with a * it may admit other functions
}

// noteStanding widens a path only by its ids, which differ from run to run.
func (e *Evidence) noteStanding(o policy.Operation) {
	if strings.Contains(o.Path, "*") {
		return
	}
	segments := strings.Split(o.Path, "/")
	for i, segment := range segments {
		if payload.IsID(segment) {
			segments[i] = "*"
		}
	}
	hashed := hashInPath.MatchString(o.Path)
	o.Path = strings.Join(segments, "/")
	*e.standing.row(key(o), maxEndpoints) = standingRule{o, hashed}
	if u := webAddress(policy.EntryURL(o.Host).String()); u != nil && !policy.Reads(o.Methods[0]) {
		e.count(request{url: u, use: useWrite})
	}
}

func (e *Evidence) writeStanding(d *document, hosts hostLists, names ruleNames) {
	for _, o := range sorted(e.standing) {
		if match := spelling.Match(o.Operation); match != "" && hosts.grants(nameOf(o.Host), "assets") {
			d.comment("  ", "Approved for the rest of a run: %s.", o.Operation)
			if o.hashed {
				d.comment("  ", "A * stands for a hash, which may pick the function.")
			}
			d.entry(!o.hashed, "- name: "+names.next(o.Path), "  verdict: allow", "  request: "+match)
		}
	}
}

// outranksStanding is true if a rule on an endpoint, or on those of its operations that are picked, could hold back what a standing answer allowed.
func (e *Evidence) outranksStanding(end *endpoint, picked operations) bool {
	segments := func(path string) []string { return strings.Split(strings.ToLower(strings.TrimSuffix(path, "/")), "/") }
	mine := segments(end.path)
	for _, o := range e.standing.rows {
		overlap := func(a, b string) bool { return a == b || a == "*" || b == "*" }
		apart := len(picked) > 0 && o.Picks() != "" && !slices.ContainsFunc(picked, func(p policy.Operation) bool { return p.Picks() == o.Picks() })
		if !apart && nameOf(o.Host) == end.host && (strings.HasSuffix(end.path, "**") || slices.EqualFunc(mine, segments(o.Path), overlap)) {
			return true
		}
	}
	return false
}

// altered is true if a part of a line's Detail, as it was read, has had anything cut or redacted.
func altered(detail any) bool {
	text := fmt.Sprint(detail)
	return strings.Contains(text, redact.Mark) || strings.Contains(text, redact.CutMark)
}
