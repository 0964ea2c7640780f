package policy

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
	"sallyport/policy/internal/syntax"
)

// maxRules bounds the entries of actions, and of queries.
const maxRules = 10_000 //limit:policy-rules

var ruleVerdicts = map[string]Verdict{"deny": Refuse, "ask": Ask, "allow": Allow}

func (r *reader) ruleList(f syntax.Field) []syntax.Field {
	items := slices.Collect(r.List(f))
	if len(items) > maxRules {
		r.Reject(f, "more than %d entries; join some with * or **", maxRules)
		return nil
	}
	return items
}

func (r *reader) readActions(f syntax.Field) {
	r.policy.rules, r.sweeping = pathIndex[*rule]{}, pathIndex[*rule]{}
	r.policy.presses, r.policy.rulesByName = pressIndex{pathIndex[map[pressKey][]*rule]{}}, map[string]*rule{}
	writeNames := r.policy.hosts.writeNames()
	nameLines := map[string]int{}
	var rules []*rule
	items := r.ruleList(f)
	for i, item := range items {
		next := r.readAction(item, writeNames)
		if first, repeated := nameLines[next.Name]; repeated {
			r.Reject(item, "the name %q is repeated (first on line %d); give each rule its own", next.Name, first)
		}
		if r.Err() != nil {
			return
		}
		nameLines[next.Name], next.order = item.Node().Line, i
		r.policy.Actions, rules = append(r.policy.Actions, next.Action), append(rules, next)
		r.policy.rulesByName[next.Name] = next
		if next.Press != nil {
			r.policy.presses.add(next)
		}
		if next.Request != nil {
			r.policy.rules.add(next.host, next.path, next)
			if !next.Request.Narrows() && (next.Verdict == Refuse || next.Verdict == Ask && next.Press == nil) {
				r.sweeping.add(next.host, next.path, next)
			}
		}
	}
	for i, weaker := range rules {
		if weaker.Request == nil || weaker.Verdict == Refuse {
			continue
		}
		if stronger := r.overruling(weaker.host, weaker.path, weaker.outrankedBy); stronger != nil {
			r.Reject(items[i], "the rule %q could never apply, since %q outranks it on every request "+
				"(deny, for any method, outranks ask, and ask outranks allow); narrow the path of %[2]q, or remove one", weaker.Name, stronger.Name)
			return
		}
	}
}

func (r *reader) readAction(f syntax.Field, writeNames []string) *rule {
	fields := r.Section(f, "name", "verdict", "press", "request", "facts")
	r.Require(f, fields, "name", "verdict")
	result := &rule{Action: Action{
		Name:    r.Text(fields["name"]),
		Verdict: ruleVerdicts[r.Choice(fields["verdict"], "deny", "ask", "allow")],
	}}
	if !fields["press"].Present() && !fields["request"].Present() {
		r.Reject(f, "the rule %q could never apply; give it a press, a request or both", result.Name)
	}
	if fields["press"].Present() {
		r.readPress(fields["press"], result, writeNames)
	}
	if fields["request"].Present() {
		r.readRequest(fields["request"], result, writeNames)
	}
	facts := fields["facts"]
	for label, selector := range r.Pairs(facts, "total") {
		if result.Facts == nil {
			result.Facts = map[string]string{}
		}
		name := r.Text(label)
		r.checkSpelling(selector, Selector)
		selector, _ = selector.Literal()
		result.Facts[name] = r.Text(selector)
	}
	if result.Facts != nil && result.Press == nil {
		r.Warn(facts, "facts are read at a press, and the rule %q names none; add a press, or remove them", result.Name)
	}
	return result
}

func (r *reader) readPress(f syntax.Field, into *rule, writeNames []string) {
	fields := r.Section(f, "name", "role", "host", "path", "near", "unless_dialog", "require")
	into.press.host = r.ruleHost(f, fields["host"], readRight, writeNames)
	names, literal := r.visibleTexts(fields["name"])
	role, _ := r.written(fields["role"], r.Text, Role)
	press := &PressMatch{Host: into.press.host.String(), Role: strings.ToLower(role), Names: names}
	press.Near, _ = r.visibleTexts(fields["near"])
	press.UnlessDialog, _ = r.visibleTexts(fields["unless_dialog"])
	if fields["path"].Present() {
		press.Path, into.press.path = r.pattern(fields["path"], into.Verdict != Allow)
	}
	for item := range r.OneOrMore(fields["require"]) {
		press.Require = append(press.Require, r.Choice(item, "valid", "uploaded"))
	}
	if press.Role == "" && press.Path == "" && len(press.Names)+len(press.Near) == 0 {
		r.Reject(f, "this describes no control; give a name, a role, a path or near")
	}
	for i, name := range names {
		if isOverlong(name) && press.Role != "dialog" {
			r.Reject(fields["name"], "%s is longer than the %d characters that are read of a name; write only those", shown(name), maxNameLength)
		}
		into.press.names = append(into.press.names, plaintext.Fold(name))
		if into.Verdict != Allow && !literal[i] {
			into.press.cores = append(into.press.cores, coreOf(name))
		}
	}
	into.Press = press
}

