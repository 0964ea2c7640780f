package standin

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// SplitPair reads "name=value" as a browser does: with no "=", all is the value.
func SplitPair(pair string) (name, value string) {
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", name
	}
	return strings.Trim(name, " \t"), strings.Trim(value, " \t")
}

// JoinPair is the reverse of SplitPair.
func JoinPair(name, value string) string {
	if name == "" {
		return value
	}
	return name + "=" + value
}

// IsHTTPOnly errs towards hiding a Set-Cookie line with these attributes.
func IsHTTPOnly(attributes string) bool {
	return strings.Contains(strings.ToLower(attributes), "httponly")
}

// Restore puts real values into the Cookie header of a request, where a browser would send them to its address.
// It leaves out every other stand-in, and counts them. saved is true if one came from another run.
func (k *Key) Restore(h http.Header, to *url.URL) (saved bool, dropped int) {
	header := strings.Join(h.Values("Cookie"), "; ")
	if !strings.Contains(header, Prefix) {
		return false, 0
	}
	var pairs []string
	for pair := range strings.SplitSeq(header, ";") {
		switch c, older, ok := k.Open(SplitPair(pair)); {
		case ok && c.goesTo(to):
			pairs, saved = append(pairs, JoinPair(c.Name, c.Value)), saved || older
		case strings.Contains(pair, Prefix):
			dropped++
		default:
			pairs = append(pairs, strings.TrimSpace(pair))
		}
	}
	if h.Del("Cookie"); len(pairs) > 0 {
		h.Set("Cookie", strings.Join(pairs, "; "))
	}
	return saved, dropped
}

func (c Cookie) goesTo(u *url.URL) bool {
	at := path.Clean("/"+u.Path) + "/"
	return covers(c.Domain, u) && (!c.Secure || isSecure(u)) && strings.HasPrefix(at, strings.TrimSuffix(c.Path, "/")+"/") &&
		(c.Expires <= 0 || c.Expires > float64(time.Now().Unix()))
}

// isSecure is true where a browser sends a Secure cookie: over https, and within this machine.
func isSecure(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	return u.Scheme == "https" || strings.HasSuffix("."+host, ".localhost") || net.ParseIP(host).IsLoopback()
}

func covers(domain string, u *url.URL) bool {
	host, domain := strings.ToLower(u.Hostname()), strings.TrimSuffix(domain, ".") // The gate drops a host's last dot.
	return domain == host || strings.HasPrefix(domain, ".") && strings.HasSuffix("."+host, domain)
}

// HideSet puts stand-ins for the HttpOnly values that a reply from an address sets.
func (k *Key) HideSet(h http.Header, from *url.URL) {
	for i, line := range h["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		if !IsHTTPOnly(attributes) {
			continue
		}
		c := readAttributes(attributes, from)
		c.Name, c.Value = SplitPair(pair)
		standIn := k.hideInHeader(c)
		if !covers(c.Domain, from) { // No browser would keep it.
			standIn = k.Label(c.Name, c.Value)
		}
		h["Set-Cookie"][i] = JoinPair(c.Name, standIn) + ";" + attributes
	}
}

func readAttributes(attributes string, from *url.URL) Cookie {
	set, _ := http.ParseSetCookie("a=b;" + attributes) // Only a pair can fail, and net/http takes fewer values than a browser.
	c := Cookie{Domain: strings.ToLower(from.Hostname()), Path: set.Path, Secure: set.Secure}
	if set.Domain != "" {
		c.Domain = "." + strings.ToLower(strings.TrimPrefix(set.Domain, "."))
	}
	if address := from.EscapedPath(); !strings.HasPrefix(c.Path, "/") {
		c.Path = cmp.Or(address[:max(strings.LastIndexByte(address, '/'), 0)], "/")
	}
	c.SameSite = map[http.SameSite]string{http.SameSiteLaxMode: "Lax", http.SameSiteStrictMode: "Strict", http.SameSiteNoneMode: "None"}[set.SameSite]
	if set.MaxAge != 0 {
		c.Expires = float64(time.Now().Unix()) + float64(set.MaxAge)
	} else if !set.Expires.IsZero() {
		c.Expires = max(float64(set.Expires.Unix()), 1)
	}
	return c
}
