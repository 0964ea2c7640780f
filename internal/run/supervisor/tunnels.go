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
		Opened: r.RecordTunnel, Refused: r.RecordRefusedTunnel,
	}
}

// RecordTunnel records a connection of the agent's own. It must not be made unless that succeeds.
func (r *Run) RecordTunnel(target string) error {
	_, err := r.record.Record(audit.Event{Type: "tunnel", Layer: "agent", Verdict: "allowed", URL: target})
	return err
}

// RecordRefusedTunnel records, counts and prints the refusal of a connection of the agent's own.
func (r *Run) RecordRefusedTunnel(target string, d policy.Decision) {
	r.refusedAt("agent", target, target, d)
}
