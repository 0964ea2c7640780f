package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	portAlone      = regexp.MustCompile(`^:?([0-9]{2,5})$`)
	mistypedScheme = regexp.MustCompile(`^((?i:https?))(?::/|//|:\\+|:)([a-zA-Z\[].*|[0-9]+\..*)$`)
)

// parseEntry reads a host of the browser's. isOrigin says that it was written with its scheme, as
// "http://localhost:3000". That alone declares plain http or an IP address, and it needs no opt-in for its port.
func parseEntry(text string) (s site, isOrigin bool, err error) {
	text = strings.TrimSpace(text)
	if port := portAlone.FindStringSubmatch(text); port != nil {
		return site{}, false, fmt.Errorf("%s is a port alone; for a server on this machine, write http://localhost:%s", shown(text), port[1])
	} else if slip := mistypedScheme.FindStringSubmatch(text); slip != nil {
		return site{}, false, fmt.Errorf("%s has a mistyped scheme; write %s", shown(text), shown(slip[1]+"://"+slip[2]))
	}
	scheme, rest, isOrigin := strings.Cut(text, "://")
	if isOrigin {
		s, err = splitOrigin(strings.ToLower(scheme), rest)
	} else if s, err = splitSite(text); errors.Is(err, errAddress) || err != nil && strings.Contains(text, "/") {
		err = cmp.Or(schemeMissing(text), err)
	}
	if err != nil {
		return site{}, false, fmt.Errorf("%s %w", shown(text), err)
	}
	return s, isOrigin, nil
}

func splitOrigin(scheme, rest string) (s site, err error) {
	authority, tail := rest, ""
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority, tail = rest[:end], rest[end:]
	}
	user := strings.LastIndexByte(authority, '@')
	authority = authority[user+1:]
	if s, err = splitSite(authority); errors.Is(err, errAddress) {
		s, err = splitAddress(authority)
	}
	s.plain = scheme == "http" || scheme == "ws"
	s.port = cmp.Or(s.port, s.usualPort())
	switch {
	case errors.Is(err, errListening):
		return s, fmt.Errorf("%w; write %s", err, s)
	case err != nil:
		return s, err
	case scheme == "ws" || scheme == "wss":
		return s, fmt.Errorf("is a WebSocket's address; write %s, which stands for its sockets too", s)
	case scheme != "http" && scheme != "https":
		return s, errors.New("has a scheme that is never allowed; write a host name, or an address with http:// or https://")
	case user >= 0 || tail != "" && tail != "/":
		return s, fmt.Errorf("is a URL, not a host; write %s", s)
	}
	return s, nil
}

// splitAddress reads an IP address in the one spelling that a browser sends, with or without a port.
func splitAddress(text string) (s site, err error) {
	u, err := url.Parse("//" + text)
	if err != nil || u.Host != text || strings.Contains(u.Hostname(), ":") != strings.HasPrefix(text, "[") {
		return s, errOddAddress
	}
	if u.Port() != "" {
		if s.port, err = parsePort(u.Port()); err != nil {
			return s, err
		}
	}
	if a, _ := netip.ParseAddr(u.Hostname()); a.IsUnspecified() {
		s.name = localhost
		return s, errListening
	}
	s.name, err = normalAddress(u.Hostname())
	return s, err
}

var errListening = errors.New("is where a server listens, not where it is found")

var errOddAddress = errors.New("is not one server's IP address in its usual form; write one such as http://127.0.0.1:3000 or http://[::1]:3000")

func normalAddress(text string) (string, error) {
	a, err := netip.ParseAddr(text)
	if err != nil || a.Zone() != "" || a.Is4In6() || a.IsMulticast() || a.IsUnspecified() {
		return "", errOddAddress
	}
	return a.String(), nil
}

// schemeMissing gives the whole fix for a development server's address that was written without a scheme, or nil.
func schemeMissing(text string) error {
	if isAddress(text) && strings.Contains(text, ":") {
		text = "[" + strings.Trim(text, "[]") + "]"
	}
	_, rangeErr := netip.ParsePrefix(text)
	authority, _, _ := strings.Cut(text, "/")
	s, err := splitOrigin("http", authority)
	switch {
	case rangeErr == nil:
		return errors.New("is a range of IP addresses; give each server an entry with its scheme, as in http://10.0.0.5:8080")
	case errors.Is(err, errOddAddress), errors.Is(err, errListening):
		return err
	case err != nil || !s.literal():
		return nil
	}
	what := "is on this machine"
	if isAddress(s.name) {
		what = "is an IP address"
	}
	return fmt.Errorf("%s, and so needs its scheme; write %s, or the same with https:// if it has TLS", what, s)
}

// OnLoopback reports whether a host means this machine, whatever DNS says: localhost, a name under it, or a loopback address.
func OnLoopback(host string) bool {
	if host = strings.ToLower(strings.TrimSuffix(host, ".")); host == localhost || strings.HasSuffix(host, "."+localhost) {
		return true
	}
	return isAddress(host) && netip.MustParseAddr(strings.Trim(host, "[]")).IsLoopback()
}

