package proxy

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"sallyport/internal/text/weburl"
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
	if !isPath(path) {
		path = "/"
	}
	weburl.SetPath(u, path)
	u.RawQuery, u.ForceQuery = query, hasQuery && query == ""
	return u
}

// harmlessInPath are bytes that browsers may send bare, net/url would escape, and no server
// takes for structure.
const harmlessInPath = "|^{}`\"<>"

func isOddInPath(c rune) bool {
	return c <= ' ' || c > '~' || c == '\\' || c == '#' || strings.ContainsRune(harmlessInPath, c)
}

// sentTarget is the browser's own spelling, unless its path holds a byte that no browser sends bare and a server might take for structure.
func sentTarget(target string) string {
	path, _, _ := strings.Cut(target, "?")
	if strings.ContainsFunc(path, func(c rune) bool { return isOddInPath(c) && !strings.ContainsRune(harmlessInPath, c) }) {
		return weburl.EscapePath(path) + target[len(path):]
	}
	return target
}

// isPath reports whether an origin will read a request's target as the gate does.
func isPath(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.Contains(target, "#")
}

func isWebSocket(h http.Header) bool {
	return len(h["Upgrade"]) == 1 && strings.EqualFold(h["Upgrade"][0], "websocket")
}
