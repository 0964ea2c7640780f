package learn

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/policy"
	"sallyport/policy/spelling"
)

var (
	statusWords = [statusCount]string{"sent", "let through by the policy", "approved", "held", "declined", "denied"}
	notInName   = regexp.MustCompile(`[^\pL\pN]+`)
)

const maxRuleName = 48 // runes

func sorted[T any](t table[T]) []*T {
	var rows []*T
	for _, key := range slices.Sorted(maps.Keys(t.rows)) {
		rows = append(rows, t.rows[key])
	}
	return rows
}

func (f statuses) String() string {
	var parts []string
	for i, n := range f.counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, statusWords[i]))
		}
	}
	text := strings.Join(parts, ", ")
	if len(f.rules) > 0 {
		text += " (rule " + strings.Join(f.rules, ", ") + ")"
	}
	return text
}

// verdict is what to propose, and whether that may be in force before a person has read it.
// An allow never is, nor a deny that could stop more than was stopped before.
func (f statuses) verdict(path string, harmless bool) (verdict string, inForce bool) {
	switch refusals := f.counts[statusDeclined] + f.counts[statusDenied]; {
	case refusals > 0 && f.passed() == 0:
		return "deny", f.counts[statusDenied] > 0 && !strings.Contains(path, "*")
	case refusals+f.counts[statusApproved] == 0 && (harmless || f.counts[statusByRule] > 0):
		return "allow", false
	}
	return "ask", true
}

func (e *Evidence) writeQueries(d *document, hosts hostLists) {
	d.line("")
	d.comment("", "POSTs that only read. They leave without a question, so a guess is commented out.")
	d.line("queries:")
	for _, end := range sorted(e.endpoints) {
		if end.queries.counts == [statusCount]int{} || !hosts.grants(end.host, "assets") {
			continue
		}
		entry := fmt.Sprintf("host: %s, path: %s", spelling.Quoted(end.host), spelling.QuotedPath(end.path))
		why, inForce := "It may be a search; check that it changes nothing", false
		if end.graphQL {
			entry += ", graphql: true"
			why, inForce = "GraphQL; a mutation still counts as a write", end.queries.passed() > 0
		} else if end.queries.counts[statusByRule] > 0 {
			// A record does not say whether the query was declared as GraphQL, and /query often is.
			why = "The run's policy had it as a query; add graphql: true if it is GraphQL"
			inForce = searchPath.MatchString(end.path) && !strings.Contains(end.path, "quer") && !strings.Contains(end.path, "*")
		}
		d.comment("  ", "%s: %s.", why, end.queries)
		entries := []string{"{" + entry + "}"}
		if !end.graphQL && len(end.queried) > 0 {
			entries = end.queried.matches(end.host)
		}
		for _, entry := range entries {
			d.entry(inForce && end.writes.counts[statusDenied] == 0, "- "+entry)
		}
	}
}

func (e *Evidence) writeActions(d *document, hosts hostLists) {
	d.line("")
	d.comment("", "deny outranks ask, and ask outranks allow. In a path, * is one segment.")
	d.comment("", "An allow rule is in force only if a person answered so for the rest of a run.")
	d.comment("", "Remove the # only from one that commits nothing.")
	d.line("actions:")
	names := ruleNames{}
	e.writeStanding(d, hosts, names)
	for _, p := range sorted(e.presses) {
		if !hosts.grants(p.host, "read") {
			continue
		}
		match := fmt.Sprintf("host: %s, path: %s, name: %s", spelling.Quoted(p.host), spelling.QuotedPath(p.path), spelling.QuotedName(p.name))
		if strings.TrimSpace(p.role) != "" {
			match += ", role: " + spelling.QuotedRole(p.role)
		}
		d.comment("  ", "Pressed: %s.", p.statuses)
		for _, sent := range p.sends {
			d.comment("  ", "It sent %s", sent)
		}
		verdict, inForce := p.verdict(p.path, false)
		// A name that was cut or cleaned would match no control.
		exact := strings.ContainsFunc(p.name, unicode.IsLetter) && !strings.ContainsAny(p.name, "\uFFFD…")
		d.entry(inForce && exact, "- name: "+names.next(p.name), "  verdict: "+verdict, "  press: {"+match+"}")
	}
	for _, end := range sorted(e.endpoints) {
		if len(end.methods) == 0 {
			continue
		}
		verdict, inForce := end.writes.verdict(end.path, draftPath.MatchString(end.path))
		onlyReads := !slices.ContainsFunc(end.methods, func(method string) bool { return !policy.Reads(method) })
		if !hosts.grants(end.host, "write") && (!hosts.grants(end.host, "assets") || verdict != "deny" && !onlyReads) {
			continue
		}
		match := fmt.Sprintf("host: %s, path: %s", spelling.Quoted(end.host), spelling.QuotedPath(end.path))
		if verdict != "deny" && !slices.Contains(end.methods, otherMethod) {
			match += ", method: [" + strings.Join(end.methods, ", ") + "]"
		}
		d.comment("  ", "%s: %s.", strings.Join(end.methods, ", "), end.writes)
		matches := []string{"{" + match + "}"}
		var picked operations
		if verdict == "deny" {
			picked = end.written.picked()
		}
		if verdict == "allow" && len(end.written) > 0 {
			matches = end.written.matches(end.host)
		} else if len(picked) > 0 {
			matches = picked.matches(end.host)
		}
		for _, match := range matches {
			d.entry(inForce && !e.outranksStanding(end, picked), "- name: "+names.next(end.path), "  verdict: "+verdict, "  request: "+match)
		}
	}
}

// ruleNames counts the uses of each name.
type ruleNames map[string]int

// next makes a quoted name from a text. No text can yield the "-" that marks a repeat.
func (n ruleNames) next(text string) string {
	runes := []rune(strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "_"), "_"))
	name := string(runes[:min(len(runes), maxRuleName)])
	if name == "" {
		name = "rule"
	}
	if n[name]++; n[name] > 1 {
		name = fmt.Sprintf("%s-%d", name, n[name])
	}
	return spelling.Quoted(name)
}

func (e *Evidence) writeAllowances(d *document, hosts hostLists) {
	listed := slices.DeleteFunc(sorted(e.allowances), func(a *allowance) bool { _, granted := hosts.granted[a.host]; return !granted })
	// off comments out a line that has nothing in force beneath it.
	off := func(beneath func(*allowance) bool) string {
		if slices.ContainsFunc(listed, func(a *allowance) bool { return a.allowed && beneath(a) }) {
			return ""
		}
		return "#"
	}
	for i, a := range listed {
		if i == 0 {
			d.line("")
			d.comment("", "Seen, and refused unless listed. Each message on a WebSocket is still a write.")
			d.line("%sallow:", off(func(*allowance) bool { return true }))
		}
		if i == 0 || a.key != listed[i-1].key {
			d.line("%s  %s:", off(func(other *allowance) bool { return other.key == a.key }), a.key)
		}
		d.comment(off(func(other *allowance) bool { return other == a })+"    - "+spelling.Quoted(a.host)+"  ", "%s", counted(a.count, "time"))
	}
}
