package proxy

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const maxHostLength = 253

var defaultPorts = map[string]string{"https": "443", "http": "80"}

// authority is a host and port in the one spelling that is compared, judged and dialled.
type authority struct{ host, port string }

// parseAuthority accepts IP literals and names that no policy could declare, so that they
// can be refused with a page. An empty defaultPort makes the port required.
func parseAuthority(s, defaultPort string) (authority, bool) {
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		if host, port, err = net.SplitHostPort(s + ":" + defaultPort); err != nil {
			return authority{}, false
		}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return authority{}, false
	}
	port = strconv.FormatUint(number, 10)
	if strings.HasPrefix(s, "[") {
		ip, err := netip.ParseAddr(host)
		return authority{ip.String(), port}, err == nil && ip.Is6() && ip.Zone() == ""
	}
	if strings.ContainsFunc(host, func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`/\?#@%[]`, c) }) {
		return authority{}, false
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return authority{host, port}, host != "" && len(host) <= maxHostLength && !strings.HasSuffix(host, ".")
}

func (a authority) String() string { return net.JoinHostPort(a.host, a.port) }

// root is the authority as a URL with no path, without its scheme's default port.
func (a authority) root(scheme string) *url.URL {
	return &url.URL{Scheme: scheme, Host: strings.TrimSuffix(a.String(), ":"+defaultPorts[scheme])}
}

// agreesWithSNI allows for an IP literal, which TLS does not send as a name.
func (a authority) agreesWithSNI(name string) bool {
	if name == "" {
		return net.ParseIP(a.host) != nil
	}
	named, ok := parseAuthority(name, a.port)
	return ok && named == a
}

// locate joins a request's path and query to an authority.
func (a authority) locate(scheme, target string) *url.URL {
	u := a.root(scheme)
	path, query, hasQuery := strings.Cut(target, "?")
	u.Path, u.RawQuery, u.ForceQuery = "/", query, hasQuery && query == ""
	if parsed, err := url.ParseRequestURI(escapeOddBytes(path)); err == nil && isPath(path) {
		u.Path, u.RawPath = parsed.Path, parsed.RawPath
	}
	return u
}

// parseAddress reads an address as the browser spells it, and gives the URL that its request has, or nil.
func parseAddress(address string) *url.URL {
	address, _, _ = strings.Cut(address, "#")
	scheme, rest, _ := strings.Cut(address, "://")
	host, target, _ := strings.Cut(rest, "/")
	if a, ok := parseAuthority(host[strings.LastIndexByte(host, '@')+1:], defaultPorts[scheme]); ok {
		return a.locate(scheme, "/"+target)
	}
	return nil
}

// harmlessInPath are bytes that browsers may send bare, net/url would escape, and no server
// takes for structure.
const harmlessInPath = "|^{}`\"<>"

func isOddInPath(c rune) bool {
	return c <= ' ' || c > '~' || c == '\\' || c == '#' || strings.ContainsRune(harmlessInPath, c)
}

// escapeOddBytes makes a raw path valid for net/url, which would otherwise refuse it, or encode it afresh and turn %2F into a slash.
func escapeOddBytes(raw string) string {
	if !strings.ContainsFunc(raw, func(c rune) bool { return c == '%' || isOddInPath(c) }) {
		return raw
	}
	var b strings.Builder
	for i, c := range []byte(raw) {
		if isOddInPath(rune(c)) || c == '%' && !beginsEscape(raw[i:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func beginsEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(len(text), 3)])
	return err == nil
}

// sentTarget is the browser's own spelling, unless its path holds a byte that no browser sends bare and a server might take for structure.
func sentTarget(target string) string {
	path, _, _ := strings.Cut(target, "?")
	if strings.ContainsFunc(path, func(c rune) bool { return isOddInPath(c) && !strings.ContainsRune(harmlessInPath, c) }) {
		return escapeOddBytes(path) + target[len(path):]
	}
	return target
}

// isPath reports whether an origin will read a request's target as the gate does.
func isPath(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.Contains(target, "#")
}

// isNavigation falls back on Accept because browsers send no Sec-Fetch headers over plain http.
func isNavigation(h http.Header) bool {
	if mode := h.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return h.Get("Upgrade-Insecure-Requests") == "1" || strings.HasPrefix(h.Get("Accept"), "text/html")
}

func isWebSocket(h http.Header) bool {
	return len(h["Upgrade"]) == 1 && strings.EqualFold(h["Upgrade"][0], "websocket")
}
