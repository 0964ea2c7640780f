package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"sallyport/internal/gate/payload"
)

// query is an entry of the queries section.
type query struct {
	payload.Pattern
	path    pattern
	method  string // "" for POST and GET
	graphQL bool   // it admits whatever is provably a GraphQL query
}

// rule is an action, ready for matching. Its host and path are those of its request.
type rule struct {
	Action
	order int
	host  site
	path  pattern
	press pressPattern
}

// call is one path of a request, with the rules and queries that match it loosely.
type call struct {
	raw     string
	path    requestPath
	rules   []*rule // in the file's order
	queries []*query
}

// matched is a request with all that bears on it.
type matched struct {
	Request
	site  site
	calls []call // several for a tRPC batch

	// read sets the rest.
	methods []string
	mark    string // why it is a write in spite of its method
	write   bool
	parts   []part
}

// part is one operation of a request.
type part struct {
	*call
	payload.Operation
	reads bool // a query admits it
}

func (p *Policy) match(r Request, s site) *matched {
	m := &matched{Request: r, site: s}
	paths := payload.Paths(r.URL)
	if len(paths) > payload.MaxBatch {
		paths = []string{""}
	}
	for _, raw := range paths {
		c := call{raw: raw}
		if len(p.rules) > 0 || len(p.queries) > 0 {
			if c.path = readPath(raw); raw == "" || payload.OverridesPath(r.Header) {
				c.path = requestPath{opaque: true}
			}
			c.rules, c.queries = p.rules.find(s, c.path), p.queries.find(s, c.path)
			slices.SortFunc(c.rules, func(a, b *rule) int { return cmp.Compare(a.order, b.order) })
		}
		m.calls = append(m.calls, c)
	}
	return m
}

// NeedsBody reports whether JudgeRequest must be given the request's body.
func (p *Policy) NeedsBody(r Request) bool {
	if r.URL == nil {
		return false
	}
	s, err := siteOf(r.URL)
	return err == nil && p.match(r, s).needsBody()
}

func (m *matched) needsBody() bool {
	mayOverride := payload.MayOverride(m.Head())
	return m.anyRule(func(r *rule) bool {
		return r.Request.Narrows() || mayOverride && r.Verdict != Refuse && len(r.Request.Methods) > 0
	}) ||
		m.anyQuery(func(q *query) bool { return q.graphQL || q.Narrows() || mayOverride })
}

func (m *matched) anyRule(test func(*rule) bool) bool {
	return slices.ContainsFunc(m.calls, func(c call) bool { return slices.ContainsFunc(c.rules, test) })
}

func (m *matched) anyQuery(test func(*query) bool) bool {
	return slices.ContainsFunc(m.calls, func(c call) bool { return slices.ContainsFunc(c.queries, test) })
}

func (m *matched) graphQL() bool { return m.anyQuery(func(q *query) bool { return q.graphQL }) }

// read works out the request's methods and operations, and whether it writes.
func (m *matched) read() {
	narrowed := m.anyRule(func(r *rule) bool { return r.Request.Narrows() }) || m.anyQuery(func(q *query) bool { return q.Narrows() })
	var operations []payload.Operation
	if m.needsBody() {
		m.Content = m.content()
	}
	if narrowed {
		operations = m.Content.Operations
	}
	m.methods = m.Methods()
	// On a GraphQL path, neither the method nor another entry vouches for a request.
	proven := m.graphQL() && (len(m.Header.Values("Upgrade")) > 0 || graphQLReads(m.Request))
	reads := len(m.methods) == 1 && Reads(m.Method) && (proven || !m.graphQL())
	if reads {
		m.mark = m.marked()
	}
	for i := range m.calls {
		c := &m.calls[i]
		if !narrowed {
			operations = []payload.Operation{{Path: c.raw}}
		}
		for _, o := range operations {
			if o.Path == c.raw || c.raw == "" {
				admits := func(q *query) bool { return len(m.methods) == 1 && m.queryAdmits(q, c, o, proven) }
				m.parts = append(m.parts, part{c, o, reads && m.mark == "" || slices.ContainsFunc(c.queries, admits)})
			}
		}
	}
	m.write = slices.ContainsFunc(m.parts, func(p part) bool { return !p.reads })
}

func (m *matched) queryAdmits(q *query, c *call, o payload.Operation, proven bool) bool {
	method := m.Method == q.method || q.method == "" && (m.Method == http.MethodPost || Reads(m.Method))
	return method && q.path.admits(c.path) && q.Admits(o) && (proven || len(q.GraphQL) > 0 || !m.graphQL())
}

// heldBackBy names the first rule with a verdict that some reading of some part matches.
func (m *matched) heldBackBy(v Verdict, applies func(*rule) bool) string {
	for _, p := range m.parts {
		for _, r := range p.rules {
			if r.Verdict == v && applies(r) && r.Request.MayMatch(p.Operation) {
				return r.Name
			}
		}
	}
	return ""
}

// admittedBy names a rule if each part is a query or is named exactly by one of these rules, and some part is.
func (m *matched) admittedBy(counts func(*rule) bool) (name string) {
	for _, p := range m.parts {
		i := slices.IndexFunc(p.rules, func(r *rule) bool { return counts(r) && r.names(m.methods, p) })
		if i >= 0 {
			name = cmp.Or(name, p.rules[i].Name)
		} else if !p.reads {
			return ""
		}
	}
	return name
}

// names holds only when the rule names every method that the request may be taken for.
func (r *rule) names(methods []string, p part) bool {
	unnamed := func(method string) bool { return !slices.Contains(r.Request.Methods, method) }
	return r.path.admits(p.path) && (len(r.Request.Methods) == 0 || !slices.ContainsFunc(methods, unnamed)) && r.Request.Admits(p.Operation)
}

// wantsText is true for a persisted query at an address whose GraphQL the policy reads.
func (m *matched) wantsText() bool {
	readsGraphQL := m.anyQuery(func(q *query) bool { return q.graphQL || len(q.GraphQL) > 0 }) || m.anyRule(func(r *rule) bool { return len(r.Request.GraphQL) > 0 })
	return readsGraphQL && m.Method != payload.Message && slices.ContainsFunc(m.content().Operations, func(o payload.Operation) bool {
		return slices.ContainsFunc(o.GraphQL, func(name string) bool { return strings.HasPrefix(name, payload.Persisted) })
	})
}
