package supervisor

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/browser"
	"sallyport/internal/gate/approval"
	"sallyport/internal/guard/injection"
	"sallyport/internal/run/probe"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
)

// toolRun is a run as the MCP tools see it.
type toolRun struct {
	run *Run
	end func()

	// The tools make one call at a time.
	instance *Instance
	driver   *drive.Browser
}

// forTools hands a run that has no browser yet to the tools. Its owner still awaits and ends it; end, which is called once,
// asks the owner to, and returns when that is done.
func (r *Run) forTools(end func()) mcp.Run {
	// The driver does the waiting for an answer, so that no press is left in the gate when its caller gives up.
	unheld := *r.Policy
	unheld.Commits.Hold = 0
	r.arbiter.Policy = &unheld
	return &toolRun{run: r, end: sync.OnceFunc(end)}
}

func (t *toolRun) Questions() ([]approval.Question, <-chan struct{}) {
	return t.run.arbiter.Queue.Questions()
}

func (t *toolRun) Findings(url string) []injection.Finding { return t.run.arbiter.FindingsOn(url) }

func (t *toolRun) Note(e audit.Event) error { return t.run.arbiter.NoteTool(e) }

func (t *toolRun) End() { t.end() }

// Browser reports a lost browser once, and then starts another in the same run, so that a crash resets no limit.
func (t *toolRun) Browser(ctx context.Context) (*drive.Browser, error) {
	if err := t.over(); err != nil {
		return nil, err
	}
	if t.driver != nil {
		select {
		case <-t.driver.Done():
		case <-t.instance.Done():
		default:
			return t.driver, nil
		}
		t.driver.Close()
		t.instance.stop()
		t.driver = nil
		return nil, t.failure("The browser has ended, and its pages and sign-ins are lost", t.instance.err, "Call browser_open to start another.")
	}
	if err := t.start(ctx); err != nil {
		return nil, t.failure("The browser did not start", err, "Tell the user to run `sallyport doctor`.")
	}
	return t.driver, nil
}

func (t *toolRun) start(ctx context.Context) error {
	// Not the call's context: a client that retries impatiently would undo each start.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probe.StartTimeout)
	defer cancel()
	b, err := t.run.startBrowser(ctx, browser.Options{StartPage: true}, nil)
	if err != nil {
		return err
	}
	ours, gates := net.Pipe()
	go func() {
		_ = b.Serve(t.run.ctx, frame.Pipe(gates, gates), cdpgate.Client{FollowsWrites: true, Own: true})
	}() // The driver sees the connection end.
	driver, err := drive.Connect(ctx, frame.Pipe(ours, ours))
	if err != nil {
		_ = ours.Close()
		b.stop()
		return err
	}
	driver.Watch(t.Questions)
	t.instance, t.driver = b, driver
	return nil
}

// failure prefers the run's end, which may be the cause.
func (t *toolRun) failure(what string, cause error, next string) error {
	if err := t.over(); err != nil {
		return err
	}
	if cause != nil {
		what = fmt.Sprintf("%s (%v)", what, cause)
	}
	return &drive.Refusal{Reason: policy.ReasonUpstream, Message: what + ". " + next}
}

// over says why the run has ended, or is nil.
func (t *toolRun) over() error {
	r := t.run
	ended := func(reason policy.Reason, why string) error {
		return &drive.Refusal{Reason: reason, Message: why + " The run is over, and calling again will not start another. Tell the user."}
	}
	select {
	case <-r.halted:
		return ended(policy.Reason(r.haltedBy.Reason), r.haltedBy.Message)
	default:
	}
	switch d, spent := r.budget.Limit(); {
	case spent:
		return ended(d.Reason, d.Message)
	case time.Since(r.began) >= r.Policy.Limits.Duration:
		return ended(policy.ReasonLimit, fmt.Sprintf("The run has lasted %s, which is its limit.", r.Policy.Limits.Duration))
	case r.ctx.Err() != nil:
		return ended(policy.ReasonStopped, "Sallyport has closed the browser.")
	}
	return nil
}
