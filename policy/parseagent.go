package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sallyport/policy/internal/syntax"
)

// AgentOverrides are the command line's additions to the agent section, and the environment's.
type AgentOverrides struct {
	Network      string // "", or as agent.network
	Hosts, Ports []string
	Read, Write  []string
	Models       []Model
}

const (
	networkConfined = "confined"
	networkOpen     = "open"
)

// Network is the value of agent.network.
func (a Agent) Network() string {
	if a.Open {
		return networkOpen
	}
	return networkConfined
}

func (r *reader) readAgent(f syntax.Field) {
	fields := r.Section(f, "network", "hosts", "ports", "read", "write", "stop_clock")
	agent := &r.policy.Agent
	r.Boolean(fields["stop_clock"], &agent.StopClock)
	agent.Open, agent.HostsSet = r.Choice(fields["network"], networkConfined, networkOpen) == networkOpen, fields["hosts"].Present()
	if agent.Open && (agent.HostsSet || fields["ports"].Present()) {
		r.Reject(fields["network"], "an open network makes hosts and ports mean nothing; remove those, or this line")
	}
	agent.Read, agent.Write = r.agentPaths(fields["read"]), r.agentPaths(fields["write"])
	for item := range r.List(fields["ports"]) {
		if err := agent.admitPort(r.WholeNumber(item)); err != nil {
			r.Reject(item, "%v", err)
		}
	}
	items := slices.Collect(r.List(fields["hosts"]))
	if len(items) > MaxHosts {
		r.Reject(fields["hosts"], "more than %d hosts; list fewer, or use wildcards", MaxHosts)
		return
	}
	for _, item := range items {
		if err := agent.admit(r.Text(item), r.policy.hosts.admits); err != nil {
			r.Reject(item, "%v", err)
		}
	}
	if i := slices.IndexFunc(agent.Endpoints, r.policy.reachesOrigin); i >= 0 {
		r.Reject(f, "%v", gatedEndpoint(agent.Endpoints[i]))
	}
	if host := r.policy.bypass(); host != "" {
		at := slices.IndexFunc(items, func(item syntax.Field) bool { return strings.Contains(strings.ToLower(item.Node().Value), host) })
		r.Reject(items[max(at, 0)], "%s is also under hosts, so it would be a tunnel around the gate; keep it in one of the two", host)
	}
}

func gatedEndpoint(e Endpoint) error {
	return fmt.Errorf("%s is declared for the browser, and as the agent's own port it would be a tunnel around the gate; "+
		"drop it from agent.ports, agent.hosts or their flags, since the agent reaches it through the gate anyway", e.Address())
}

// agentPaths leaves "~" for the agent's side, which may be another user's.
func (r *reader) agentPaths(f syntax.Field) (paths []string) {
	for item := range r.List(f) {
		if path := r.Text(item); strings.HasPrefix(path+"/", "~/") && !strings.Contains(path, "*") {
			paths = append(paths, path)
		} else {
			paths = append(paths, r.FilePath(item))
		}
	}
	return paths
}

func (a *Agent) admitPort(text string) error {
	port, err := parsePort(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%s %w", shown(text), err)
	}
	return a.admitEndpoint(Local(port))
}

// overrideAgent copies each list that it adds to. A flag that names a port is its own opt-in.
func (p *Policy) overrideAgent(o AgentOverrides) error {
	a := &p.Agent
	a.Hosts, a.Endpoints, a.models = slices.Clone(a.Hosts), slices.Clone(a.Endpoints), slices.Clone(a.models)
	a.Read, a.Write = slices.Concat(a.Read, o.Read), slices.Concat(a.Write, o.Write)
	switch o.Network {
	case "":
	case networkConfined, networkOpen:
		a.Open = o.Network == networkOpen
	default:
		return fmt.Errorf("--agent-network: unknown value %s; write %s or %s", shown(o.Network), networkConfined, networkOpen)
	}
	if a.Open && len(o.Hosts)+len(o.Ports) > 0 {
		return errors.New("an open network makes --agent-host and --agent-port mean nothing; drop them, or give --agent-network confined")
	}
	for _, host := range o.Hosts {
		if err := a.admit(strings.TrimSpace(host), func(s site) error { return p.hosts.admits(site{name: s.name}) }); err != nil {
			return fmt.Errorf("--agent-host: %w", err)
		}
	}
	for _, port := range o.Ports {
		if err := a.admitPort(port); err != nil {
			return fmt.Errorf("--agent-port: %w", err)
		}
	}
	if i := slices.IndexFunc(a.Endpoints, p.reachesOrigin); i >= 0 {
		return gatedEndpoint(a.Endpoints[i])
	}
	if host := p.bypass(); host != "" {
		return fmt.Errorf("%s is declared for the browser and in agent.hosts, and so would be a tunnel around the gate; drop one of the two", host)
	}
	return p.admitModels(o.Models)
}
