package policy

import (
	"net/netip"
	"net/url"
)

func (r *reader) readUpstream(f field) {
	fields := r.section(f, "ca_file", "allow_private", "resolve", "proxy", "client_certificates")
	upstream := &r.policy.Upstream
	upstream.CAFile = r.filePath(fields["ca_file"])
	for item := range r.list(fields["allow_private"]) {
		upstream.AllowPrivate = append(upstream.AllowPrivate, r.addressRange(item))
	}
	upstream.Resolve = r.resolveTable(fields["resolve"])
	r.readClientCertificates(fields["client_certificates"])
	if fields["proxy"].present() {
		upstream.Proxy = r.proxyURL(fields["proxy"])
	}
}

func (r *reader) addressRange(f field) netip.Prefix {
	text := r.text(f)
	prefix, err := netip.ParsePrefix(text)
	if a, addrErr := netip.ParseAddr(text); addrErr == nil && a.Zone() == "" {
		prefix, err = netip.PrefixFrom(a, a.BitLen()), nil
	}
	switch {
	case err != nil:
		r.reject(f, "%s is not an address range; write one such as 10.20.0.0/16, or a single address", shown(text))
	case prefix.Addr().Is4In6():
		r.reject(f, "%s is IPv4 written as IPv6, and would never match; write it as IPv4", shown(text))
	case prefix != prefix.Masked():
		r.reject(f, "%s is wider than it looks; write %s for the range, or %s for the one address", shown(text), prefix.Masked(), prefix.Addr())
	}
	return prefix
}

// resolveTable may name undeclared hosts, since it grants nothing.
func (r *reader) resolveTable(f field) map[string]string {
	table := map[string]string{}
	for key, value := range r.pairs(f, "app.example.com") {
		host, target := field{f.name, key}, field{f.name, value}
		name, err := typedName(r.text(host))
		if err != nil {
			r.reject(host, "%s is not a plain host name; write one without scheme, port or wildcard", shown(key.Value))
		}
		if _, repeated := table[name]; repeated {
			r.reject(host, "%s is repeated in another spelling; keep one", name)
		}
		text := r.text(target)
		address, err := netip.ParseAddrPort(text)
		if err != nil || address.Port() == 0 {
			r.reject(target, `%s is not an IP address with a port; write one such as "10.20.0.5:443" or "[fd00::5]:443"`, shown(text))
		}
		table[name] = address.String()
	}
	return table
}

// proxyURL never repeats the value or the URL parser's error: either may hold the password.
func (r *reader) proxyURL(f field) *url.URL {
	u, err := url.Parse(r.text(f))
	if err != nil || !usableProxy(u) {
		r.reject(f, "not a usable proxy address; write http://HOST:PORT or https://USER:PASSWORD@HOST:PORT, "+
			"and percent-encode any punctuation in the password")
	}
	return u
}
