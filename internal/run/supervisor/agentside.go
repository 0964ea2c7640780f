package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"sallyport/cdpgate"
	"sallyport/internal/box/agent"
	"sallyport/internal/box/browser"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/record/retention"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/scratch"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/profile"
	"sallyport/policy"
)

// gatehouse is the rest of a run as its agent's side sees it: in this process, or at a service.
type gatehouse interface {
	Version(ctx context.Context) (string, error)
	Failed(err error)
	// open starts a browser, which lives until ctx ends.
	open(ctx context.Context, args, env []string, folder shim.Folder) (*opened, error)
	// standby returns the browser that starts at first use.
	standby() (source endpoint.Source, id string)
	unadmitted(d policy.Decision)
	tunnels() tunnel.Config
}

// opened is a browser that a shim asked for.
type opened struct {
	source endpoint.Source
	id     string
	wait   func() error // returns when it is gone, with why it failed
}

// agentSide is the agent with its shim, its clock and its box. `run` has one with or without --connect.
type agentSide struct {
	gatehouse
	config  Config
	section policy.Agent
	tools   policy.MCP // for a `sallyport mcp` that the agent starts; zero if the policy is a service's
	clock   *agent.Clock
	browser string // the real one's path, if it is on this machine
	notices *notice.Printer
	protect agent.Protection
	files   *agentFiles

	tlsPorts  []int
	origins   []policy.Endpoint // that are declared with a scheme
	authority []byte            // the network gate's, in PEM

	peers     atomic.Pointer[endpoint.Namespace] // set when the agent has its own network
	inherited atomic.Pointer[[]string]           // the environment that the agent starts with
}

// supervise runs the command until it exits, or until await returns: then it stops it.
// await must return when gone closes.
func (a *agentSide) supervise(command []string, signals *agent.Signals, await func(gone <-chan struct{})) (status int, err error) {
	executable, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find our own executable: %w", err)
	}
	dir, removeDir, err := scratch.New()
	if err != nil {
		return 0, err
	}
	defer removeDir()
	defer retention.ClearKilled(a.config.StateDir, notice.New(a.config.Stderr))()
	defer profile.Sweep(a.config.StateDir)
	socket, view := filepath.Join(dir, "socket"), filepath.Join(dir, "shim")
	if err := os.Mkdir(view, 0o700); err != nil {
		return 0, err
	}
	env, err := a.openClock(dir)
	if err != nil {
		return 0, err
	}
	defer a.clock.Close()
	shims, err := shim.Listen(socket, a)
	if err != nil {
		return 0, err
	}
	defer shims.Close()

	program, _ := exec.LookPath(command[0]) // Start tells of a failure.
	files, err := a.protect.Lay(program, dir)
	if err != nil {
		return 0, err
	}
	defer files.Close()
	a.files.Store(files)
	for _, remark := range files.Remarks {
		a.notices.Say("%s", remark)
	}

	token := rand.Text()
	source, id := a.standby()
	network, err := a.openNetwork(a.front(token, source))
	if err != nil {
		return 0, err
	}
	defer func() { network.close() }()
	env = append(env, network.env...)
	a.inherited.Store(new(append(os.Environ(), env...)))

	process, err := agent.Start(agent.Spec{
		Command: command, Dir: view, Shim: shim.Script(executable, socket), Browser: a.browser, Clock: a.clock, Terminal: a.config.terminal,
		Env:   append(env, fmt.Sprintf("%s=ws://%s/%s/devtools/browser/%s", agent.CDPVariable, network.address, token, id)),
		Files: files, Network: network.own, Offer: agent.Offer{Tools: a.tools.Tools, Pictures: a.tools.Pictures},
	})
	if err != nil {
		return 0, err
	}
	go signals.PassTo(process)
	await(process.Done())
	a.clock.Close() // The agent's own timers must run while it winds up.
	process.Stop(stopGrace)
	if status := process.Status(); status > 0 && status < 128 {
		a.notices.Say("%s", boxHint)
	}
	return process.Status(), nil
}

// Launch gives a shim a browser of its own, on its pipe, its port or both.
func (a *agentSide) Launch(ctx context.Context, launch shim.Launch) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	b, err := a.open(ctx, launch.Args, a.browserEnv(launch.Env), launch.Profile)
	if err != nil {
		return err
	}
	if launch.Listener != nil {
		defer a.front("", b.source).Listen(launch.Listener)()
	}
	if launch.Pipe != nil {
		client := cdpgate.Client{LocalFiles: true, ClockPausable: a.clock.PatientOnPipe(launch.PipeEnd)}
		go func() {
			defer stop() // As Chromium does when its pipe closes.
			if gate, leave, err := b.source.Join(ctx, b.id); err == nil {
				defer leave()
				_ = gate.Serve(ctx, launch.Pipe, client)
			}
		}()
	}
	launch.Ready("/devtools/browser/" + b.id)
	return b.wait()
}

// browserEnv filters on the agent's side, so that none of its secrets travels to a service.
func (a *agentSide) browserEnv(env []string) []string {
	var inherited []string
	if known := a.inherited.Load(); known != nil {
		inherited = *known
	}
	kept, dropped := browser.FilterEnv(env, inherited)
	if names := firstTimes(a.notices, dropped); names != "" {
		a.notices.Say("left out of the browser's environment: %s; it takes only a time zone, a language and the system's font settings", names)
	}
	return kept
}

func (a *agentSide) front(token string, source endpoint.Source) *endpoint.Endpoint {
	return &endpoint.Endpoint{Default: source, ClockPausable: a.clock.PatientOnSocket, Admission: endpoint.Admission{
		Token:   token,
		Peers:   a.peers.Load(),
		Fix:     admissionFix,
		Refused: a.unadmitted,
	}}
}

const admissionFix = "Connect as the user who started the run, or use SALLYPORT_CDP_URL."

// boxHint follows a failure, since the kernel refuses a file without telling us.
const boxHint = "if the command missed a file or met a read-only one: it does not see hidden files in the home folder, " +
	"and writes only to its working folder, /tmp and its caches. Grant a path with --agent-read or --agent-write"