func (r *reader) readRequest(f syntax.Field, into *rule, writeNames []string) {
	fields := r.Section(f, "path", "method", "host", "graphql", "headers", "fields", "free")
	r.Require(f, fields, "path")
	request := &RequestMatch{Pattern: r.operation(fields)}
	request.Path, into.path = r.pattern(fields["path"], into.Verdict != Allow)
	for item := range r.OneOrMore(fields["method"]) {
		method := strings.ToUpper(r.Text(item))
		if !IsKnownMethod(method) {
			r.Reject(item, "unknown method %s; write one such as POST, or a list such as [PUT, PATCH], or leave it out for every write", shown(method))
		}
		request.Methods = append(request.Methods, method)
	}
	reads := slices.ContainsFunc(request.Methods, Reads)
	writes := !reads || slices.ContainsFunc(request.Methods, func(method string) bool { return !Reads(method) })
	needs := writeRight
	switch {
	case into.Verdict == Refuse && len(request.Methods) > 0:
		r.Warn(fields["method"], "the deny rule %q fires for every method, GET included; to hold back only some methods, use verdict ask", into.Name)
		needs = assetsRight
	case into.Verdict == Refuse, into.Verdict == Ask && reads, !writes:
		needs = assetsRight
	}
	if request.Free != nil && into.Verdict != Allow && into.Press == nil {
		r.Reject(fields["free"], "this only limits what a rule lets out, and %q lets nothing out; remove it", into.Name)
	}
	into.host = r.ruleHost(f, fields["host"], needs, writeNames)
	request.Host = into.host.String()
	into.Request = request
}

// ruleHost reads the host of a press or a request, which defaults to the one write host.
func (r *reader) ruleHost(parent, f syntax.Field, needs right, writeNames []string) site {
	switch {
	case f.Present():
		return r.declaredSite(f, needs)
	case len(writeNames) == 1:
		return site{name: writeNames[0]}
	case len(writeNames) > 1:
		r.Reject(parent, `"host" is required when there are several write hosts; add it, as in "host: %s"`, r.policy.hosts.entryFor(writeNames[0]))
	case needs == writeRight:
		r.Reject(parent, "there is no write host, so this could never apply; add one to hosts.write, or list a POST that only reads under queries")
	}
	return everyHost
}

func (r *reader) readQueries(f syntax.Field) {
	r.policy.queries = pathIndex[*query]{}
	for _, item := range r.ruleList(f) {
		fields := r.Section(item, "host", "path", "method", "graphql", "headers", "fields", "free")
		r.Require(item, fields, "host", "path")
		host, q := r.declaredSite(fields["host"], assetsRight), &query{}
		_, q.path = r.pattern(fields["path"], false)
		if graphQL := fields["graphql"]; graphQL.Present() && !strings.Contains(graphQL.Node().Value, " ") && graphQL.Node().Kind == yaml.ScalarNode {
			r.Boolean(graphQL, &q.graphQL)
			delete(fields, "graphql")
		}
		q.Pattern = r.operation(fields)
		if fields["method"].Present() {
			q.method = strings.ToUpper(r.Choice(fields["method"], "post", "get", "message"))
		}
		if q.method == payload.Message && !q.graphQL && !q.Narrows() {
			r.Reject(item, "this would take every message of the socket for a read; name some with fields or graphql, or write an allow rule")
		}
		if deny := r.overruling(host, q.path, func(other *rule) bool { return other.Verdict == Refuse }); deny != nil {
			r.Reject(item, "this query could never apply, since the rule %q denies its path; remove one of the two", deny.Name)
		}
		if r.Err() != nil {
			return
		}
		r.policy.queries.add(host, q.path, q)
	}
}

// overruling finds the first rule that outranks, and that matches all that a host and pattern do.
func (r *reader) overruling(host site, p pattern, outranks func(*rule) bool) (first *rule) {
	var path requestPath
	for _, name := range p.names() {
		path.words = append(path.words, word{name: name})
	}
	for _, other := range r.sweeping.find(host, path) {
		if (first == nil || other.order < first.order) && outranks(other) && other.path.covers(p) {
			first = other
		}
	}
	return first
}

// outrankedBy takes one of the sweeping rules.
func (r *rule) outrankedBy(other *rule) bool {
	if other.Verdict == Refuse {
		return true
	}
	if r.Verdict != Allow {
		return false
	}
	mine, theirs := r.Request.Methods, other.Request.Methods
	spared := func(method string) bool { return !slices.Contains(theirs, method) }
	return len(theirs) == 0 || len(mine) > 0 && !slices.ContainsFunc(mine, spared)
}
