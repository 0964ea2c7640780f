package policy

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/text/yamlfile"
	"sallyport/policy/internal/syntax"
)

// Extras is what a policy needs beside its verdicts. It can refuse a file, fill in [Settings] and word advice.
// It is never given the policy, so it cannot widen one. [sallyport/policy/policyfile] has the one in use.
type Extras interface {
	// ExplainYAML words a syntax error.
	ExplainYAML(err error, text string) yamlfile.Mistake
	// CheckSpelling rejects a text that would load and never match.
	CheckSpelling(r *syntax.Reader, f syntax.Field, kind TextKind)
	// ReadSettings reads the section that f names, which may be absent.
	ReadSettings(r *syntax.Reader, f syntax.Field, into *Settings)
	// ReadReviewer reads commits.reviewer, a command that can object and never approve.
	ReadReviewer(r *syntax.Reader, f syntax.Field) []string

	// SuggestRequest and SuggestPress give the policy line that would spare a question, or "" if there is none.
	SuggestRequest(operations []Operation) string
	SuggestPress(host, rawPath, name string) string
	// RuleText is as [Policy.RuleText].
	RuleText(name string, verdict Verdict, o Operation) string
	// JudgeProxy is as [Policy.JudgeProxy]. upstream is a copy of upstream.proxy, or nil.
	JudgeProxy(asked, tunnel string, upstream *url.URL, certificateHosts []string) Decision
}

// TextKind says what a text in a rule stands for.
type TextKind int

// The kinds of text.
const (
	PageText  TextKind = iota // looked for in a page
	PageTexts                 // one or more of those
	Role
	Selector
	AnyPath
	HeldPath // of a deny or ask rule
	GraphQLName
	FieldName // or a header's
	FieldValue
)

const noRuleFits = "Have a person approve it; no rule can name it exactly."

// Suggest is the policy line that would let these operations out, and no others.
func (p *Policy) Suggest(operations []Operation) string {
	if p.extras == nil {
		return noRuleFits
	}
	copies := make([]Operation, len(operations))
	for i, o := range operations {
		copies[i] = o.clone()
	}
	return cmp.Or(p.extras.SuggestRequest(copies), noRuleFits)
}

// RuleText is a policy's actions section with one rule, which allows or denies an operation. It is "" if no rule can name it.
func (p *Policy) RuleText(name string, verdict Verdict, o Operation) string {
	if p.extras == nil {
		return ""
	}
	return p.extras.RuleText(name, verdict, o.clone())
}

// JudgeProxy says whether a client that asks for a proxy may go on. Whatever the answer, the browser never gets that proxy.
// tunnel is the agent's own way out of its box. An allowing decision with a Message is one of which the person must hear.
func (p *Policy) JudgeProxy(asked, tunnel string) Decision {
	if p.extras == nil {
		return Decision{Reason: ReasonProxy}
	}
	var hosts []string
	for _, c := range p.Upstream.ClientCertificates {
		hosts = append(hosts, c.Host)
	}
	upstream := p.Upstream.Proxy
	if upstream != nil {
		upstream = new(*upstream)
	}
	return p.extras.JudgeProxy(asked, tunnel, upstream, hosts)
}

// suggestFor says nothing of a body that it has not been given.
func (p *Policy) suggestFor(m *matched) string {
	if m.Content == nil && m.isCut() {
		return noRuleFits
	}
	return p.Suggest(m.Operations())
}

func (p *Policy) suggestPress(press Press) string {
	s, _ := frameAt(press.URL)
	name := strings.Join(strings.Fields(press.Name), " ")
	if p.extras == nil || press.Supplied || s == noSite || isOverlong(name) {
		return noRuleFits
	}
	return cmp.Or(p.extras.SuggestPress(s.String(), cmp.Or(rawPath(press.URL), "/"), name), noRuleFits)
}

// clone keeps the extras away from a pattern that a standing answer goes by.
func (o Operation) clone() Operation {
	pins := func(from map[string][]string) map[string][]string {
		to := maps.Clone(from)
		for name, values := range to {
			to[name] = slices.Clone(values)
		}
		return to
	}
	o.Methods, o.GraphQL, o.Free = slices.Clone(o.Methods), slices.Clone(o.GraphQL), slices.Clone(o.Free)
	o.Headers, o.Fields = pins(o.Headers), pins(o.Fields)
	return o
}