// literal is true if the name itself says which address is meant.
func (s site) literal() bool { return OnLoopback(s.name) || isAddress(s.name) }

// Entry spells the origin of a web address as a policy declares it, or gives "" if none can.
func Entry(u *url.URL) string {
	s, err := webSite(u)
	if err != nil {
		return ""
	}
	return s.String()
}

// EntryURL is the reverse of Entry. It also takes the hosts that a Policy lists.
func EntryURL(entry string) *url.URL {
	scheme, host, written := strings.Cut(entry, "://")
	if !written {
		scheme, host = "https", entry
	}
	return &url.URL{Scheme: scheme, Host: host}
}

// webSite is siteOf for an address that may be missing, or have any scheme.
func webSite(u *url.URL) (site, error) {
	if u == nil || !slices.Contains([]string{"https", "http", "wss", "ws"}, u.Scheme) {
		return site{}, errNotWeb
	}
	return siteOf(u)
}

var errNotWeb = errors.New("is not a web address")

// DeclaresOrigin reports whether the scheme, host and port of an address are declared together, with any right.
func (p *Policy) DeclaresOrigin(u *url.URL) bool {
	s, err := siteOf(u)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && p.hosts.right(s) != noRight
}

// JudgeDial decides whether the gate may dial an address for a declared origin. An entry with a scheme
// that names this machine or an IP address admits that very address and port. Any other is as JudgeAddress says.
func (p *Policy) JudgeDial(u *url.URL, to netip.AddrPort) Decision {
	s, err := siteOf(u)
	a := to.Addr().Unmap()
	if err != nil || !s.literal() || !p.hosts.hasOrigin(s) {
		return p.JudgeAddress(a)
	}
	named := a.String() == s.name || !isAddress(s.name) && (a == netip.IPv6Loopback() || a == netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	switch {
	case named && int(to.Port()) == s.port:
		return Decision{Verdict: Allow}
	case s.plain && OnLoopback(s.name) && !a.IsLoopback(): // It gets secrets and Secure cookies, as if nothing left the machine.
		return refusal(ReasonNotHTTPS, "Remove the host from upstream.resolve, and declare the other machine by its own name or address.",
			"%s stands for this machine, but leads to %s.", s, a)
	}
	return p.JudgeAddress(a)
}

// Origins lists the hosts and ports of the entries that were written with a scheme.
func (p *Policy) Origins() (all []Endpoint) {
	for _, s := range p.hosts.sortedOrigins() {
		all = append(all, Endpoint{s.name, s.port})
	}
	return slices.Compact(all)
}

func (t *hostTable) sortedOrigins() []site {
	return slices.SortedFunc(maps.Keys(t.origins), func(a, b site) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.port, b.port), cmp.Compare(a.String(), b.String()))
	})
}

func (t *hostTable) hasOrigin(s site) bool {
	return !t.denies(s.name) && slices.ContainsFunc(covering(s.name), func(name string) bool { return t.origins[s.named(name)] })
}

// reachesOrigin reports whether an endpoint of the agent's is the server behind such an entry.
func (p *Policy) reachesOrigin(e Endpoint) bool {
	return slices.ContainsFunc(p.Origins(), func(o Endpoint) bool {
		return o == e || o.Port == e.Port && OnLoopback(o.Host) && OnLoopback(e.Host)
	})
}

// admitHotReload lets a page open sockets to a development server on this machine. What it sends on them is judged as ever.
func (p *Policy) admitHotReload() {
	listed := siteSet{}
	maps.Copy(listed, p.webSockets)
	p.Allow.WebSockets = slices.Clone(p.Allow.WebSockets)
	for _, s := range p.hosts.sortedOrigins() {
		if OnLoopback(s.name) && !listed[s] {
			p.Allow.WebSockets, listed[s] = append(p.Allow.WebSockets, s.String()), true
		}
	}
	p.webSockets = listed
}

// OwnPort refuses an address at which a Sallyport listens.
func OwnPort(at netip.AddrPort) Decision {
	return refusal(ReasonPortNotAllowed, "No policy can open it. If a server of yours should be there, move one of the two to another port.",
		"%s is one of Sallyport's own ports.", at)
}

// mayGetSecret checks the host of a credential, which without a scheme stands for https.
func (t *hostTable) mayGetSecret(s site) error {
	if s.port == 0 {
		entries := slices.SortedFunc(maps.Keys(t.rights[s.name]), func(a, b site) int { return cmp.Compare(a.port, b.port) })
		if len(entries) == 0 || t.right(site{name: s.name, port: httpsPort}) != noRight || slices.ContainsFunc(entries, func(e site) bool { return !e.plain }) {
			return nil
		}
		if s = entries[0]; OnLoopback(s.name) {
			return fmt.Errorf("a secret goes to one origin; write %s", s.yaml())
		}
	}
	if s.plain && !OnLoopback(s.name) {
		return fmt.Errorf("a secret cannot go to %s, since anyone on the way could read it; use https, or forward a port of localhost to it with ssh", s)
	}
	return nil
}
