package policy

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"sallyport/policy/internal/syntax"
)

func (r *reader) readUpstream(f syntax.Field) {
	fields := r.Section(f, "ca_file", "allow_private", "resolve", "proxy", "client_certificates")
	upstream := &r.policy.Upstream
	upstream.CAFile = r.FilePath(fields["ca_file"])
	for item := range r.List(fields["allow_private"]) {
		upstream.AllowPrivate = append(upstream.AllowPrivate, r.addressRange(item))
	}
	upstream.Resolve = r.resolveTable(fields["resolve"])
	r.readClientCertificates(fields["client_certificates"])
	if fields["proxy"].Present() {
		upstream.Proxy = r.proxyURL(fields["proxy"])
	}
}

func (r *reader) addressRange(f syntax.Field) netip.Prefix {
	text := r.Text(f)
	prefix, err := netip.ParsePrefix(text)
	if a, addrErr := netip.ParseAddr(text); addrErr == nil && a.Zone() == "" {
		prefix, err = netip.PrefixFrom(a, a.BitLen()), nil
	}
	switch {
	case err != nil:
		r.Reject(f, "%s is not an address range; write one such as 10.20.0.0/16, or a single address", shown(text))
	case prefix.Addr().Is4In6():
		r.Reject(f, "%s is IPv4 written as IPv6, and would never match; write it as IPv4", shown(text))
	case prefix != prefix.Masked():
		r.Reject(f, "%s is wider than it looks; write %s for the range, or %s for the one address", shown(text), prefix.Masked(), prefix.Addr())
	}
	return prefix
}

// resolveTable may name undeclared hosts, since it grants nothing.
func (r *reader) resolveTable(f syntax.Field) map[string]string {
	table := map[string]string{}
	for host, target := range r.Pairs(f, "app.example.com") {
		name, err := typedName(r.Text(host))
		if err != nil {
			r.Reject(host, "%s is not a plain host name; write one without scheme, port or wildcard", shown(host.Node().Value))
		}
		if _, repeated := table[name]; repeated {
			r.Reject(host, "%s is repeated in another spelling; keep one", name)
		}
		text := r.Text(target)
		address, err := netip.ParseAddrPort(text)
		if err != nil || address.Port() == 0 {
			r.Reject(target, `%s is not an IP address with a port; write one such as "10.20.0.5:443" or "[fd00::5]:443"`, shown(text))
		}
		table[name] = address.String()
	}
	return table
}

// proxyURL never repeats the value or the URL parser's error: either may hold the password.
func (r *reader) proxyURL(f syntax.Field) *url.URL {
	u, err := url.Parse(r.Text(f))
	if err != nil || !UsableProxy(u) {
		r.Reject(f, "not a usable proxy address; write http://HOST:PORT or https://USER:PASSWORD@HOST:PORT, "+
			"and percent-encode any punctuation in the password")
	}
	return u
}

// UsableProxy is true for an address that upstream.proxy may name.
func UsableProxy(u *url.URL) bool {
	if _, err := parsePort(cmp.Or(u.Port(), "80")); err != nil {
		return false
	}
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && u.Fragment == ""
}
