package policy

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"sallyport/policy/internal/syntax"
)

// readHostGroups reads hosts.hostGroups: lists of declared hosts, each taken on any port.
func (r *reader) readHostGroups(f syntax.Field) {
	const example = "as in `together: [[app.example.com, docs.example.com]]`"
	count := 0
	r.policy.hostGroups = map[string][]siteSet{}
	for list := range r.List(f) {
		if list.Node().Value != "" {
			r.Reject(list, "expected a list of hosts for each group, %s", example)
		}
		group, written := siteSet{}, 0
		for item := range r.List(list) {
			group[r.groupMember(item)] = true
			if written, count = written+1, count+1; count > MaxHosts {
				r.Reject(item, "more than %d hosts; join groups, or use wildcards", MaxHosts)
			}
		}
		wildcard := false
		for s := range group {
			wildcard = wildcard || s.wildcard()
			r.policy.hostGroups[s.name] = append(r.policy.hostGroups[s.name], group)
		}
		if written < 2 && !wildcard {
			r.Reject(list, "a group needs two hosts or a wildcard, %s", example)
		}
	}
}

// groupMember also takes a declared IP address alone, since a group has no use for its scheme and port.
func (r *reader) groupMember(f syntax.Field) site {
	if ip, err := netip.ParseAddr(strings.Trim(f.Node().Value, "[]")); err == nil && r.policy.Declares(ip.String()) {
		return site{name: ip.String()}
	}
	return site{name: r.declaredSite(f, assetsRight).name}
}

// SameGroup reports whether one group of hosts.hostGroups covers both host names. Groups that share a host do not merge.
func (p *Policy) SameGroup(one, other string) bool {
	if len(p.hostGroups) == 0 {
		return false
	}
	first, err := nameOnAnyPort(one)
	second, otherErr := nameOnAnyPort(other)
	return err == nil && otherErr == nil && slices.ContainsFunc(covering(first), func(name string) bool {
		return slices.ContainsFunc(p.hostGroups[name], func(group siteSet) bool { return group.has(site{name: second}) })
	})
}

func nameOnAnyPort(host string) (string, error) {
	s, err := siteOf(&url.URL{Host: net.JoinHostPort(host, "")})
	return s.name, err
}

// Names reports whether a host name is declared by an entry of its own, and not only under a wildcard.
func (p *Policy) Names(host string) bool {
	name, err := nameOnAnyPort(host)
	return err == nil && len(p.hosts.rights[name]) > 0 && !p.hosts.denies(name)
}
