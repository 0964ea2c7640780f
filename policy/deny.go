package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Limits on a deny list.
const (
	MaxDenyListSize = 64 << 20  //limit:deny-list
	maxDeniedHosts  = 1_000_000 //limit:denied-hosts
)

var cosmeticFilter = regexp.MustCompile(`^[^#\s]+#[@?$%]*#`)

// DenyList holds hosts that no policy can open. A name covers every port and all names below it;
// "*.name" covers only those below.
type DenyList struct {
	names map[string]bool
}

// ParseDenyList reads one host a line, with comments after "#". The file name is used in errors.
func ParseDenyList(filename string, data []byte) (*DenyList, error) {
	if len(data) > MaxDenyListSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MB; list domains in place of their hosts", filename, MaxDenyListSize>>20)
	}
	if !utf8.Valid(data) || strings.Contains(string(data), "\x00") {
		return nil, fmt.Errorf("%s: the file is not UTF-8 text; save it as UTF-8", filename)
	}
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	list, number := &DenyList{names: map[string]bool{}}, 0
	for line := range strings.Lines(text) {
		number++
		// An editor may show a new line there, and its host would be lost in a comment.
		if strings.ContainsAny(strings.TrimSpace(line), "\v\f\u0085\u2028\u2029") {
			return nil, fmt.Errorf("%s:%d: this line holds an unusual line break; replace it with an ordinary one", filename, number)
		}
		if strings.Contains(line, "#") && cosmeticFilter.MatchString(line) {
			return nil, fmt.Errorf("%s:%d: this is an ad blocker's filter for a part of a page; remove it, or write the host name alone", filename, number)
		}
		entry, _, _ := strings.Cut(line, "#")
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		// A public suffix may be denied whole, though no policy may declare one.
		base, below := strings.CutPrefix(entry, "*.")
		s, err := parseSite(base)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", filename, number, err)
		case s.port != 0:
			return nil, fmt.Errorf("%s:%d: a host is denied on every port; write %s", filename, number, s.name)
		case len(list.names) == maxDeniedHosts:
			return nil, fmt.Errorf("%s:%d: more than %d hosts; list domains in place of their hosts", filename, number, maxDeniedHosts)
		case below && !s.wildcard():
			s.name = "*." + s.name
		}
		list.names[s.name] = true
	}
	return list, nil
}

func (l *DenyList) covers(name string) bool {
	for !l.names[name] {
		_, parent, found := strings.Cut(name, ".")
		if !found {
			return false
		}
		if l.names["*."+parent] {
			break
		}
		name = parent
	}
	return true
}

// DeniedHosts counts the entries of the deny lists that bind the policy.
func (p *Policy) DeniedHosts() (count int) {
	for _, list := range p.hosts.denied {
		count += len(list.names)
	}
	return count
}

// denies takes "localhost" in a list for every spelling of this machine.
func (t *hostTable) denies(name string) bool {
	for _, list := range t.denied {
		if list.covers(name) || list.names[localhost] && OnLoopback(name) {
			return true
		}
	}
	return false
}

func denial(name string) Decision {
	return refusal(ReasonHostDenied, "Do without this host, or ask whoever keeps the deny list.",
		"%s is on this deployment's deny list, which outranks every policy.", name)
}
