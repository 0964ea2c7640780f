package tunnel

import (
	"context"
	"net"

	"sallyport/policy"
)

// viaProxy is in place of where a client connected to, for one that says so in CONNECT.
var viaProxy policy.Endpoint

// Carry serves one connection that another process's Config.Elsewhere has opened, and closes it.
// It judges the agent's own bytes, so nothing rests on that process.
func Carry(ctx context.Context, c Config, client net.Conn, to policy.Endpoint) {
	t := &Tunnel{Config: c, ctx: ctx}
	defer t.closeWithTunnel(client)()
	t.serveOutbound(client, to)
}

// serveOutbound serves a connection to another host.
func (t *Tunnel) serveOutbound(client net.Conn, to policy.Endpoint) {
	switch {
	case t.Elsewhere != nil:
		t.relayElsewhere(client, to)
	case to == viaProxy:
		t.connect(client)
	default:
		t.route(client, to)
	}
}

func (t *Tunnel) relayElsewhere(client net.Conn, to policy.Endpoint) {
	far, err := t.Elsewhere(t.ctx, to)
	if err != nil {
		if t.ctx.Err() == nil {
			t.Refused(unnamed, policy.Decision{Reason: policy.ReasonUpstream, Message: err.Error(), Fix: "Try again."})
		}
		return
	}
	defer t.closeWithTunnel(far)()
	splice(client, client, far)
}
