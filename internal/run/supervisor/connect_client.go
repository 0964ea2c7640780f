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
	side := &agentSide{
		gatehouse: farGatehouse{run, notices}, config: c, section: section, tlsPorts: run.TLSPorts, origins: run.Origins, authority: run.Authority,
		clock: &agent.Clock{}, notices: notices, files: &agentFiles{}, protect: c.protection(section, run.Uploads, c.ownFiles()),
	}
	if info, err := os.Stat(remote.TokenFile); err == nil && info.Mode().IsRegular() {
		side.protect.Hidden = append(side.protect.Hidden, remote.TokenFile)
	}
	run.Listen(connect.Listener{Say: notices.Relay, Hold: side.clock.Hold, Hidden: side.protect.Hidden, Permits: side.files.permits})

	var exit connect.Exit
	signals, err := agent.CatchSignals()
	if err == nil {
		defer signals.Close()
		exit.Status, err = side.supervise(command, signals, func(gone <-chan struct{}) {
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

// farGatehouse is a run at a service. What it is told comes back as that run's notices.
type farGatehouse struct {
	run     *connect.Run
	notices *notice.Printer
}

func (g farGatehouse) Version(context.Context) (string, error) {
	return plaintext.Line(g.run.Version, maxReported), nil
}

func (g farGatehouse) Failed(err error) { g.run.Tell(connect.Up{Failed: err.Error()}) }

func (g farGatehouse) unadmitted(d policy.Decision) { g.run.Tell(connect.Up{Unadmitted: d.Message}) }

func (g farGatehouse) open(ctx context.Context, args, env []string, folder shim.Folder) (*opened, error) {
	if folder.Path != "" && (!profile.Throwaway(folder.Path) || profile.Holds(folder.Path)) {
		g.notices.Say("with --connect no profile is kept: the browser for %q starts with no logins, and loses its own when it closes. "+
			"Run without --connect, or let the program save and load its login state", plaintext.Line(folder.Path, maxPath))
	}
	b, wait, err := g.run.Launch(ctx, args, env)
	if err != nil {
		return nil, err
	}
	return &opened{source: b, id: b.ID, wait: wait}, nil
}

func (g farGatehouse) standby() (endpoint.Source, string) {
	b := g.run.OnDemand()
	return b, b.ID
}

func (g farGatehouse) tunnels() tunnel.Config {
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
