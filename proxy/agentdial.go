package proxy

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"

	"sallyport/policy"
)

// AgentDialer connects to hosts of the agent's own. It starts no TLS, and returns a connection, or nil and the refusal.
type AgentDialer struct {
	dialer      *dialer
	restriction *restriction
	// fromEnvironment, if set, gives the proxy that the agent would have used. upstream.proxy outranks it.
	fromEnvironment func(*url.URL) (*url.URL, error)
}

// AgentDialer goes by the gate's own rules for addresses, upstream.resolve and upstream.proxy.
func (g *Gate) AgentDialer(proxyOf func(*url.URL) (*url.URL, error)) AgentDialer {
	return AgentDialer{g.upstream.dialer, &g.restriction, proxyOf}
}

// NewAgentDialer is for the side of `run --connect` that has no gate. It dials only endpoints.
func NewAgentDialer(proxyOf func(*url.URL) (*url.URL, error)) AgentDialer {
	return AgentDialer{newDialer(context.Background(), &policy.Policy{}, trustedRoots(nil)), &restriction{}, proxyOf}
}

// Host judges a name before it looks it up.
func (a AgentDialer) Host(ctx context.Context, host string, port int) (net.Conn, policy.Decision) {
	judge := func(p *policy.Policy) policy.Decision { return p.JudgeTunnel(host, port) }
	if verdict := judge(a.dialer.policy); verdict.Verdict != policy.Allow {
		return nil, verdict
	}
	name, _ := policy.NormalHost(host) // It was allowed.
	to := authority{name, strconv.Itoa(port)}
	return a.dial(ctx, to, route{proxy: a.proxyFor(to, a.dialer.policy.Upstream.Proxy), named: a.dialer.policy.IsModel(name)}, judge)
}

// Endpoint dials one that the caller has found in the policy, whatever its address.
func (a AgentDialer) Endpoint(ctx context.Context, e policy.Endpoint) (net.Conn, policy.Decision) {
	judge := func(p *policy.Policy) policy.Decision {
		if p.Denies(e.Host) {
			return p.RefuseEndpoint(e)
		}
		return policy.Decision{Verdict: policy.Allow}
	}
	if verdict := judge(a.dialer.policy); verdict.Verdict != policy.Allow {
		return nil, verdict
	}
	to, way := authority{e.Host, strconv.Itoa(e.Port)}, route{named: true}
	if to.port == defaultPorts["https"] { // A company's proxy carries no other port.
		way.proxy = a.proxyFor(to, nil)
	}
	return a.dial(ctx, to, way, judge)
}

func (a AgentDialer) proxyFor(to authority, configured *url.URL) *url.URL {
	if configured != nil || a.fromEnvironment == nil {
		return configured
	}
	proxy, _ := a.fromEnvironment(to.root("https")) // It fails only under CGI.
	return proxy
}

func (a AgentDialer) dial(ctx context.Context, to authority, way route, judge func(*policy.Policy) policy.Decision) (net.Conn, policy.Decision) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	open, cut := context.WithCancel(context.Background())
	forget, refusal := a.restriction.track(&activeUse{judge: judge, cut: func() { cancel(); cut() }})
	if refusal != nil {
		cut()
		return nil, *refusal
	}
	conn, err := a.dialer.reach(ctx, to, way)
	if err != nil {
		forget()
	}
	var refused *refusedError
	switch {
	case errors.As(err, &refused):
		return nil, refused.Decision
	case err != nil:
		return nil, policy.Decision{
			Reason: policy.ReasonUpstream, Message: "The host could not be reached: " + err.Error() + ".",
			Fix: "Check that its server runs, and the policy's upstream section, then try again.",
		}
	}
	context.AfterFunc(open, func() { _ = conn.Close() })
	return trackedConn{conn, forget}, policy.Decision{Verdict: policy.Allow}
}
