package policy

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"sallyport/internal/gate/payload"

	"golang.org/x/net/http/httpguts"
)

const maxMethodLength = 32

// JudgeRequest decides a request, or a WebSocket message, by its host, method, path and operations.
// Of a batch, the part that fares worst counts.
func (p *Policy) JudgeRequest(r Request) Decision {
	if r.URL == nil || len(r.Method) > maxMethodLength || !httpguts.ValidHeaderFieldName(r.Method) ||
		strings.EqualFold(r.Method, http.MethodConnect) {
		return refusal(ReasonBadRequest, "Send an ordinary HTTP request.", "The request has no address or no usable method.")
	}
	s, err := siteOf(r.URL)
	m := p.match(r, s)
	m.read()
	d, refused := p.judgeDestination(r, s, err, m.write && m.mark == "")
	if !refused {
		d, refused = p.judgeKind(m)
	}
	if !refused {
		d = p.judgeEffect(m)
		d.WantsText = d.Verdict != Allow && m.wantsText()
		d.Unjudged = d.Verdict == Allow && len(r.Header.Values("Upgrade")) > 0 && p.passesUnjudged(m)
	}
	d.Write = d.Write || m.write
	return d
}

// judgeDestination checks the scheme, the host and the port.
func (p *Policy) judgeDestination(r Request, s site, siteErr error, write bool) (Decision, bool) {
	scheme, granted := r.URL.Scheme, p.hosts.right(s)
	needed := readRight
	if write {
		needed = writeRight
	} else if isSubresource(r.Header) && !OnLoopback(s.name) {
		needed = assetsRight
	}
	switch {
	case scheme != "https" && scheme != "http":
		return refusal(ReasonScheme, "Use an https:// address.", "The scheme %s is never allowed.", shown(scheme)), true
	case siteErr != nil:
		return refusal(ReasonHostNotDeclared, "Check the address. A server on this machine is at localhost.", "%s is not a valid host.", shown(r.URL.Host)), true
	case granted == noRight:
		return p.undeclared(s, needed), true
	case granted == assetsRight && mayShowPage(r.Header) && (write || p.JudgeDownload(r.DownloadFrom).Verdict != Allow):
		return p.lacking(ReasonHostNotDeclared, s, needed, assetsOnly), true
	}
	return Decision{}, false
}

// undeclared refuses an origin that has no right at all, with the one entry that would admit it.
func (p *Policy) undeclared(s site, needed right) Decision {
	secure := site{name: s.name, port: httpsPort}
	upgradable := s.plain && s.port == httpPort && !s.literal() && strings.Contains(s.name, ".")
	switch declared := p.Declares(s.name); {
	case p.hosts.denies(s.name):
		return denial(s.name)
	case isAddress(s.name) && netip.MustParseAddr(s.name).IsLinkLocalUnicast():
		return refusal(ReasonHostNotDeclared, "Do without it: a cloud hands out its machines' credentials at such an address.",
			"The policy does not declare %s, a link-local address.", s)
	case upgradable && p.hosts.right(secure) != noRight:
		return refusal(ReasonNotHTTPS, "Use an https:// address.", "Plain http to %s needs an entry of its own, %s.", s.name, s)
	case upgradable: // Nearly every such site has https, where the gate sends a page.
		return p.lacking(ReasonHostNotDeclared, secure, needed, "The policy does not declare %s. Only if it has no https, declare http://%[1]s instead.")
	case !declared && s.plain && !s.literal():
		return p.lacking(ReasonHostNotDeclared, s, needed, "The policy does not declare %s. If its address is private, that must be in upstream.allow_private too.")
	case !declared:
		return p.lacking(ReasonHostNotDeclared, s, needed, "The policy does not declare %s.")
	case !s.plain && p.hosts.right(s.otherScheme()) != noRight:
		return refusal(ReasonPortNotAllowed, "Use the http:// address.", "The policy declares %s, and not https on that port.", s.otherScheme())
	case s.plain && (!s.literal() || p.hosts.right(s.otherScheme()) != noRight):
		return p.lacking(ReasonNotHTTPS, s, needed, "The policy declares the host, but not plain http to %s.")
	}
	return p.lacking(ReasonPortNotAllowed, s, needed, "The policy declares the host, but not the port, of %s.")
}

// lacking refuses for want of a right, and says how to grant it. The format takes the site.
func (p *Policy) lacking(reason Reason, s site, needed right, format string) Decision {
	d := refusal(reason, declaration(s, needed), format, s)
	entry := s.String()
	if p.hosts.admits(s) != nil {
		entry = s.origin()
	}
	if strings.Contains(entry, "[") { // A shell takes that for a pattern.
		entry = "'" + entry + "'"
	}
	d.Flag = fmt.Sprintf("--%s %s", needed, entry)
	return d
}

func declaration(s site, r right) string {
	if s.port != httpsPort && s.String() != s.origin() {
		return fmt.Sprintf("hosts: {%s: [%s], allow_ports: [%d]}", r, s.yaml(), s.port)
	}
	return fmt.Sprintf("hosts: {%s: [%s]}", r, s.yaml())
}

