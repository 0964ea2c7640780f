package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sallyport/audit"
	"sallyport/internal/agent"
	"sallyport/internal/endpoint"
	"sallyport/internal/shim"
	"sallyport/policy"
)

// stopGrace is the agent's time between SIGTERM and SIGKILL when a limit stops it.
const stopGrace = 5 * time.Second

// Outcome is how the agent's command ended.
type Outcome struct {
	Status  int
	Limited bool // a limit stopped it
	Doubted bool // --expect failed, or the run needs review
}

// RunCommand runs the agent's command as one run, and returns when all of it has ended.
func RunCommand(c Config, p *policy.Policy, command []string) (Outcome, error) {
	terminal, err := agent.OpenTerminal(c.Stderr)
	if err != nil {
		return Outcome{}, err
	}
	if terminal != nil {
		defer terminal.Close()
		c.terminal, c.Stderr = terminal, terminal
	}
	s, err := prepare(context.Background(), c, p)
	if err != nil {
		return Outcome{}, err
	}
	closeControl, err := s.openControl()
	if err != nil {
		return Outcome{}, err
	}
	defer closeControl()
	defer keepMemoryLow()()
	signals, err := agent.CatchSignals()
	if err != nil {
		return Outcome{}, err
	}
	defer signals.Close()
	// Only the program's name: arguments often hold keys.
	r, err := s.startRun(map[string]any{"mode": "run", "command": filepath.Base(command[0])})
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := r.superviseAgent(command, signals)
	last := audit.Event{Detail: map[string]any{"exit_status": outcome.Status}}
	if err != nil {
		last = audit.Event{Message: err.Error()}
	} else if stop, reached := r.overBudget(); reached { // The agent may have exited at the refusal.
		last.Reason, last.Message, outcome.Limited = stop.Reason, stop.Message, true
	} else if outcome.Limited {
		last.Reason = string(policy.ReasonLimit)
	}
	err = errors.Join(err, r.end(last))
	outcome.Doubted = !r.tellAccount()
	return outcome, err
}

func (r *run) superviseAgent(command []string, signals *agent.Signals) (Outcome, error) {
	executable, err := os.Executable()
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot find our own executable: %w", err)
	}
	dir, err := privateFolder()
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	socket, view := filepath.Join(dir, "socket"), filepath.Join(dir, "shim")
	if err := os.Mkdir(view, 0o700); err != nil {
		return Outcome{}, err
	}
	env, err := r.openClock(dir)
	if err != nil {
		return Outcome{}, err
	}
	defer r.clock.Close()
	launches := &launcher{run: r, said: map[string]bool{}}
	shims, err := shim.Listen(socket, launches)
	if err != nil {
		return Outcome{}, err
	}
	defer shims.Close()

	token, source := rand.Text(), r.onDemand(launches.Failed)
	front := &endpoint.Endpoint{Admission: r.admission(token), Default: source, Patient: r.clock.PatientOnSocket}
	network, err := r.openAgentNetwork(front)
	if err != nil {
		return Outcome{}, err
	}
	defer func() { network.close() }()
	env = append(env, network.env...)

	r.notices.Say("run %s, policy %q: %s", r.id, r.policy.Name, confinement(r.policy.Agent))
	process, err := agent.Start(agent.Spec{
		Command: command, Dir: view, Shim: shim.Script(executable, socket), Browser: r.binary.Path, Clock: &r.clock, Terminal: r.terminal,
		Env:     append(env, fmt.Sprintf("SALLYPORT_CDP_URL=ws://%s/%s/devtools/browser/%s", network.address, token, source.id)),
		Protect: r.protection(), Network: network.own,
	})
	if err != nil {
		return Outcome{}, err
	}
	go signals.PassTo(process)
	select {
	case <-process.Done():
		return Outcome{Status: process.Status()}, nil
	case <-r.budget.Reached():
		r.cancel()
		process.Stop(stopGrace)
		return Outcome{Status: process.Status(), Limited: true}, nil
	case <-time.After(r.policy.Limits.Duration):
		r.overtime()
		process.Stop(stopGrace)
		return Outcome{Status: process.Status(), Limited: true}, nil
	}
}
