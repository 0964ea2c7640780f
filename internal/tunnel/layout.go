package tunnel

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"sallyport/policy"
)

const (
	httpsPort = 443
	// firstOwnPort is above the range from which the kernel picks.
	firstOwnPort = 61001
)

var (
	loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	// everyHost is the address of every name. It is not loopback's usual one, which agent.ports use.
	everyHost = netip.AddrFrom4([4]byte{127, 0, 0, 2})
)

// Layout says what listens where in the agent's namespace.
type Layout struct {
	Spare  string // for the caller's own use
	proxy  string
	direct map[string]int // for clients that ignore the proxy variables
	local  map[string]int // agent.ports
}

// NewLayout places a policy's listeners.
func NewLayout(a policy.Agent) Layout {
	at := func(ip netip.Addr, port int) string { return netip.AddrPortFrom(ip, uint16(port)).String() }
	l := Layout{direct: map[string]int{at(everyHost, httpsPort): httpsPort}, local: map[string]int{}}
	for _, host := range a.Hosts {
		_, text, _ := strings.Cut(host, ":")
		if port, err := strconv.Atoi(text); err == nil {
			l.direct[at(everyHost, port)] = port
		}
	}
	for _, port := range a.Ports {
		l.local[at(loopback, port)] = port
	}
	port := firstOwnPort
	for _, own := range []*string{&l.proxy, &l.Spare} {
		for slices.Contains(a.Ports, port) {
			port++
		}
		*own = at(loopback, port)
		port++
	}
	return l
}

// Addresses lists every TCP address to listen on.
func (l Layout) Addresses() []string {
	return slices.Concat([]string{l.proxy, l.Spare}, slices.Sorted(maps.Keys(l.direct)), slices.Sorted(maps.Keys(l.local)))
}

// Variables point the agent's clients at the tunnel.
func (l Layout) Variables() []string {
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, spell := range []func(string) string{strings.ToLower, strings.ToUpper} {
		for _, name := range []string{"https_proxy", "http_proxy", "all_proxy"} {
			env = append(env, spell(name)+"=http://"+l.proxy)
		}
		env = append(env, spell("no_proxy")+"=localhost,127.0.0.1,::1,0.0.0.0")
	}
	return env
}
