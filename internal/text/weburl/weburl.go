// Package weburl reads an address as a browser does. net/url refuses some that browsers
// open, such as /sale/50%-off, and reads others differently, such as one with a backslash.
package weburl

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Beside spaces, controls and all but ASCII, these are escaped.
const (
	oddInPath  = "\"<>\\^`{|}#?" // by net/url
	oddInQuery = `"<>'`          // by a browser
)

var (
	// The errors do not quote the address, which may hold a password.
	errNoScheme = errors.New("the address has no scheme")
	errHost     = errors.New("the address has no valid host and port")

	schemeStart  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	number       = regexp.MustCompile(`^(\d+|0x[\da-f]+)$`)
	defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}
	lineBreaks   = strings.NewReplacer("\t", "", "\n", "", "\r", "")
	hostNames    = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

// Parse gives the spellings of one web address the same URL, which is also the network gate's for its request:
// the host in lower case and punycode, without a last dot or a default port; the path as EscapePath leaves it;
// no user and no fragment. An address that names no server, such as blob:..., has only Scheme and Opaque.
//
// Dot segments stay. A browser has removed its own, and a request of the agent's for /secret/../page is not one for /page.
func Parse(address string) (*url.URL, error) { return Resolve(nil, address) }

// Resolve is Parse for an address that may be relative to base, such as a Location header. It removes dot segments.
func Resolve(base *url.URL, address string) (*url.URL, error) {
	address = lineBreaks.Replace(strings.TrimFunc(address, func(r rune) bool { return r <= ' ' }))
	address, _, _ = strings.Cut(address, "#")
	start := schemeStart.FindString(address)
	u, rest := &url.URL{Scheme: strings.ToLower(strings.TrimSuffix(start, ":"))}, address[len(start):]
	switch {
	case start == "" && base == nil:
		return nil, errNoScheme
	case start == "":
		u.Scheme = base.Scheme
	case defaultPorts[u.Scheme] == "":
		u.Opaque = rest
		return u, nil
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	path := strings.ReplaceAll(rest, `\`, "/")
	if base == nil || base.Scheme != u.Scheme || strings.HasPrefix(path, "//") {
		var authority string
		var err error
		authority, path, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
		if u.Host, err = hostOf(authority, defaultPorts[u.Scheme]); err != nil {
			return nil, err
		}
		path = "/" + path
	} else if u.Host = base.Host; path == "" {
		if path = base.EscapedPath(); !hasQuery {
			query, hasQuery = base.RawQuery, base.ForceQuery
		}
	} else if path[0] != '/' {
		from := base.EscapedPath()
		path = from[:strings.LastIndexByte(from, '/')+1] + path
	}
	if base != nil {
		path = withoutDotSegments(path)
	}
	SetPath(u, cmp.Or(path, "/"))
	u.RawQuery, u.ForceQuery = escape(query, oddInQuery, false), hasQuery && query == ""
	return u, nil
}

// EscapePath keeps a path's escapes as they are. It escapes a stray % and the bytes at which
// net/url would encode the whole path afresh, and so turn %2F into a slash.
func EscapePath(raw string) string { return escape(raw, oddInPath, true) }

// SetPath gives u the path of a request line.
func SetPath(u *url.URL, raw string) {
	u.RawPath = EscapePath(raw)
	u.Path, _ = url.PathUnescape(u.RawPath) // Each % now starts an escape.
	if (&url.URL{Path: u.Path}).EscapedPath() == u.RawPath {
		u.RawPath = ""
	}
}

func escape(text, odd string, strayPercent bool) string {
	var out []byte
	copied := 0
	for i := range len(text) {
		c := text[i]
		if c <= ' ' || c > '~' || strings.IndexByte(odd, c) >= 0 || c == '%' && strayPercent && !startsEscape(text[i:]) {
			out, copied = fmt.Appendf(append(out, text[copied:i]...), "%%%02X", c), i+1
		}
	}
	return string(out) + text[copied:]
}

func startsEscape(text string) bool {
	return len(text) >= 3 && strings.Trim(text[1:3], "0123456789abcdefABCDEF") == ""
}

func withoutDotSegments(path string) string {
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		switch strings.ReplaceAll(strings.ToLower(segment), "%2e", ".") {
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		case ".":
		default:
			kept = append(kept, segment)
			continue
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func hostOf(authority, defaultPort string) (string, error) {
	host, port := authority[strings.LastIndexByte(authority, '@')+1:], ""
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, port = host[:colon], host[colon+1:]
	}
	host, valid := hostName(host)
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		valid, port = valid && err == nil, strconv.FormatUint(n, 10)
	}
	switch {
	case !valid:
		return "", errHost
	case port == "" || port == defaultPort:
		return host, nil
	}
	return host + ":" + port, nil
}

func hostName(text string) (name string, valid bool) {
	const maxTyped = 2048 // Punycode takes quadratic time.
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		ip, err := netip.ParseAddr(text[1 : len(text)-1])
		return "[" + ip.String() + "]", err == nil && ip.Is6() && ip.Zone() == ""
	}
	name, err := url.PathUnescape(text)
	if err != nil || len(name) > maxTyped || !utf8.ValidString(name) {
		return "", false
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		name, err = hostNames.ToASCII(name)
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if last := name[strings.LastIndexByte(name, '.')+1:]; err == nil && number.MatchString(last) {
		return ipv4(strings.Split(name, "."))
	}
	forbidden := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`#%/:<>?@[\]^|`, r) }
	return name, err == nil && name != "" && !strings.HasSuffix(name, ".") && !strings.ContainsFunc(name, forbidden)
}

// ipv4 reads such forms as 127.1 and 0x7f000001, whose last number fills the bytes that are left.
func ipv4(parts []string) (name string, valid bool) {
	var ip uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil || len(parts) > 4 || !number.MatchString(part) {
			return "", false
		}
		ip = ip<<bits | n
	}
	return fmt.Sprintf("%d.%d.%d.%d", ip>>24, ip>>16&0xff, ip>>8&0xff, ip&0xff), true
}

// ParseOrEmpty returns an address with no host for one that cannot be read. No rule admits that.
func ParseOrEmpty(address string) *url.URL {
	if u, err := Parse(address); err == nil {
		return u
	}
	return &url.URL{}
}
