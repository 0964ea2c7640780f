package policy

import (
	"net/netip"
	"net/url"
)

// DeclaresOrigin reports whether the scheme, host and port of an address are declared together, with any right.
func (p *Policy) DeclaresOrigin(u *url.URL) bool {
	s, err := siteOf(u)
	return err == nil && u.Scheme == "https" && p.hosts.right(s) != noRight
}

// JudgeDial decides whether the gate may dial an address for a declared origin.
func (p *Policy) JudgeDial(_ *url.URL, a netip.AddrPort) Decision { return p.JudgeAddress(a.Addr()) }