// judgeKind refuses prefetches and upgrades.
func (p *Policy) judgeKind(m *matched) (Decision, bool) {
	if isPrefetch(m.Header) {
		return refusal(ReasonPrefetch, "Nothing to change: the page is fetched when it is opened.",
			"A prefetch from %s is refused, since nobody asked for that page.", m.site), true
	}
	upgrades := m.Header.Values("Upgrade")
	if len(upgrades) == 0 && m.Method != payload.Message {
		return Decision{}, false
	}
	if len(upgrades) > 0 && (len(upgrades) > 1 || !strings.EqualFold(upgrades[0], "websocket") || m.Method != http.MethodGet || m.write) {
		return refusal(ReasonWebSocket, "Send the request without an Upgrade header.",
			"The connection to %s cannot be upgraded, except by a plain WebSocket handshake.", m.site), true
	}
	d := p.judgeListed(webSocketAllowance, p.webSockets, m.URL)
	return d, d.Verdict != Allow
}

// judgeEffect applies the rules and commits.mode.
func (p *Policy) judgeEffect(m *matched) Decision {
	if deny := m.heldBackBy(Refuse, func(*rule) bool { return true }); deny != "" {
		d := refusal(ReasonDeniedAction, fmt.Sprintf("Leave this to a person, or change the rule %q in the policy.", deny),
			"The rule %q denies this request to %s.", deny, m.site)
		d.Rule = deny
		return d
	}
	// A mark is a guess, so on a read host it asks.
	if m.write && m.mark == "" && p.hosts.right(m.site) < writeRight {
		return p.lacking(ReasonWriteOnReadHost, m.site, writeRight, m.describeWrite()+" is a write, and %s is not a write host.")
	}
	ask := m.heldBackBy(Ask, func(r *rule) bool { return r.asksAbout(m.methods, m.write) })
	if !m.write && ask == "" {
		return Decision{Verdict: Allow}
	}
	d := p.judgeWrite(m, ask)
	d.Write = true
	return d
}

func (p *Policy) judgeWrite(m *matched, ask string) Decision {
	what := fmt.Sprintf("%s to %s", m.describeWrite(), m.site)
	if p.ReadOnly {
		return refusal(ReasonDryRun, "Run without --read-only.", "%s is a write, and this run is read-only.", what)
	}
	if ask == "" {
		allow := m.admittedBy(func(r *rule) bool { return r.Verdict == Allow && r.Press == nil })
		if allow != "" || p.Commits.Mode == ModeAllow {
			return Decision{Verdict: Allow, Rule: allow}
		}
	}
	var d Decision
	switch {
	case p.Commits.Mode != ModeAsk && p.Commits.Mode != ModeAllow:
		d = refusal(ReasonDryRun, "Run without --dry-run and with commits.mode ask, or add an allow rule under actions.",
			"%s is a write, and this is a dry run.", what)
	case ask != "":
		d = refusal(ReasonUnapprovedWrite, fmt.Sprintf("Have a person approve it, or change the rule %q in the policy.", ask),
			"%s needs approval, by the rule %q.", what, ask)
		d.Verdict = Ask
	default:
		d = refusal(ReasonUnapprovedWrite, p.suggestFor(m), "%s is a write that no rule allows, so it needs approval.", what)
		d.Verdict = Ask
	}
	d.Rule = ask
	return d
}

// passesUnjudged is true for a socket on which one rule allows every message.
func (p *Policy) passesUnjudged(m *matched) bool {
	c := m.calls[0]
	whole := func(r *rule) bool {
		return r.Press == nil && !r.Request.Narrows() && slices.Contains(r.Request.Methods, payload.Message) && r.path.admits(c.path)
	}
	return !p.ReadOnly && p.hosts.right(m.site) == writeRight && len(m.calls) == 1 && slices.ContainsFunc(c.rules, whole) &&
		!slices.ContainsFunc(c.rules, func(r *rule) bool { return r.Verdict != Allow })
}

// asksAbout holds for a write under any method it may be taken for, and for a
// read only when the rule names a reading method.
func (r *rule) asksAbout(methods []string, write bool) bool {
	if len(r.Request.Methods) == 0 {
		return write
	}
	return slices.ContainsFunc(methods, func(method string) bool {
		method = strings.ToUpper(method)
		if method == http.MethodHead && slices.Contains(r.Request.Methods, http.MethodGet) {
			return true // servers answer HEAD by running their GET handler
		}
		return method == payload.UnknownMethod || slices.Contains(r.Request.Methods, method) && (write || Reads(method))
	})
}

// describeWrite names the request in words that hold nothing a page chose.
func (m *matched) describeWrite() string {
	what := "This request"
	if m.Method == payload.Message {
		what = "This WebSocket message"
	} else if IsKnownMethod(m.Method) {
		what = "This " + m.Method
	}
	switch {
	case slices.Contains(m.methods, payload.UnknownMethod):
		return what + " with an unreadable method override or form"
	case len(m.methods) > 1:
		return what + " with a method override"
	case m.mark != "":
		return what + " with " + m.mark
	case m.graphQL():
		return what + " with no provable GraphQL query"
	}
	return what
}
