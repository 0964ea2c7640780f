package tunnel

import (
	"maps"
	"net/netip"
	"slices"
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
	// everyHost is the address of every name but an endpoint's. It is not loopback's usual one, which agent.ports use.
	everyHost = netip.AddrFrom4([4]byte{127, 0, 0, 2})
)

// Layout says what listens where in the agent's namespace.
type Layout struct {
	Spare string // for the caller's own use
	proxy string
	// direct is for clients that connect by themselves. Each has a host only if it is a declared IP address.
	direct    map[string]policy.Endpoint
	endpoints map[string]policy.Endpoint
	names     map[string]netip.Addr // Plain TCP names no host, so an endpoint's has an address of its own.
}

// NewLayout places a policy's listeners. origins are those of the browser's that were declared with a scheme.
func NewLayout(tlsPorts []int, origins, endpoints []policy.Endpoint) Layout {
	at := func(ip netip.Addr, port int) string { return netip.AddrPortFrom(ip, uint16(port)).String() }
	l := Layout{direct: map[string]policy.Endpoint{}, endpoints: map[string]policy.Endpoint{}, names: map[string]netip.Addr{}}
	next := netip.AddrFrom4([4]byte{127, 61, 0, 1})
	for _, e := range endpoints {
		ip, err := netip.ParseAddr(e.Host)
		if e == policy.Local(e.Port) {
			ip = loopback
		} else if err != nil {
			if !l.names[e.Host].IsValid() {
				l.names[e.Host], next = next, next.Next()
			}
			ip = l.names[e.Host]
		}
		l.endpoints[at(ip, e.Port)] = e
	}
	listen := func(ip netip.Addr, host string, port int) {
		if _, taken := l.endpoints[at(ip, port)]; !taken && l.direct[at(ip, port)].Host == "" {
			l.direct[at(ip, port)] = policy.Endpoint{Host: host, Port: port}
		}
	}
	for _, ip := range slices.AppendSeq([]netip.Addr{everyHost}, maps.Values(l.names)) {
		for _, port := range tlsPorts {
			listen(ip, "", port)
		}
	}
	for _, o := range origins {
		if ip, err := netip.ParseAddr(o.Host); err == nil {
			listen(ip, o.Host, o.Port)
			continue
		}
		if listen(everyHost, "", o.Port); policy.OnLoopback(o.Host) { // Some clients look no such name up.
			listen(loopback, "", o.Port)
		}
	}
	port := firstOwnPort
	for _, own := range []*string{&l.proxy, &l.Spare} {
		for slices.Contains(endpoints, policy.Local(port)) || l.direct[at(loopback, port)].Port != 0 {
			port++
		}
		*own = at(loopback, port)
		port++
	}
	return l
}

// Addresses lists every TCP address to listen on.
func (l Layout) Addresses() []string {
	return slices.Concat([]string{l.proxy, l.Spare}, slices.Sorted(maps.Keys(l.direct)), slices.Sorted(maps.Keys(l.endpoints)))
}

// Proxy is the address in the agent's proxy variables.
func (l Layout) Proxy() string { return "http://" + l.proxy }

// Variables point the agent's clients at the tunnel.
func (l Layout) Variables() []string {
	direct := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}
	for _, address := range slices.Sorted(maps.Keys(l.endpoints)) {
		if host := l.endpoints[address].Host; !slices.Contains(direct, host) {
			direct = append(direct, host)
		}
	}
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, spell := range []func(string) string{strings.ToLower, strings.ToUpper} {
		for _, name := range []string{"https_proxy", "http_proxy", "all_proxy"} {
			env = append(env, spell(name)+"="+l.Proxy())
		}
		env = append(env, spell("no_proxy")+"="+strings.Join(direct, ","))
	}
	return env
}
