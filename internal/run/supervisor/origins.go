package supervisor

import (
	"fmt"
	"net/netip"

	"sallyport/internal/box/ownport"
	"sallyport/policy"
)

// checkOrigins refuses a policy that declares a port on which a Sallyport listens now. The gate checks again whenever it dials.
func checkOrigins(p *policy.Policy) error {
	for _, o := range p.Origins() {
		a, err := netip.ParseAddr(o.Host)
		if policy.OnLoopback(o.Host) {
			a, err = netip.IPv6Loopback(), nil
		}
		if err == nil && ownport.At(netip.AddrPortFrom(a, uint16(o.Port))) {
			return fmt.Errorf("%s is one of Sallyport's own ports, and can never be declared; "+
				"if a server of yours should be there, move one of the two to another port", o.Address())
		}
	}
	return nil
}
