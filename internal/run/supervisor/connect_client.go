package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"sallyport/internal/box/agent"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/profile"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
	"sallyport/proxy"
)

// Remote is a service, and what `run --connect` asks of it.
type Remote struct {
	Service          *connect.Service
	TokenFile        string // hidden from the agent
	DryRun, ReadOnly bool
	Read, Write      []string // paths of this machine that the agent is granted
}

// RunConnected runs the agent's command here, as one run of a service, and returns when all of it has ended.
func RunConnected(c Config, remote Remote, command []string) (Outcome, error) {
	if err := c.openTerminal(); err != nil {
		return Outcome{}, err
	}
	defer c.terminal.Close()
	run, err := remote.Service.Open(context.Background(), connect.Open{
		Command: filepath.Base(command[0]), DryRun: remote.DryRun, ReadOnly: remote.ReadOnly, Expect: c.Expect, Models: modelEndpoints(),
	})
	if err != nil {
		return Outcome{}, err
	}
	notices := notice.New(c.Stderr)
	defer notices.Flush()
	section := policy.Agent{Open: run.Agent.Open, StopClock: run.Agent.StopClock}
	section.Read, section.Write = append(run.Agent.Read, remote.Read...), append(run.Agent.Write, remote.Write...)
	for _, text := range run.Agent.Endpoints {
		if e, err := policy.ParseEndpoint(text); err == nil { // The service has checked it.
			section.Endpoints = append(section.Endpoints, e)
		}
	}
	side := &agentside.Side{
		RunBackend: remoteBackend{run, notices}, StateDir: c.StateDir, Stderr: c.Stderr, Terminal: c.terminal, Notices: notices,
		Section: section, Clock: &agent.Clock{}, Files: &agentside.Files{},
		Protect:  agentside.Protection(c.StateDir, section, run.Uploads, agentside.OwnFiles(c.Inputs)),
		TLSPorts: run.TLSPorts, Origins: run.Origins, Authority: run.Authority,
	}
	if info, err := os.Stat(remote.TokenFile); err == nil && info.Mode().IsRegular() {
		side.Protect.Hidden = append(side.Protect.Hidden, remote.TokenFile)
	}
	run.Listen(connect.Listener{Say: notices.Relay, Hold: side.Clock.Hold, Hidden: side.Protect.Hidden, Permits: side.Files.Permits})

	var exit connect.Exit
	signals, err := agent.CatchSignals()
	if err == nil {
		defer signals.Close()
		exit.Status, err = side.Supervise(command, signals, func(gone <-chan struct{}) {
			select {
			case <-gone:
			case <-run.Stopped():
			}
		})
	}
	if err != nil {
		exit.Error = err.Error()
	}
	c.terminal.Close() // The agent's last output comes before our summary.
	end, lost := run.Finish(exit)
	return Outcome{Status: exit.Status, Limited: end.Limited, Doubted: end.Doubted}, errors.Join(err, lost)
}

func modelEndpoints() (endpoints []string) {
	for _, m := range policy.Models(os.Environ()) {
		endpoints = append(endpoints, m.String())
	}
	return endpoints
}

// remoteBackend is a run at a service. What it is told comes back as that run's notices.
type remoteBackend struct {
	run     *connect.Run
	notices *notice.Printer
}

func (g remoteBackend) Version(context.Context) (string, error) {
	return plaintext.Line(g.run.Version, maxReported), nil
}

func (g remoteBackend) Failed(err error) { g.run.Tell(connect.Up{Failed: err.Error()}) }

func (g remoteBackend) Unadmitted(d policy.Decision) { g.run.Tell(connect.Up{Unadmitted: d.Message}) }

func (g remoteBackend) Open(ctx context.Context, args, env []string, folder shim.Folder) (*agentside.Browser, error) {
	if folder.Path != "" && (!profile.Throwaway(folder.Path) || profile.Holds(folder.Path)) {
		g.notices.Say("with --connect no profile is kept: the browser for %q starts with no logins, and loses its own when it closes. "+
			"Run without --connect, or let the program save and load its login state", plaintext.Line(folder.Path, maxPath))
	}
	b, wait, err := g.run.Launch(ctx, args, env)
	if err != nil {
		return nil, err
	}
	return &agentside.Browser{Source: b, ID: b.ID, Wait: wait}, nil
}

func (g remoteBackend) OnDemand() (endpoint.Source, string) {
	b := g.run.OnDemand()
	return b, b.ID
}

func (g remoteBackend) Tunnels() tunnel.Config {
	return tunnel.Config{
		Elsewhere: g.run.Tunnel, DialEndpoint: proxy.NewAgentDialer(httpproxy.FromEnvironment().ProxyFunc()).Endpoint, Opened: g.run.RecordPort,
		Unopened: func(e policy.Endpoint) { g.run.Tell(connect.Up{Unopened: e.String()}) },
		Refused: func(target string, d policy.Decision) {
			if d.Reason == policy.ReasonUpstream && strings.HasPrefix(target, "tcp:") {
				g.run.Tell(connect.Up{Unanswered: target})
			} else { // The service is what failed.
				g.notices.Blocked("agent", target, d)
			}
		},
	}
}
