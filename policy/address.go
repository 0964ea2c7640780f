package policy

import (
	"fmt"
	"net/netip"
	"slices"
)

var (
	// What netip.Addr's own predicates leave out.
	reservedIPv4 = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
	teredo     = netip.MustParsePrefix("2001::/32")
)

// JudgeAddress decides whether the gate may dial an address that a declared
// host resolved to. Any that is not public needs upstream.allow_private.
func (p *Policy) JudgeAddress(a netip.Addr) Decision {
	if !a.IsValid() {
		return refusal(ReasonPrivateAddress, "Check the host's DNS record or its upstream.resolve entry.", "The host has no valid address.")
	}
	a = a.WithZone("").Unmap()
	if p.mayDial(a) {
		return Decision{Verdict: Allow}
	}
	fix := fmt.Sprintf("upstream: {allow_private: [%q]}", netip.PrefixFrom(a, a.BitLen()))
	return refusal(ReasonPrivateAddress, fix, "The host resolves to %s, which is not a public address.", a)
}

func (p *Policy) mayDial(a netip.Addr) bool {
	within := func(prefix netip.Prefix) bool { return prefix.Contains(a) }
	if slices.ContainsFunc(p.Upstream.AllowPrivate, within) {
		return true
	}
	b := a.As16()
	switch {
	case a.Is4():
		return a.IsGlobalUnicast() && !a.IsPrivate() && !slices.ContainsFunc(reservedIPv4, within)
	case nat64.Contains(a):
		return p.mayDial(netip.AddrFrom4([4]byte(b[12:])))
	case sixToFour.Contains(a):
		return p.mayDial(netip.AddrFrom4([4]byte(b[2:6])))
	case teredo.Contains(a):
		server, client := [4]byte(b[4:8]), [4]byte{^b[12], ^b[13], ^b[14], ^b[15]}
		return p.mayDial(netip.AddrFrom4(server)) && p.mayDial(netip.AddrFrom4(client))
	default:
		return globalIPv6.Contains(a)
	}
}
