package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"sallyport/internal/text/plaintext"
	"sallyport/policy/internal/syntax"
)

const (
	httpsPort     = 443
	httpPort      = 80
	maxHostLength = 253
)

// browserIDNA maps names as the URL standard does, which admits "_" and "r3---sn".
var browserIDNA = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.Transitional(false),
	idna.StrictDomainName(false), idna.CheckHyphens(false))

var (
	hostSyntax = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)
	// A browser reads any name whose last label is a number as an IPv4 address.
	numericLabel  = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)
	hostsFileLine = regexp.MustCompile(`^([0-9.]{7,}|::1?)\s+\S`)

	errAddress = errors.New("is an IP address; write a host name")
	errNotHost = errors.New("is not a host name; write one such as docs.example.com")
)

// NormalHost returns the one form in which host names are compared: trimmed,
// lower case, punycode, without a trailing dot. It refuses IP addresses in any
// spelling, ports, wildcards and URLs.
func NormalHost(host string) (string, error) {
	name, err := normalName(host)
	if err != nil {
		return "", fmt.Errorf("%s %w", shown(host), err)
	}
	return name, nil
}

// lastNormal spares the several judgements of one request, and a page's next requests, the work of mapping.
var lastNormal atomic.Pointer[string]

func normalName(host string) (string, error) {
	if last := lastNormal.Load(); last != nil && *last == host {
		return host, nil
	}
	name, err := mapName(host)
	if err == nil && name == host {
		lastNormal.Store(new(strings.Clone(name)))
	}
	return name, err
}

func mapName(host string) (string, error) {
	host = strings.TrimSpace(host)
	if len(host) > 4*maxHostLength || !utf8.ValidString(host) {
		return "", errNotHost
	}
	if isAddress(host) {
		return "", errAddress
	}
	name, err := browserIDNA.ToASCII(host)
	name = strings.TrimSuffix(name, ".")
	if err != nil || len(name) > maxHostLength || !hostSyntax.MatchString(name) {
		return "", errNotHost
	}
	last := ""
	for last = range strings.SplitSeq(name, ".") {
		if len(last) > 63 {
			return "", errNotHost
		}
	}
	if numericLabel.MatchString(last) {
		return "", errAddress
	}
	return name, nil
}

func isAddress(text string) bool {
	if text == "" || !strings.Contains(text, ":") && text[len(text)-1] > '9' && text[len(text)-1] != ']' {
		return false // as nearly every name is, without the cost of an error
	}
	_, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return err == nil
}

// hostName is normalName, but takes an IP address too.
func hostName(host string) (string, error) {
	name, err := normalName(host)
	if errors.Is(err, errAddress) {
		return normalAddress(host)
	}
	return name, err
}

// site is a host as a policy writes it. The name may start with "*." or be an IP address,
// and the port is 0 when neither it nor a scheme is written.
type site struct {
	name  string
	port  int
	plain bool // http, and not https
}

// String has the scheme only where an entry needs it.
func (s site) String() string {
	if s.plain || s.port != 0 && s.literal() {
		return s.origin()
	}
	return s.authority()
}

func (s site) origin() string {
	if s.plain {
		return "http://" + s.authority()
	}
	return "https://" + s.authority()
}

func (s site) authority() string {
	name := s.name
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	if s.port == 0 || s.port == s.usualPort() {
		return name
	}
	return name + ":" + strconv.Itoa(s.port)
}

func (s site) usualPort() int {
	if s.plain {
		return httpPort
	}
	return httpsPort
}

func (s site) named(name string) site {
	s.name = name
	return s
}

// yaml spells the site so that YAML reads it back as a string.
func (s site) yaml() string { return QuotedHost(s.String()) }

// QuotedHost quotes an entry of hosts, if YAML needs that.
func QuotedHost(text string) string {
	if strings.ContainsAny(text, "*:") || !strings.Contains(text, ".") {
		return strconv.Quote(text)
	}
	return text
}

func (s site) wildcard() bool { return strings.HasPrefix(s.name, "*.") }

// parseSite reads "name", "*.name" or either with ":port".
func parseSite(text string) (site, error) {
	text = strings.TrimSpace(text)
	s, err := splitSite(text)
	if err != nil {
		return site{}, fmt.Errorf("%s %w", shown(text), err)
	}
	return s, nil
}

