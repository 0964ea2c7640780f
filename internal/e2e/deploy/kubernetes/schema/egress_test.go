package schema

import (
	"net/netip"
	"slices"
	"testing"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
)

// reaches tells whether a policy lets its pods send to an address that is no pod's.
func reaches(fence *networking.NetworkPolicy, address netip.Addr, protocol core.Protocol, port int32) bool {
	holds := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(address) }
	toAddress := func(peer networking.NetworkPolicyPeer) bool {
		return peer.IPBlock != nil && holds(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, holds)
	}
	toPort := func(p networking.NetworkPolicyPort) bool {
		if p.Protocol == nil {
			p.Protocol = new(core.ProtocolTCP)
		}
		return *p.Protocol == protocol && (p.Port == nil || p.Port.IntVal == port || p.EndPort != nil && p.Port.IntVal <= port && port <= *p.EndPort)
	}
	// What is left out allows all.
	return !slices.Contains(fence.Spec.PolicyTypes, networking.PolicyTypeEgress) ||
		slices.ContainsFunc(fence.Spec.Egress, func(rule networking.NetworkPolicyEgressRule) bool {
			return (len(rule.To) == 0 || slices.ContainsFunc(rule.To, toAddress)) && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, toPort))
		})
}

func TestPodsReachOnlyDNSAndPublicSites(t *testing.T) {
	type door struct {
		protocol core.Protocol
		port     int32
	}
	dns, web := []door{{"TCP", 53}, {"UDP", 53}}, []door{{"TCP", 80}, {"TCP", 443}}
	rows := []struct {
		name, address string
		pods, hub     []door
	}{
		{"NodeLocal DNSCache", "169.254.20.10", dns, dns},
		{"Cloud DNS, on the metadata server", "169.254.169.254", dns, dns},
		{"the cache's neighbour", "169.254.20.11", nil, nil},
		{"the metadata server's neighbour", "169.254.169.252", nil, nil},
		{"AWS's metadata server over IPv6", "fd00:ec2::254", nil, nil},
		{"Azure's host agent", "168.63.129.16", nil, nil},
		{"a private address", "10.0.0.10", nil, nil},
		{"a public address", "203.0.113.10", web, nil},
		{"a public IPv6 address", "2001:db8::1", web, nil},
	}
	for _, fence := range all[*networking.NetworkPolicy](t, built(t)) {
		for _, row := range rows {
			address, want := netip.MustParseAddr(row.address), row.pods
			if fence.Name == "sallyport-hub" {
				want = row.hub
			}
			var open []door
			for _, protocol := range []core.Protocol{core.ProtocolSCTP, core.ProtocolTCP, core.ProtocolUDP} {
				for port := range int32(1 << 16) {
					if reaches(fence, address, protocol, port) {
						open = append(open, door{protocol, port})
					}
				}
			}
			if !slices.Equal(open, want) {
				t.Errorf("%s opens %s on %v, want %v", fence.Name, row.name, open[:min(len(open), 8)], want)
			}
		}
	}
}
