package console

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"sallyport/internal/answer/control"
	"sallyport/internal/text/plaintext"
)

const (
	secretHeader = "Sallyport-Proxy-Secret" //nolint:gosec // A header's name.
	maxIdentity  = 256                      // characters
)

// Proxy is a single-sign-on proxy. Its address is not enough to believe it, since an agent may share that.
type Proxy struct {
	From                         []netip.Prefix
	Secret                       string
	IdentityHeader, GroupsHeader string
	Approvers, Viewers           Members
}

// Members are those who have one role.
type Members struct{ Identities, Groups []string }

func (m Members) include(identity string, groups []string) bool {
	return slices.Contains(m.Identities, identity) || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(m.Groups, g) })
}

// identify returns the zero grant for a request that claims nothing.
func (p *Proxy) identify(r *http.Request) (grant, error) {
	if p == nil {
		return grant{}, nil
	}
	names := r.Header.Values(p.IdentityHeader)
	if len(names) == 0 && len(r.Header.Values(secretHeader)) == 0 {
		return grant{}, nil
	}
	// Two names mean that the proxy added its own to the client's.
	if !p.sent(r) || len(names) != 1 || !plainIdentity(names[0]) {
		return grant{}, errBadProxy
	}
	var groups []string
	if lists := r.Header.Values(p.GroupsHeader); len(lists) > 1 {
		return grant{}, errBadProxy
	} else if len(lists) == 1 {
		for group := range strings.SplitSeq(lists[0], ",") {
			groups = append(groups, strings.TrimSpace(group))
		}
	}
	person := control.Person{Name: names[0], UID: -1, Means: "in the console, by single sign-on"}
	switch {
	case p.Approvers.include(person.Name, groups):
		return grant{person, roleApprover}, nil
	case p.Viewers.include(person.Name, groups):
		return grant{person, roleViewer}, nil
	}
	return grant{}, errUnlisted
}

func (p *Proxy) sent(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	named := err == nil && slices.ContainsFunc(p.From, func(from netip.Prefix) bool { return from.Contains(peer.Addr().Unmap().WithZone("")) })
	return named && p.Secret != "" && digestOf(p.Secret).matches(r.Header.Get(secretHeader))
}

// plainIdentity refuses a name that would mislead in the record, where "(uid N)" marks a local user.
func plainIdentity(name string) bool {
	return name != "" && plaintext.Line(name, maxIdentity) == name && !strings.Contains(name, "(uid ")
}
