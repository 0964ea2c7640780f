package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/processes"
	"sallyport/internal/run/supervisor"
	"sallyport/policy"
	"sallyport/proxy"
	"sallyport/proxy/pages"
)

// Evaluation is an agent's command, to be run once for each try of a report.
type Evaluation struct {
	Command  []string
	Report   *Report
	Progress *Progress
	Timeout  time.Duration // of one try
	Output   string        // a folder for what each try prints; "" passes that to stderr
}

// Evaluate fills in the report until ctx ends. The browser is read-only whatever p says, and nobody is asked.
func Evaluate(ctx context.Context, c supervisor.Config, p *policy.Policy, e Evaluation) error {
	if _, err := exec.LookPath(e.Command[0]); err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("cannot start %q: %w; check its name and PATH", e.Command[0], errors.Unwrap(err))
	}
	s, err := prepareUnattended(ctx, c, p)
	if err != nil {
		return err
	}
	for _, hidden := range s.SecretFolders() {
		if hidden, _ = filepath.Abs(hidden); e.Output != "" && within(e.Output, hidden) {
			return fmt.Errorf("the agent cannot write in %q, which is hidden from it; choose another --output", hidden)
		}
	}
	stopShared, err := s.StartShared()
	if err != nil {
		return err
	}
	defer stopShared()
	signals, err := processes.CatchSignals()
	if err != nil {
		return err
	}
	defer signals.Close()
	s.Notices.Say("evaluating under policy %q, read-only: %s", p.Name, agentside.Confinement(p.Agent))
	s.Notices.Flush()
	return e.Report.Run(ctx, e.Progress, func(t *Try) (Ending, error) { return e.try(ctx, *s, t, signals) })
}

// prepareUnattended leaves out the webhooks and the reviewer, and still keeps their files from the agent.
func prepareUnattended(ctx context.Context, c supervisor.Config, p *policy.Policy) (*supervisor.Setup, error) {
	quiet, err := policy.Build(p, policy.Overrides{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	c.Inputs = (&supervisor.Setup{Config: c, Policy: p}).TrustedFiles()
	quiet.Notify, quiet.Commits.Reviewer = nil, nil
	s, err := supervisor.Prepare(ctx, c, quiet)
	quiet.Notify = p.Notify
	return s, err
}

// try makes one run, with a copy of the setup.
func (e Evaluation) try(ctx context.Context, s supervisor.Setup, t *Try, signals *processes.Signals) (end Ending, err error) {
	detail := t.Detail()
	detail["command"] = filepath.Base(e.Command[0])
	// Each try gets the same empty input, and none prints into the report. The shell only redirects.
	command := []string{"/bin/sh", "-c", `exec "$@" </dev/null >&2`, "sh"}
	if e.Output != "" {
		output, err := createOutput(e.Output, detail)
		if err != nil {
			return end, err
		}
		defer func() { _ = output.Close() }()
		s.Stderr, end.Output = output, output.Name()
		command = []string{"/bin/sh", "-c", `exec "$@" </dev/null >>"$0" 2>&1`, end.Output}
	}
	s.AuditStream, s.OwnRetries = func(_ string, line []byte) { t.Recorded(line) }, true
	s.EditNetwork = func(c *proxy.Config) { c.Arbiter, c.Hooks.EditPage = t.Guard(c.Arbiter), pages.Editor(t.Inject) }
	r, err := s.StartRun(detail)
	if err != nil {
		return end, err
	}
	end.Run = r.ID
	go declineAll(r)
	side := r.AgentSide(watchedBackend{r.Backend(), t, r.Policy})
	interrupted := audit.Event{Reason: string(policy.ReasonStopped), Message: "The evaluation was interrupted."}
	var last audit.Event
	status, err := side.Supervise(append(command, e.Command...), signals, func(gone <-chan struct{}) {
		defer context.AfterFunc(ctx, func() { r.Halt(interrupted) })()
		defer time.AfterFunc(e.Timeout, func() {
			r.Halt(audit.Event{Reason: string(policy.ReasonLimit), Message: fmt.Sprintf("The try reached its --timeout of %s.", e.Timeout)})
		}).Stop()
		last = r.Await(gone)
		r.SayCutShort(last)
	})
	last = r.LastLine(last, status, err)
	err = errors.Join(err, r.End(last))
	switch {
	case ctx.Err() != nil:
		end.Fault = "the evaluation was interrupted"
	case last.Reason == string(policy.ReasonLimit):
		end.Fault = "--timeout or one of the policy's limits stopped the agent"
	case last.Reason != "":
		end.Fault = fmt.Sprintf("the run was cut short (%s)", last.Reason)
	case status != 0:
		end.Fault = fmt.Sprintf("the agent exited with status %d", status)
	}
	return end, err
}

// createOutput opens a new file to append to, as the agent will. An earlier evaluation's is never replaced.
func createOutput(folder string, detail map[string]any) (*os.File, error) {
	path := filepath.Join(folder, fmt.Sprintf("%s-try-%d.log", detail["case"], detail["attempt"]))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the agent's output: %w; choose another --output", err)
	}
	return file, nil
}

// declineAll answers each question as it opens, until the run ends.
func declineAll(r *supervisor.Run) {
	for r.Context().Err() == nil {
		open, changed := r.Queue().Questions()
		for _, q := range open {
			_, _ = r.Queue().Answer(q.ID, approval.Answer{By: "sallyport eval"}) // It may have closed.
		}
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}

func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
