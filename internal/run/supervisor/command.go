package supervisor

import (
	"context"
	"crypto/x509"
	"errors"
	"path/filepath"

	"sallyport/audit"
	"sallyport/internal/run/processes"
	"sallyport/internal/run/warm"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// Outcome is how the agent's command ended.
type Outcome struct {
	Status  int
	Limited bool // a limit or an operator stopped it
	Doubted bool // the report does not let its status stand alone
}

// RunCommand runs the agent's command as one run, and returns when all of it has ended.
func RunCommand(c Config, p *policy.Policy, command []string) (Outcome, error) {
	terminal, err := c.OpenTerminal()
	if err != nil {
		return Outcome{}, err
	}
	defer terminal.Close()
	_ = lackingLimits()                      // On cgroup v2 it must find this process alone in its group.
	signals, err := processes.StartWatcher() // It gets ready while the box is tried.
	if err != nil {
		return Outcome{}, err
	}
	defer signals.Close()
	prestart := warm.NewPrestart(c.StateDir, p.Name, command)
	defer prestart.Close()
	s, err := prepareWith(context.Background(), c, p, func(s *Setup) error { return prestart.Start(s.StateDir, s.withBox) })
	if err != nil {
		return Outcome{}, err
	}
	s.Warm = prestart
	stopShared, err := s.StartShared()
	if err != nil {
		return Outcome{}, err
	}
	defer stopShared()
	if err := signals.Catch(); err != nil {
		return Outcome{}, err
	}
	// Only the program's name: arguments often hold keys.
	r, err := s.StartRun(map[string]any{"mode": "run", "command": filepath.Base(command[0])})
	if err != nil {
		return Outcome{}, err
	}
	side := r.AgentSide(r.Backend())
	r.SayConfinement()
	var last audit.Event
	status, err := side.Supervise(command, signals, func(gone <-chan struct{}) {
		go func() { _, _ = x509.SystemCertPool() }() // It is read once, and the first page would wait for that.
		last = r.Await(gone)
		r.SayCutShort(last)
	})
	last = r.LastLine(last, status, err)
	err = errors.Join(err, r.End(last))
	return Outcome{Status: status, Limited: last.Reason != "", Doubted: !r.PrintReport()}, err
}

// SayCutShort tells why the agent is being stopped. A limit has said so in its refusal.
func (r *Run) SayCutShort(last audit.Event) {
	if _, spent := r.guards.Budget.Limit(); last.Message != "" && !spent {
		r.Notices.Say("the run is over (%s): %s", last.Reason, plaintext.Line(last.Message, maxReported))
	}
	r.Notices.Flush()
}

// LastLine completes what Await gave with how the agent ended. It has a reason only if the run was cut short.
func (r *Run) LastLine(last audit.Event, status int, err error) audit.Event {
	if err != nil {
		return audit.Event{Message: err.Error()}
	}
	if stop, reached := r.overBudget(); reached && last.Reason == "" { // The agent may have exited at the refusal.
		last = stop
	}
	if last.Detail == nil {
		last.Detail = map[string]any{}
	}
	last.Detail["exit_status"] = status
	return last
}
