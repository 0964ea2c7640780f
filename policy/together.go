package policy

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// readTogether reads hosts.together: lists of declared hosts, each taken on any port.
func (r *reader) readTogether(f field) {
	const example = "as in `together: [[app.example.com, docs.example.com]]`"
	count := 0
	r.policy.together = map[string][]siteSet{}
	for list := range r.list(f) {
		if list.node.Value != "" {
			r.reject(list, "expected a list of hosts for each group, %s", example)
		}
		group, written := siteSet{}, 0
		for item := range r.list(list) {
			group[r.groupMember(item)] = true
			if written, count = written+1, count+1; count > MaxHosts {
				r.reject(item, "more than %d hosts; join groups, or use wildcards", MaxHosts)
			}
		}
		wildcard := false
		for s := range group {
			wildcard = wildcard || s.wildcard()
			r.policy.together[s.name] = append(r.policy.together[s.name], group)
		}
		if written < 2 && !wildcard {
			r.reject(list, "a group needs two hosts or a wildcard, %s", example)
		}
	}
}

// groupMember also takes a declared IP address alone, since a group has no use for its scheme and port.
func (r *reader) groupMember(f field) site {
	if ip, err := netip.ParseAddr(strings.Trim(f.node.Value, "[]")); err == nil && r.policy.Declares(ip.String()) {
		return site{name: ip.String()}
	}
	return site{name: r.declaredSite(f, assetsRight).name}
}

// Together reports whether one group of hosts.together covers both host names. Groups that share a host do not merge.
func (p *Policy) Together(one, other string) bool {
	if len(p.together) == 0 {
		return false
	}
	first, err := nameOnAnyPort(one)
	second, otherErr := nameOnAnyPort(other)
	return err == nil && otherErr == nil && slices.ContainsFunc(covering(first), func(name string) bool {
		return slices.ContainsFunc(p.together[name], func(group siteSet) bool { return group.has(site{name: second}) })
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

// SuggestTogether is the policy line that lets data cross between a host and each of some others.
func SuggestTogether(host string, others []string) string {
	groups := make([]string, len(others))
	for i, other := range others {
		groups[i] = Group(other, host)
	}
	return "hosts: {together: [" + strings.Join(groups, ", ") + "]}"
}

// Group spells two host names as an entry of hosts.together.
func Group(one, other string) string {
	return "[" + site{name: one}.yaml() + ", " + site{name: other}.yaml() + "]"
}
