package supervisor

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/internal/agent"
	"sallyport/internal/control"
	"sallyport/internal/endpoint"
	"sallyport/internal/statedir"
	"sallyport/internal/tunnel"
	"sallyport/policy"
)

const maxNamedHosts = 8 // in the line that says what the agent can reach

// secretFolders hold keys, records and control sockets: ours, and those of other Sallyports here.
func (c Config) secretFolders() []string {
	usual, _ := statedir.Usual()
	configured, _ := statedir.Locate("")
	folders := []string{c.StateDir, usual, configured, control.SystemState, os.Getenv("CREDENTIALS_DIRECTORY")}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

// secretFolders adds the policy's secret files, so that no client can upload them either.
func (s *setup) secretFolders() []string {
	return append(s.Config.secretFolders(), s.webhookFiles()...)
}

// ownFiles are our executable and the files that we were given.
func (c Config) ownFiles() []string {
	self, _ := os.Executable()
	return append([]string{self}, c.Inputs...)
}

// trustedFiles decide what this run or the next allows.
func (s *setup) trustedFiles() []string {
	files := append(s.ownFiles(), s.policy.Upstream.CAFile)
	if command := s.policy.Commits.Reviewer; len(command) > 0 {
		program, _ := exec.LookPath(command[0])
		files = append(append(files, program), command[1:]...) // An argument may be its script.
	}
	return files
}

func (c Config) protection(frozen []string) agent.Protection {
	// Only a folder that exists can be hidden, and another run may start to use this one.
	// If we cannot make it, nor can that run.
	if usual, err := statedir.Usual(); err == nil {
		_ = os.MkdirAll(usual, 0o700)
	}
	return agent.Protection{Hidden: c.secretFolders(), Frozen: frozen, Visible: []string{filepath.Join(c.StateDir, "preload")}}
}

func (s *setup) protection(frozen []string) agent.Protection {
	p := s.Config.protection(frozen)
	p.Hidden = s.secretFolders()
	return p
}

// agentNetwork is how the agent reaches front, and with agent.hosts everything else.
type agentNetwork struct {
	address string         // of front
	own     *agent.Network // nil when the agent shares ours
	env     []string
	close   func()
}

func (a *agentSide) openNetwork(front *endpoint.Endpoint) (*agentNetwork, error) {
	if !a.section.HostsSet {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot open a port for SALLYPORT_CDP_URL: %w; is the loopback interface up?", err)
		}
		return &agentNetwork{address: listener.Addr().String(), close: front.Listen(listener)}, nil
	}
	layout := tunnel.NewLayout(a.section)
	n := &agentNetwork{address: layout.Spare, env: layout.Variables(), close: func() {}}
	n.own = &agent.Network{Listen: layout.Addresses(), Serve: func(s agent.Sockets) {
		peers := &endpoint.Namespace{Diag: s.Diag}
		a.peers.Store(peers)
		front.Admission.Peers = peers
		stopFront := front.Listen(s.Listeners[layout.Spare])
		t := tunnel.Start(a.tunnels(), layout, s.Listeners, s.Resolver)
		n.close = func() {
			stopFront()
			t.Close()
			_ = s.Diag.Close()
		}
	}}
	return n, nil
}

func (r *run) tunnelOpened(target string) error {
	_, err := r.record.Record(audit.Event{Type: "tunnel", Layer: "agent", Verdict: "allowed", URL: target})
	return err
}

func (r *run) tunnelRefused(target string, d policy.Decision) {
	r.note(audit.Event{Type: "blocked", Layer: "agent", Verdict: "refused", Reason: string(d.Reason), URL: target, Message: d.Message})
	r.counters.Blocked("agent", d.Reason)
	r.notices.Blocked("agent", target, d)
}

// confinement says in a clause what is in a box.
func confinement(a policy.Agent) string {
	if !a.HostsSet {
		return "the browser is confined; the agent's own traffic is not"
	}
	places := slices.Clone(a.Hosts)
	for _, port := range a.Ports {
		places = append(places, fmt.Sprintf("localhost:%d", port))
	}
	if len(places) == 0 {
		return "the browser is confined, and the agent has no network of its own"
	}
	if more := len(places) - maxNamedHosts; more > 0 {
		places = append(places[:maxNamedHosts], fmt.Sprintf("and %d more", more))
	}
	return "the browser is confined, and the agent itself reaches only " + strings.Join(places, ", ")
}
