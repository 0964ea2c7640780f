// Package hostname judges the host of an address that Sallyport itself is given to call.
package hostname

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a URL's Hostname is localhost or a loopback address, so that plain http to it stays on this machine.
// It leaves out the names under localhost, which only a browser is sure to keep there.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
