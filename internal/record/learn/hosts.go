package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sallyport/policy"
	"sallyport/policy/spelling"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

var rightRank = map[string]int{"assets": 1, "read": 2, "write": 3}

var useNouns = [useCount]string{"page", "frame", "read of unknown kind", "subresource", "query", "beacon", "write"}

// hostLists is the hosts of one draft.
type hostLists struct {
	granted, leftOut map[string]usage
	rights           map[string]int // the highest rank of each name, on any port
}

func (u usage) plus(other usage) usage {
	for i, n := range other.counts {
		u.counts[i] += n
	}
	u.remarks = slices.Clone(u.remarks)
	u.remarks.add(other.remarks...)
	return u
}

func (u usage) String() string {
	var parts []string
	for i, n := range u.counts {
		if n > 0 {
			parts = append(parts, counted(n, useNouns[i]))
		}
	}
	return strings.Join(append([]string{strings.Join(parts, ", ")}, u.remarks...), "; ")
}

func hasScheme(site string) bool { return strings.Contains(site, "://") }

// nameOf leaves an entry with a scheme whole, since each port of such a host is another program.
func nameOf(site string) string {
	if hasScheme(site) {
		return site
	}
	name, _, _ := strings.Cut(site, ":")
	return name
}

// owner is the domain that a site is registered under.
func owner(site string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(nameOf(site)); err == nil && !hasScheme(site) {
		return domain
	}
	return nameOf(site)
}

func (e *Evidence) sortHosts(accept []string) (hostLists, error) {
	s := hostLists{granted: map[string]usage{}, leftOut: map[string]usage{}, rights: map[string]int{}}
	for site, u := range e.leftOut.rows {
		s.leftOut[site] = *u
	}
	opened := map[string]bool{}
	for site, u := range e.used.rows {
		opened[owner(site)] = opened[owner(site)] || u.counts[usePage]+u.counts[useUnknown] > 0
	}
	for site, row := range e.used.rows {
		u := *row
		if u.harWrites > 0 && !opened[owner(site)] {
			foreign := usage{remarks: remarks{"writes to a site that was never opened as a page"}}
			foreign.counts[useWrite] = u.harWrites
			u.counts[useWrite] -= u.harWrites
			s.leftOut[site] = s.leftOut[site].plus(foreign)
		}
		if u.counts != [useCount]int{} {
			s.granted[site] = u
		}
	}
	if err := s.accept(accept); err != nil {
		return s, err
	}
	for site, u := range s.granted {
		s.rights[nameOf(site)] = max(s.rights[nameOf(site)], rightRank[u.right()])
		if wanted, ok := s.leftOut[site]; ok && rightRank[wanted.right()] <= rightRank[u.right()] {
			delete(s.leftOut, site) // Accepting it would change nothing.
		}
	}
	return s, nil
}

func (s hostLists) accept(hosts []string) error {
	for _, host := range hosts {
		at, ok := placeOf(policy.EntryURL(strings.TrimSuffix(strings.TrimSpace(host), "/")))
		if !ok {
			return fmt.Errorf("--accept %q is not a host name; write one as the draft lists it, such as cdn.example.com", host)
		}
		wanted, listed := s.leftOut[at.site]
		if _, granted := s.granted[at.site]; !listed && !granted {
			return fmt.Errorf("--accept %s: no source shows that host; run without it to see those that were left out", at.site)
		}
		if listed {
			s.granted[at.site] = s.granted[at.site].plus(usage{remarks: remarks{"accepted with --accept"}}).plus(wanted)
			delete(s.leftOut, at.site)
		}
	}
	return nil
}

func (s hostLists) grants(name, right string) bool { return s.rights[name] >= rightRank[right] }

// shownAs warns of a name that a browser may show in other letters.
func shownAs(site string) string {
	name := policy.EntryURL(site).Hostname()
	if shown, err := idna.ToUnicode(name); err == nil && shown != name {
		return "; an international name, shown as " + shown
	}
	return ""
}

func (s hostLists) write(d *document) {
	d.line("hosts:")
	sites := slices.Sorted(maps.Keys(s.granted))
	for _, list := range []struct{ right, meaning string }{
		{"read", "Opened as pages or frames: GET, HEAD and OPTIONS only."},
		{"write", "Writes too, each by a rule or an approval."},
		{"assets", "Scripts, styles, images and data; never opened as a page."},
	} {
		d.comment("  ", "%s", list.meaning)
		d.line("  %s:", list.right)
		for _, site := range sites {
			if u := s.granted[site]; u.right() == list.right {
				d.comment("    - "+spelling.Quoted(site)+"  ", "%s%s", u, shownAs(site))
			}
		}
	}
	var ports []string
	for _, site := range sites {
		if _, port, ok := strings.Cut(site, ":"); ok && !hasScheme(site) {
			ports = append(ports, port)
		}
	}
	if slices.Sort(ports); len(ports) > 0 {
		d.line("  allow_ports: [%s]", strings.Join(slices.Compact(ports), ", "))
	}
}

// leftOutLines lists what a person may accept, with the right that it would get.
func (s hostLists) leftOutLines() []string {
	var lines []string
	for _, site := range slices.Sorted(maps.Keys(s.leftOut)) {
		u := s.leftOut[site]
		lines = append(lines, fmt.Sprintf("%s (%s): %s%s", site, u.right(), u, shownAs(site)))
	}
	return lines
}
