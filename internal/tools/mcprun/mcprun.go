// Package mcprun gives the MCP tools a run of this process, and a browser in it.
package mcprun

import (
	"context"
	"fmt"
	"net"
	"sync"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/gate/approval"
	"sallyport/internal/run/probe"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
)

// toolRun is a run as the MCP tools see it.
type toolRun struct {
	run *supervisor.Run
	end func()

	// The tools make one call at a time.
	instance *supervisor.Instance
	driver   *drive.Browser
}

// New hands a run that has no browser yet to the tools. Its owner still awaits and ends it; end, which is called once,
// asks the owner to, and returns when that is done.
func New(r *supervisor.Run, end func()) mcp.Run {
	// The driver does the waiting for an answer, so that no press is left in the gate when its caller gives up.
	r.WaitInClient()
	return &toolRun{run: r, end: sync.OnceFunc(end)}
}

func (t *toolRun) Questions() ([]approval.Question, <-chan struct{}) {
	return t.run.Queue().Questions()
}

func (t *toolRun) Findings(url string) []approval.Finding { return t.run.Findings(url) }

func (t *toolRun) Note(e audit.Event) error { return t.run.NoteTool(e) }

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
		t.instance.Stop()
		t.driver = nil
		return nil, t.failure("The browser has ended, and its pages and sign-ins are lost", t.instance.Failure(), "Call browser_open to start another.")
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
	b, err := t.run.StartBrowser(ctx)
	if err != nil {
		return err
	}
	ours, gates := net.Pipe()
	go func() {
		_ = b.Serve(t.run.Context(), frame.Pipe(gates, gates), cdpgate.Client{FollowsWrites: true, Own: true})
	}() // The driver sees the connection end.
	driver, err := drive.Connect(ctx, frame.Pipe(ours, ours))
	if err != nil {
		_ = ours.Close()
		b.Stop()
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
	if reason, why, over := t.run.Over(); over {
		return &drive.Refusal{Reason: reason, Message: why + " The run is over, and calling again will not start another. Tell the user."}
	}
	return nil
}
