package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// right is what a host may be used for. Each includes those before it.
type right int

const (
	noRight right = iota
	assetsRight
	readRight
	writeRight
)

// String is the right's key under hosts, and its flag.
func (r right) String() string { return [...]string{"", "assets", "read", "write"}[r] }

// hostTable holds the declared hosts.
type hostTable struct {
	rights         map[string]map[site]right // by name or "*.domain"
	origins        map[site]bool             // the entries that were written with a scheme
	count          int
	allowWildcards bool
	allowPorts     map[int]bool
	denied         []*DenyList
}

// covering lists the entries that could stand for name: itself, and a wildcard
// for each parent domain short of a public suffix.
func covering(name string) []string {
	names := []string{name}
	if isAddress(name) {
		return names
	}
	suffix, _ := publicsuffix.PublicSuffix(name)
	for {
		_, parent, _ := strings.Cut(name, ".")
		if len(parent) <= len(suffix) {
			return names
		}
		if wildcard := "*." + parent; wildcard != names[0] {
			names = append(names, wildcard)
		}
		name = parent
	}
}

// right returns the widest right that any entry gives. Port 0 asks for any port and scheme.
func (t *hostTable) right(s site) right {
	widest := noRight
	if t.denies(s.name) {
		return noRight
	}
	for _, name := range covering(s.name) {
		for entry, r := range t.rights[name] {
			if s.port == 0 || entry == s.named(name) {
				widest = max(widest, r)
			}
		}
	}
	return widest
}

// admits checks a site against the two opt-ins.
func (t *hostTable) admits(s site) error {
	if s.wildcard() && !t.allowWildcards {
		return fmt.Errorf("%q is a wildcard; list the hosts themselves, or opt in with `hosts: {allow_wildcards: true}` in the policy", s)
	}
	if s.port != 0 && s.port != httpsPort && !t.allowPorts[s.port] {
		return fmt.Errorf("%q names a port other than 443; opt in with `hosts: {allow_ports: [%d]}` in the policy", s.authority(), s.port)
	}
	return nil
}

// declare adds an entry as it was written.
func (t *hostTable) declare(text string, r right) error {
	s, isOrigin, err := parseEntry(text)
	if err == nil {
		err = t.admits(site{name: s.name})
	}
	if err != nil {
		return err
	}
	if isOrigin {
		t.origins[s] = true
	} else if err := t.admits(s); err != nil && s.literal() {
		return fmt.Errorf("%s %w", shown(text), schemeMissing(s.authority()))
	} else if err != nil {
		return fmt.Errorf("%w, or write it with its scheme, as %s or http://%s", err, s.origin(), s.authority())
	}
	s.port = cmp.Or(s.port, httpsPort)
	if t.rights[s.name] == nil {
		t.rights[s.name] = map[site]right{}
	}
	ports := t.rights[s.name]
	if ports[s] == noRight {
		t.count++
	}
	if t.count > MaxHosts {
		return fmt.Errorf("more than %d hosts; split the policy, or use wildcards", MaxHosts)
	}
	ports[s] = max(ports[s], r)
	return nil
}

// entryFor spells a declared name as a rule may: by itself, or if it is an IP address, as its first entry.
func (t *hostTable) entryFor(name string) string {
	origins := t.sortedOrigins()
	if i := slices.IndexFunc(origins, func(s site) bool { return s.name == name }); i >= 0 && isAddress(name) {
		return origins[i].yaml()
	}
	return name
}

// otherScheme is the same name and port under http for https, and the reverse.
func (s site) otherScheme() site {
	s.plain = !s.plain
	return s
}

// writeNames lists the names that may be written to, sorted.
func (t *hostTable) writeNames() []string {
	var names []string
	for name, ports := range t.rights {
		if slices.Contains(slices.Collect(maps.Values(ports)), writeRight) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// overlap finds one of the agent's hosts that shares a name with a declared
// host, on whatever port, and returns its index or -1.
func (t *hostTable) overlap(agentHosts []string) int {
	wildcards := map[string]int{}
	for i, host := range agentHosts {
		name, _, _ := strings.Cut(host, ":")
		if t.right(site{name: name}) != noRight {
			return i
		}
		if strings.HasPrefix(name, "*.") {
			wildcards[name] = i
		}
	}
	for declared := range t.rights {
		for _, name := range covering(declared) {
			if i, ok := wildcards[name]; ok {
				return i
			}
		}
	}
	return -1
}

func (t *hostTable) clone() hostTable {
	c := *t
	c.rights, c.origins = make(map[string]map[site]right, len(t.rights)), maps.Clone(t.origins)
	for name, ports := range t.rights {
		c.rights[name] = maps.Clone(ports)
	}
	return c
}

// siteSet is one of the allow lists. An entry without a port covers every port.
type siteSet map[site]bool

func (set siteSet) has(s site) bool {
	return slices.ContainsFunc(covering(s.name), func(name string) bool {
		return set[s.named(name)] || set[site{name: name}]
	})
}

// Declares reports whether a host name or an IP address is declared, with any right, port and scheme.
func (p *Policy) Declares(host string) bool {
	name, err := hostName(host)
	return err == nil && p.hosts.right(site{name: name}) != noRight
}

// Private reports whether hosts.private covers a host name, on any port, or a client certificate signs in there.
func (p *Policy) Private(host string) bool {
	certificates := p.Upstream.ClientCertificates
	if len(p.private)+len(certificates) == 0 {
		return false
	}
	name, err := hostName(host)
	signsIn := func(c ClientCertificate) bool { return EntryURL(c.Host).Hostname() == name }
	return err == nil && (p.private.has(site{name: name}) || slices.ContainsFunc(certificates, signsIn))
}
