package supervisor

import (
	"golang.org/x/net/http/httpproxy"

	"sallyport/audit"
	"sallyport/internal/box/tunnel"
	"sallyport/policy"
)

// tunnels leave by the proxy that the agent's environment names, as they would without us. A service's environment is not the agent's.
func (r *Run) tunnels() tunnel.Config {
	dialer := r.network.AgentDialer(nil)
	if r.mode != "connect" {
		dialer = r.network.AgentDialer(httpproxy.FromEnvironment().ProxyFunc())
	}
	return tunnel.Config{
		Dial: dialer.Host, DialEndpoint: dialer.Endpoint, Policy: r.Policy, Judge: r.network.ServeAgent,
		Opened: r.tunnelOpened, Refused: r.tunnelRefused,
	}
}

func (r *Run) tunnelOpened(target string) error {
	_, err := r.record.Record(audit.Event{Type: "tunnel", Layer: "agent", Verdict: "allowed", URL: target})
	return err
}

func (r *Run) tunnelRefused(target string, d policy.Decision) {
	r.refusedAt("agent", target, target, d)
}
