package weburl

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a URL's Hostname is localhost or a loopback address, so that plain http to it stays on this machine.
// It leaves out the names under localhost, which only a browser is sure to keep there.
func IsLoopback(hostname string) bool {
	ip, _ := netip.ParseAddr(hostname)
	return ip.IsLoopback() || strings.EqualFold(hostname, "localhost")
}
