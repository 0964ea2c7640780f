package agentside

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"sallyport/internal/box/agent"
	"sallyport/internal/box/ownport"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/unopened"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

const maxNamedHosts = 8 // in the line that says what the agent can reach

// agentNetwork is how the agent reaches front, and unless its network is open everything else.
type agentNetwork struct {
	address string         // of front
	own     *agent.Network // nil when the agent shares ours
	env     []string
	close   func()
}

func (a *Side) openNetwork(front *endpoint.Endpoint) (*agentNetwork, error) {
	if a.Section.Open {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot open a port for SALLYPORT_CDP_URL: %w; is the loopback interface up?", err)
		}
		return &agentNetwork{address: listener.Addr().String(), close: front.Listen(ownport.Marked(listener))}, nil
	}
	for _, e := range a.Section.Endpoints {
		if e == policy.Local(e.Port) && !unopened.HostListens(e.Port) {
			a.Notices.Say("nothing listens on port %d of this machine yet. The agent reaches that port, and so cannot start a server of its own on it", e.Port)
		}
	}
	for _, o := range a.Origins {
		if policy.OnLoopback(o.Host) && a.BrowserPath != "" && !unopened.HostListens(o.Port) {
			a.Notices.Say("nothing listens on port %d of this machine yet. Start the server outside the agent's box, where the browser looks for it", o.Port)
		}
	}
	layout := tunnel.NewLayout(a.TLSPorts, a.Origins, a.Section.Endpoints)
	n := &agentNetwork{address: layout.Spare, env: layout.Variables(), close: func() {}}
	n.own = &agent.Network{Listen: layout.Addresses(), Serve: func(s agent.Sockets) {
		peers := &endpoint.Namespace{Diag: s.Diag}
		a.peers.Store(peers)
		front.Admission.Peers = peers
		stopFront := front.Listen(s.Listeners[layout.Spare])
		t := tunnel.Start(a.Tunnels(), layout, s.Listeners, s.Resolver)
		stopWatching := unopened.Watch(s.Resets, t)
		n.close = func() {
			stopFront()
			t.Close()
			stopWatching()
			_ = s.Diag.Close()
		}
	}}
	return n, nil
}

// Confinement says in a clause what is in a box.
func Confinement(a policy.Agent) string {
	if a.Open {
		return "the browser is confined; the agent's own traffic is not (agent.network is open)"
	}
	places := slices.Clone(a.Hosts)
	for _, e := range a.Endpoints {
		places = append(places, e.Address())
	}
	if !a.HostsSet {
		places = slices.Insert(places, 0, "well-known model providers")
	}
	if len(places) == 0 {
		return "the browser is confined, and the agent has no network of its own"
	}
	if more := len(places) - maxNamedHosts; more > 0 {
		places = append(places[:maxNamedHosts], fmt.Sprintf("and %d more", more))
	}
	return "the browser is confined, and the agent itself reaches only " + strings.Join(places, ", ")
}
