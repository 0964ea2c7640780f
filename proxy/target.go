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

// locate joins the request's path and query to an authority.
func (a authority) locate(scheme string, r *http.Request) *url.URL {
	u := a.root(scheme)
	u.Path, u.RawPath = r.URL.Path, escapeOddBytes(r.URL.RawPath)
	u.RawQuery, u.ForceQuery = r.URL.RawQuery, r.URL.ForceQuery
	if u.Path == "" {
		u.Path = "/"
	}
	return u
}

// harmlessInPath are bytes that browsers may send bare, net/url would escape, and no server
// takes for structure.
const harmlessInPath = "|^{}`\"<>"

func isOddInPath(c rune) bool {
	return c <= ' ' || c > '~' || c == '\\' || c == '#' || strings.ContainsRune(harmlessInPath, c)
}

// escapeOddBytes keeps a raw path valid for net/url, which would otherwise encode it afresh
// and turn %2F into a slash.
func escapeOddBytes(raw string) string {
	if !strings.ContainsFunc(raw, isOddInPath) {
		return raw
	}
	var b strings.Builder
	for _, c := range []byte(raw) {
		if isOddInPath(rune(c)) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// verbatimPath is the browser's own spelling of a path that net/url would respell, where that
// is safe to send as URL.Opaque; else "".
func verbatimPath(raw string) string {
	risky := func(c rune) bool { return isOddInPath(c) && !strings.ContainsRune(harmlessInPath, c) }
	if strings.HasPrefix(raw, "//") || strings.ContainsFunc(raw, risky) {
		return ""
	}
	return raw
}

// hasPlainTarget reports whether an origin will read the request line as the gate does.
func hasPlainTarget(r *http.Request) bool {
	return r.Method != http.MethodConnect && r.URL.Opaque == "" && r.URL.User == nil &&
		(r.URL.Path == "" || r.URL.Path[0] == '/') && !strings.ContainsAny(r.RequestURI, " #")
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
