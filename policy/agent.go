package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	maxEndpoints = 250 //limit:agent-endpoints
	tcpScheme    = "tcp://"
	localhost    = "localhost"
)

// Agent is the agent section.
type Agent struct {
	Open bool // it keeps the machine's network
	// Hosts take TLS that is not decrypted. Unless HostsSet, the well-known model providers are admitted too.
	Hosts    []string
	HostsSet bool
	// Endpoints take plain TCP. Those of agent.ports have the host "localhost".
	Endpoints   []Endpoint
	Read, Write []string // paths, in which "~" is the agent's home folder
	StopClock   bool

	models []string // the hosts that a base-URL variable names
}

// Endpoint is a host name or an IP address, and a port.
type Endpoint struct {
	Host string
	Port int
}

// Local is the endpoint for a port of this machine's loopback.
func Local(port int) Endpoint { return Endpoint{localhost, port} }

// Address is what to dial.
func (e Endpoint) Address() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }

// String is how policies, flags and records name an endpoint.
func (e Endpoint) String() string { return tcpScheme + e.Address() }

// ParseEndpoint is the reverse of String.
func ParseEndpoint(text string) (e Endpoint, err error) {
	address, isTCP := strings.CutPrefix(text, tcpScheme)
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isTCP {
		return e, fmt.Errorf("%s is not a host and a port; write one such as tcp://db.example.com:5432", shown(text))
	}
	if e.Port, err = parsePort(port); err == nil {
		e.Host, err = endpointHost(host)
	}
	if err != nil {
		return e, fmt.Errorf("%s %w", shown(text), err)
	}
	return e, nil
}

func endpointHost(host string) (string, error) {
	addr, err := netip.ParseAddr(host)
	switch addr = addr.Unmap(); {
	case err != nil:
		return normalName(host)
	case addr.IsUnspecified() || addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}):
		return localhost, nil
	case addr.Zone() != "" || addr.IsMulticast():
		return "", errNotHost
	}
	return addr.String(), nil
}

// admit adds an entry of agent.hosts. checked says whether a site has the opt-ins that it needs.
func (a *Agent) admit(text string, checked func(site) error) error {
	if strings.HasPrefix(text, tcpScheme) {
		e, err := ParseEndpoint(text)
		return errors.Join(err, a.admitEndpoint(e))
	}
	s, err := parseSite(text)
	switch {
	case strings.HasPrefix(text, "http://"):
		return fmt.Errorf("%s has no TLS; write its host and port, as in tcp://ollama:11434", shown(text))
	case errors.Is(err, errAddress):
		return fmt.Errorf("%s is an IP address; write it with its port, as in tcp://192.0.2.7:8000", shown(text))
	case err != nil:
		return err
	case s.name == localhost:
		return errors.New("localhost is this machine; list the port in agent.ports, or give --agent-port")
	}
	a.Hosts = append(a.Hosts, s.authority())
	return checked(s)
}

func (a *Agent) admitEndpoint(e Endpoint) error {
	if len(a.Endpoints) == maxEndpoints {
		return fmt.Errorf("more than %d ports and tcp:// hosts; list fewer", maxEndpoints)
	}
	if !slices.Contains(a.Endpoints, e) {
		a.Endpoints = append(a.Endpoints, e)
	}
	return nil
}

// bypass names a host of the agent's that is also the browser's, or gives "".
func (p *Policy) bypass() string {
	names := slices.Clone(p.Agent.Hosts)
	for _, e := range p.Agent.Endpoints {
		if e.Host != localhost && !isAddress(e.Host) {
			names = append(names, e.Host)
		}
	}
	names = slices.DeleteFunc(names, func(entry string) bool {
		name, _, _ := strings.Cut(entry, ":")
		return p.IsModel(name) && !p.Gated(name)
	})
	if i := p.hosts.overlap(names); i >= 0 {
		return names[i]
	}
	return ""
}

// TLSPorts lists the ports on which the agent may reach a host of its own, or one of the browser's.
func (p *Policy) TLSPorts() []int {
	ports := map[int]bool{httpsPort: true}
	maps.Copy(ports, p.hosts.allowPorts)
	for _, host := range p.Agent.Hosts {
		_, text, _ := strings.Cut(host, ":")
		if port, err := parsePort(text); err == nil {
			ports[port] = true
		}
	}
	return slices.Sorted(maps.Keys(ports))
}

// JudgeTunnel decides whether the agent's own process may send TLS to a host and port, unread.
func (p *Policy) JudgeTunnel(host string, port int) Decision {
	name, err := normalName(host)
	if err != nil || name == localhost || p.hosts.denies(name) || p.Gated(name) {
		return p.RefuseEndpoint(Endpoint{host, port})
	}
	if !p.Agent.HostsSet && port == httpsPort && isProvider(name) {
		return Decision{Verdict: Allow}
	}
	names, reason := covering(name), ReasonHostNotDeclared
	for _, entry := range p.Agent.Hosts {
		declared, on, _ := strings.Cut(entry, ":")
		if !slices.Contains(names, declared) {
			continue
		}
		if cmp.Or(on, strconv.Itoa(httpsPort)) == strconv.Itoa(port) {
			return Decision{Verdict: Allow}
		}
		reason = ReasonPortNotAllowed
	}
	s := site{name: name, port: port}
	d := p.unreached(reason, s.authority(), s.yaml())
	if port != httpsPort {
		d.Fix += fmt.Sprintf(", with %d in hosts.allow_ports", port)
	}
	return d
}

// unreached says how to admit an entry of agent.hosts. A policy that gains that key loses the model providers.
func (p *Policy) unreached(reason Reason, entry, inYAML string) Decision {
	d := refusal(reason, "list it in agent.hosts, beside the model's host", "The agent's own process may not reach %s.", entry)
	if d.Flag = "--agent-host " + entry; p.Agent.HostsSet {
		d.Fix = fmt.Sprintf("agent: {hosts: [%s]}", inYAML)
	}
	return d
}

// RefuseEndpoint explains a plain connection that the agent may not make.
func (p *Policy) RefuseEndpoint(e Endpoint) Decision {
	host, err := endpointHost(e.Host)
	switch e.Host = host; {
	case err != nil:
		return refusal(ReasonHostNotDeclared, "Check the address.", "The agent's own process named no valid host.")
	case p.hosts.denies(host):
		return denial(host)
	case p.Declares(host) && host != localhost && !isAddress(host):
		return refusal(ReasonNotHTTPS, "Use https, on a port that the policy declares.", "%s is the browser's host, so the agent reaches it only through the gate.", host)
	}
	d := p.unreached(ReasonHostNotDeclared, e.String(), strconv.Quote(e.String()))
	if host == localhost {
		d.Flag, d.Fix = fmt.Sprint("--agent-port ", e.Port), fmt.Sprintf("agent: {ports: [%d]}", e.Port)
	}
	return d
}

// Denies reports whether a deny list names a host.
func (p *Policy) Denies(host string) bool { return p.hosts.denies(host) }
