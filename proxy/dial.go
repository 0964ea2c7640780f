package proxy

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sallyport/internal/box/ownport"
	"sallyport/policy"
)

const (
	connectTimeout = 30 * time.Second       // look-up, connection, upstream proxy and TLS together //limit:connect
	nextAddress    = 250 * time.Millisecond // as RFC 8305 advises
)

// dialer holds the gate's only calls to DNS and to the network.
type dialer struct {
	gate   context.Context
	policy *policy.Policy
	roots  func() *x509.CertPool
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, addr string) (net.Conn, error)
}

func newDialer(gate context.Context, p *policy.Policy, roots func() *x509.CertPool) *dialer {
	return &dialer{gate: gate, policy: p, roots: roots, lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
}

// trustedRoots leaves the system's roots unread until the first connection.
func trustedRoots(extra []byte) func() *x509.CertPool {
	return sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool() // trusts less, never more
		}
		pool.AppendCertsFromPEM(extra)
		return pool
	})
}

// open connects to a declared host. It dials the very addresses that it judged, so a second
// DNS answer cannot change where the connection goes.
func (d *dialer) open(ctx context.Context, origin *url.URL, to authority) (net.Conn, error) {
	if !d.policy.DeclaresOrigin(origin) {
		return nil, &refusedError{notDeclared(origin)}
	}
	return d.reach(ctx, to, route{proxy: d.proxyFor(to), origin: origin})
}

// proxyFor is upstream.proxy, except for a host that is pinned or is this machine.
func (d *dialer) proxyFor(to authority) *url.URL {
	if _, pinned := d.policy.Upstream.Resolve[to.host]; pinned || policy.OnLoopback(to.host) {
		return nil
	}
	return d.policy.Upstream.Proxy
}

// route says how to reach a host.
type route struct {
	proxy  *url.URL
	origin *url.URL // nil unless the host is one of the browser's
	named  bool     // a person gave the agent this host for its own use, so its address is not judged
}

func (d *dialer) judge(addr netip.AddrPort, way route) policy.Decision {
	switch {
	case ownport.At(addr):
		return policy.OwnPort(addr)
	case way.named:
		return policy.Decision{Verdict: policy.Allow}
	case way.origin != nil:
		return d.policy.JudgeDial(way.origin, addr)
	}
	return d.policy.JudgeAddress(addr.Addr())
}

// reach is open for a name that the caller has judged.
func (d *dialer) reach(ctx context.Context, to authority, way route) (net.Conn, error) {
	if pinned, ok := d.policy.Upstream.Resolve[to.host]; ok {
		if to, ok = parseAuthority(pinned, to.port); !ok {
			return nil, fmt.Errorf("upstream.resolve: %q is not an address", pinned)
		}
	} else if addr, err := netip.ParseAddrPort(to.String()); way.proxy != nil && (err != nil || !ownport.At(addr)) {
		return d.throughProxy(ctx, to, way.proxy)
	}
	addrs, err := d.resolve(ctx, to.host)
	if err != nil {
		return nil, err
	}
	var allowed []string
	var refusal policy.Decision
	port, _ := strconv.ParseUint(to.port, 10, 16) // It has been parsed.
	for _, addr := range alternateFamilies(addrs) {
		if verdict := d.judge(netip.AddrPortFrom(addr, uint16(port)), way); verdict.Verdict == policy.Allow {
			allowed = append(allowed, net.JoinHostPort(addr.String(), to.port))
		} else if refusal.Reason == "" {
			refusal = verdict
		}
	}
	if len(allowed) == 0 {
		return nil, &refusedError{refusal}
	}
	return d.dialAny(ctx, allowed)
}

func (d *dialer) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if policy.OnLoopback(host) { // as RFC 6761 asks
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if strings.Contains(host, ".") {
		host += "." // a search domain would make it a name that nobody declared
	}
	addrs, err := d.lookup(ctx, "ip", host)
	if _, unsuitable := errors.AsType[*net.AddrError](err); unsuitable || err == nil && len(addrs) == 0 {
		err = &net.DNSError{Err: "no address", Name: host, IsNotFound: true}
	}
	return addrs, err
}

// alternateFamilies mixes IPv4 and IPv6, so that one broken family costs one short wait.
func alternateFamilies(addrs []netip.Addr) []netip.Addr {
	var first, other []netip.Addr
	for _, addr := range addrs {
		if addr = addr.Unmap(); addr.Is4() == addrs[0].Unmap().Is4() {
			first = append(first, addr)
		} else {
			other = append(other, addr)
		}
	}
	for i, addr := range other {
		first = slices.Insert(first, min(2*i+1, len(first)), addr)
	}
	return first
}

// dialAny tries the next address whenever one fails or is slow, and keeps the first that answers.
func (d *dialer) dialAny(ctx context.Context, addrs []string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts, settled := make(chan attempt), make(chan struct{})
	defer close(settled)
	var first error
	for running := 0; ; {
		var slow <-chan time.Time
		if len(addrs) > 0 {
			go func(addr string) {
				conn, err := d.dial(ctx, "tcp", addr)
				select {
				case attempts <- attempt{conn, err}:
				case <-settled:
					if err == nil {
						_ = conn.Close()
					}
				}
			}(addrs[0])
			addrs, running, slow = addrs[1:], running+1, time.After(nextAddress)
		}
		select {
		case <-slow:
		case a := <-attempts:
			if running, first = running-1, cmp.Or(first, a.err); a.err == nil {
				return a.conn, nil
			} else if running+len(addrs) == 0 {
				return nil, first
			}
		}
	}
}
