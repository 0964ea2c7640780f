package remoterun

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/clock"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/processes"
	"sallyport/internal/run/shim"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/profile"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
	"sallyport/proxy"
)

const maxPath = 300 // runes of a folder that are shown

// Remote is a service, and what `run --connect` asks of it.
type Remote struct {
	Service          *connect.Service
	TokenFile        string // hidden from the agent
	DryRun, ReadOnly bool
	Read, Write      []string // paths of this machine that the agent is granted
}

// RunCommand runs the agent's command here, as one run of a service, and returns when all of it has ended.
func RunCommand(c supervisor.Config, remote Remote, command []string) (supervisor.Outcome, error) {
	terminal, err := c.OpenTerminal()
	if err != nil {
		return supervisor.Outcome{}, err
	}
	defer terminal.Close()
	run, err := remote.Service.Open(context.Background(), connect.Open{
		Command: filepath.Base(command[0]), DryRun: remote.DryRun, ReadOnly: remote.ReadOnly, Expect: c.Expect, Models: modelEndpoints(),
	})
	if err != nil {
		return supervisor.Outcome{}, err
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
		RunBackend: remoteBackend{run, notices}, StateDir: c.StateDir, Stderr: c.Stderr, Terminal: terminal, Notices: notices,
		Section: section, Clock: &clock.Clock{}, Files: &agentside.Files{},
		Protect:  agentside.Protection(c.StateDir, section, run.Uploads, agentside.OwnFiles(c.Inputs)),
		TLSPorts: run.TLSPorts, Origins: run.Origins, Authority: run.Authority,
	}
	if info, err := os.Stat(remote.TokenFile); err == nil && info.Mode().IsRegular() {
		side.Protect.Hidden = append(side.Protect.Hidden, remote.TokenFile)
	}
	run.Listen(connect.Listener{Say: notices.Relay, Hold: side.Clock.Hold, Hidden: side.Protect.Hidden, Permits: side.Files.Permits})

	var exit connect.Exit
	signals, err := processes.CatchSignals()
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
	terminal.Close() // The agent's last output comes before our summary.
	end, lost := run.Finish(exit)
	return supervisor.Outcome{Status: exit.Status, Limited: end.Limited, Doubted: end.Doubted}, errors.Join(err, lost)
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

func (rb remoteBackend) Version(context.Context) (string, error) {
	return plaintext.Line(rb.run.Version, maxReported), nil
}

func (rb remoteBackend) Failed(err error) { rb.run.Tell(connect.Up{Failed: err.Error()}) }

func (rb remoteBackend) Unadmitted(d policy.Decision) { rb.run.Tell(connect.Up{Unadmitted: d.Message}) }

func (rb remoteBackend) Open(ctx context.Context, args, env []string, folder shim.Folder) (*agentside.Browser, error) {
	if folder.Path != "" && (!profile.Throwaway(folder.Path) || profile.Holds(folder.Path)) {
		rb.notices.Say("with --connect no profile is kept: the browser for %q starts with no logins, and loses its own when it closes. "+
			"Run without --connect, or let the program save and load its login state", plaintext.Line(folder.Path, maxPath))
	}
	b, wait, err := rb.run.Launch(ctx, args, env)
	if err != nil {
		return nil, err
	}
	return &agentside.Browser{Source: b, ID: b.ID, Wait: wait}, nil
}

func (rb remoteBackend) OnDemand() (endpoint.Source, string) {
	b := rb.run.OnDemand()
	return b, b.ID
}

func (rb remoteBackend) Tunnels() tunnel.Config {
	return tunnel.Config{
		Elsewhere: rb.run.Tunnel, DialEndpoint: proxy.NewAgentDialer(httpproxy.FromEnvironment().ProxyFunc()).Endpoint, Opened: rb.run.RecordPort,
		Unopened: func(e policy.Endpoint) { rb.run.Tell(connect.Up{Unopened: e.String()}) },
		Refused: func(target string, d policy.Decision) {
			if d.Reason == policy.ReasonUpstream && strings.HasPrefix(target, "tcp:") {
				rb.run.Tell(connect.Up{Unanswered: target})
			} else { // The service is what failed.
				rb.notices.Blocked("agent", target, d)
			}
		},
	}
}