func splitSite(text string) (s site, err error) {
	switch _, cidrErr := netip.ParsePrefix(text); {
	case cidrErr == nil, isAddress(text), strings.HasPrefix(text, "[") && strings.Contains(text, "]:"):
		return s, errAddress
	case strings.HasPrefix(text, "||"), strings.HasPrefix(text, "@@"):
		return s, errors.New("is an ad blocker's filter; write the host name alone")
	case hostsFileLine.MatchString(text):
		return s, errors.New("is a line of a hosts file; write the host name alone, without the address")
	case strings.ContainsAny(text, "/?#@"):
		return s, urlAsHost(text)
	case strings.ContainsAny(text, ", \t"):
		return s, errors.New("is not one host name; give each host an entry or a flag of its own")
	}
	name, port, hasPort := strings.Cut(text, ":")
	if hasPort {
		if s.port, err = parsePort(port); err != nil {
			return s, err
		}
	}
	base, wildcard := strings.CutPrefix(name, "*.")
	if strings.Contains(base, "*") {
		return s, errors.New(`has a misplaced wildcard; only a leading "*." before a domain is possible, as in "*.example.com"`)
	}
	if s.name, err = typedName(base); err != nil || !wildcard {
		return s, err
	}
	if !underOneOwner("any."+s.name, s.name) {
		return s, errors.New("is a wildcard over a public suffix, under which anyone can get a name; list the hosts themselves")
	}
	s.name = "*." + s.name
	return s, nil
}

// typedName is normalName for what a person wrote. A browser would put curly quotes, dashes and
// bullets into punycode with the rest, which makes the name of some other host.
func typedName(text string) (string, error) {
	name, err := normalName(text)
	for label := range strings.SplitSeq(text, ".") {
		lookalike := func(r rune) bool { return unicode.In(r, unicode.Cyrillic, unicode.Greek) }
		if strings.ContainsFunc(label, lookalike) && strings.ContainsFunc(label, func(r rune) bool { return unicode.Is(unicode.Latin, r) }) {
			return "", errors.New("mixes Latin letters with Cyrillic or Greek ones; type it again, or write the name in punycode")
		}
	}
	if strings.HasSuffix(name, "_") { // Markdown's italics
		return "", errNotHost
	}
	for _, r := range text {
		// IDNA has these between letters: its other full stops, the middle dots, and Hebrew's marks of abbreviation.
		foreign := r > unicode.MaxASCII && !IsWordRune(r) && !strings.ContainsRune("。．｡·・׳״", r)
		if (foreign && (err != nil || !plaintext.Invisible(r))) || r == '"' || r == '\'' {
			return "", fmt.Errorf("has %s, which is no part of a host name; remove it, or write the name in punycode", ShownSign(string(r)))
		}
	}
	return name, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("has no valid port; use a number from 1 to 65535")
	}
	return int(port), nil
}

func urlAsHost(text string) error {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if u, err := url.Parse(text); err == nil {
		u.Scheme = "https"
		if s, err := siteOf(u); isAddress(s.name) || errors.Is(err, errOddAddress) {
			return errAddress
		} else if err == nil {
			return fmt.Errorf("is a URL, not a host; write %s", s.authority())
		}
	}
	return errors.New("is a URL, not a host; write the host name alone")
}

// siteOf returns the origin that a URL leads to.
func siteOf(u *url.URL) (s site, err error) {
	s.plain = u.Scheme == "http" || u.Scheme == "ws"
	s.port = s.usualPort()
	if u.Port() != "" {
		if s.port, err = parsePort(u.Port()); err != nil {
			return s, err
		}
	}
	s.name, err = hostName(u.Hostname())
	return s, err
}

// underOneOwner reports whether no public suffix lies between name and its parent domain.
func underOneOwner(name, domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(name)
	return len(suffix) < len(domain)
}

// IsWordRune leaves out the letters and marks that are invisible or serve as quotes.
func IsWordRune(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.N) && !plaintext.Invisible(r) && !strings.ContainsRune("ʹʺʻʼ", r)
}

// ShownSign gives the code of a character that could be taken for another, or overlooked.
func ShownSign(sign string) string {
	if r := []rune(sign)[0]; r > unicode.MaxASCII {
		return fmt.Sprintf("%q (%U)", sign, r)
	}
	return fmt.Sprintf("%q", sign)
}

func shown(text string) string { return syntax.Shown(text) }
