// Package agentside runs the agent's command in its box, and leads its browser launches,
// CDP connections and tunnels to the rest of the run.
package agentside

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/box/agent"
	"sallyport/internal/box/browser"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/record/retention"
	"sallyport/internal/run/clock"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/outer"
	"sallyport/internal/run/processes"
	"sallyport/internal/run/redirect"
	"sallyport/internal/run/scratch"
	"sallyport/internal/run/shim"
	"sallyport/internal/run/terminal"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/profile"
	"sallyport/policy"
)

// stopGrace is the agent's time between SIGTERM and SIGKILL when a limit stops it.
const stopGrace = 5 * time.Second //limit:stop-grace

// RunBackend is the rest of a run as its agent's side sees it: in this process, or at a service.
type RunBackend interface {
	// Version is the browser's, as it prints it.
	Version(ctx context.Context) (string, error)
	// Failed is told of a launch that failed.
	Failed(err error)
	// Open starts a browser, which lives until ctx ends.
	Open(ctx context.Context, args, env []string, folder shim.Folder) (*Browser, error)
	// OnDemand returns the browser that starts at first use.
	OnDemand() (source endpoint.Source, id string)
	// Unadmitted is told of a CDP connection that was refused.
	Unadmitted(d policy.Decision)
	// Tunnels says how the agent's own connections leave.
	Tunnels() tunnel.Config
}

// Browser is one that a shim asked for.
type Browser struct {
	Source endpoint.Source
	ID     string
	Wait   func() error // returns when it is gone, with why it failed
}

// Side is the agent with its shim, its clock and its box. `run` has one with or without --connect.
type Side struct {
	RunBackend
	StateDir string
	Stderr   io.Writer
	Terminal *terminal.Terminal // may be nil
	Notices  *notice.Printer

	Section     policy.Agent
	Tools       policy.MCP // for a `sallyport mcp` that the agent starts; zero if the policy is a service's
	Clock       *clock.Clock
	BrowserPath string // the real one's, if it is on this machine
	Protect     agent.Protection
	Files       *Files // filled in once the box is laid out

	TLSPorts  []int
	Origins   []policy.Endpoint // that are declared with a scheme
	Authority []byte            // the network gate's, in PEM

	peers     atomic.Pointer[endpoint.Namespace] // set when the agent has its own network
	inherited atomic.Pointer[[]string]           // the environment that the agent starts with
}

// Supervise runs the command until it exits, or until await returns: then it stops it.
// await must return when gone closes.
func (a *Side) Supervise(command []string, signals *processes.Signals, await func(gone <-chan struct{})) (status int, err error) {
	executable, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find our own executable: %w", err)
	}
	dir, removeDir, err := scratch.New()
	if err != nil {
		return 0, err
	}
	defer removeDir()
	defer retention.ClearKilled(a.StateDir, notice.New(a.Stderr))()
	defer profile.Sweep(a.StateDir)
	socket, view := filepath.Join(dir, "socket"), filepath.Join(dir, "shim")
	if err := os.Mkdir(view, 0o700); err != nil {
		return 0, err
	}
	env, err := a.openClock(dir)
	if err != nil {
		return 0, err
	}
	defer a.Clock.Close()
	shims, err := shim.Listen(socket, a)
	if err != nil {
		return 0, err
	}
	defer shims.Close()

	program, _ := exec.LookPath(command[0]) // Start tells of a failure.
	files, err := a.Protect.Resolve(program, dir)
	if err != nil {
		return 0, err
	}
	defer files.Close()
	a.Files.Store(files)
	for _, remark := range files.Warnings {
		a.Notices.Say("%s", remark)
	}

	token := rand.Text()
	source, id := a.OnDemand()
	network, err := a.openNetwork(a.front(token, source))
	if err != nil {
		return 0, err
	}
	defer func() { network.close() }()
	env = append(env, network.env...)
	a.inherited.Store(new(append(os.Environ(), env...)))

	overlay, browserEnv := redirect.Browsers(view, shim.Script(executable, socket), a.BrowserPath)
	cdp := fmt.Sprintf("ws://%s/%s/devtools/browser/%s", network.address, token, id)
	env = append(slices.Concat(browserEnv, env), outer.Announce(overlay, cdp, outer.Offer{Tools: a.Tools.Tools, Pictures: a.Tools.Pictures}))
	if network.own != nil {
		env = append(env, redirect.Network(overlay, a.Authority)...)
	}
	process, err := agent.Start(agent.Spec{Command: command, Env: env, Files: files, Overlay: overlay, Network: network.own, Terminal: a.Terminal.Spec()})
	if err != nil {
		return 0, err
	}
	a.Terminal.Attach(process)
	a.Clock.SetAgent(process.Pid())
	go signals.PassTo(process, a.Terminal.Signal)
	await(process.Done())
	a.Clock.Close() // The agent's own timers must run while it winds up.
	processes.Stop(process, stopGrace)
	if status := process.Status(); status > 0 && status < 128 {
		a.Notices.Say("%s", boxHint)
	}
	return process.Status(), nil
}

// Launch gives a shim a browser of its own, on its pipe, its port or both.
func (a *Side) Launch(ctx context.Context, launch shim.Launch) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	b, err := a.Open(ctx, launch.Args, a.browserEnv(launch.Env), launch.Profile)
	if err != nil {
		return err
	}
	if launch.Listener != nil {
		defer a.front("", b.Source).Listen(launch.Listener)()
	}
	if launch.Pipe != nil {
		client := cdpgate.Client{LocalFiles: true, ClockPausable: a.Clock.PausableOnPipe(launch.PipeEnd)}
		go func() {
			defer stop() // As Chromium does when its pipe closes.
			if gate, leave, err := b.Source.Join(ctx, b.ID); err == nil {
				defer leave()
				_ = gate.Serve(ctx, launch.Pipe, client)
			}
		}()
	}
	launch.Ready("/devtools/browser/" + b.ID)
	return b.Wait()
}

// browserEnv filters on the agent's side, so that none of its secrets travels to a service.
func (a *Side) browserEnv(env []string) []string {
	var inherited []string
	if known := a.inherited.Load(); known != nil {
		inherited = *known
	}
	kept, dropped := browser.FilterEnv(env, inherited)
	if names := a.Notices.FirstTimes(dropped); names != "" {
		a.Notices.Say("left out of the browser's environment: %s; it takes only a time zone, a language and the system's font settings", names)
	}
	return kept
}

func (a *Side) front(token string, source endpoint.Source) *endpoint.Endpoint {
	return &endpoint.Endpoint{Default: source, ClockPausable: a.Clock.PausableOnSocket, Admission: endpoint.Admission{
		Token:   token,
		Peers:   a.peers.Load(),
		Fix:     AdmissionFix,
		Refused: a.Unadmitted,
	}}
}

// AdmissionFix is what a refused CDP connection is told to do.
const AdmissionFix = "Connect as the user who started the run, or use SALLYPORT_CDP_URL."

// boxHint follows a failure, since the kernel refuses a file without telling us.
const boxHint = "if the command missed a file or met a read-only one: it does not see hidden files in the home folder, " +
	"and writes only to its working folder, /tmp and its caches. Grant a path with --agent-read or --agent-write"
