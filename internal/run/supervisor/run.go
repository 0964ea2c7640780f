package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/cdpgate/pause"
	"sallyport/internal/gate/approval"
	"sallyport/internal/guard"
	"sallyport/internal/guard/standin"
	"sallyport/internal/record/journal"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/clock"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/statedir"
	"sallyport/policy"
	"sallyport/proxy"
	"sallyport/proxy/failures"
	"sallyport/proxy/pages"
)

// Run is one record, one arbiter and one network gate, with the browsers behind them.
type Run struct {
	*Setup
	ID         string
	mode       string // run, serve, connect, mcp or eval
	caller     string // who started it
	began      time.Time
	exchange   string // holds a folder for each browser; removed at the end
	record     *audit.Writer
	Notices    *notice.Printer
	guards     *guard.Set
	network    *proxy.Gate
	posted     pages.Posted
	failures   failures.Recent
	clock      clock.Clock // open only under `run`
	pause      pause.Pause
	clockHolds clockHolds
	liveView   liveView
	pictures   pictures
	standIns   *standin.Key
	files      agentside.Files

	ctx      context.Context // ends when the browsers are to stop
	cancel   context.CancelFunc
	browsers sync.WaitGroup
	halting  sync.Once
	halted   chan struct{}
	haltedBy audit.Event // set before halted closes

	stopAnswering func()

	mu      sync.Mutex
	open    int
	started int
	running []*Instance // oldest first
}

// StartRun begins a run, with detail in its first line. The caller must End it.
func (s *Setup) StartRun(detail map[string]any) (*Run, error) {
	r := &Run{Setup: s, ID: statedir.NewRunID(), began: time.Now(), halted: make(chan struct{})}
	r.Notices, r.clockHolds.reasons = notice.New(s.Stderr).About(r.ID, s.Policy.Name), map[string]bool{}
	r.OnClockHold(r.clock.Hold)
	if detail["started_by"] == nil {
		detail["started_by"] = endpoint.UserName(os.Getuid())
	}
	r.mode, _ = detail["mode"].(string)
	r.caller, _ = detail["started_by"].(string)
	var err error
	if r.standIns, err = standInKey(s.StateDir); err != nil {
		return nil, err
	}
	if r.record, err = audit.Create(s.StateDir, r.ID, encode.Event); err != nil {
		s.Counters.Blocked("sandbox", policy.ReasonNotRecorded)
		return nil, fmt.Errorf("cannot start the run's record: %w; choose another --state-dir", err)
	}
	if s.AuditStream != nil {
		r.record.Tee(func(line []byte) { s.AuditStream(r.ID, line) })
	}
	r.exchange = filepath.Join(statedir.RunDir(s.StateDir, r.ID), "exchange")
	r.pictures.store = screenshots.New(s.StateDir, r.ID)
	r.guards = guard.New(guard.Config{
		Run: r.ID, Pictures: r.exchange, Hold: func(on bool) { r.HoldClock("question", on) }, Credentials: s.credentials,
		Policy: s.Policy, Record: r.record, Counters: s.Counters, Notices: r.Notices, OwnTraffic: chromium.OwnTraffic,
		Asked: r.keepQuestionPicture, Unpaused: r.pause.Await, Ledger: r.retryFolder(),
	})
	detail["policy"], detail["browser"] = s.Policy.Name, s.BrowserVersion
	detail["commits"], detail["read_only"] = fmt.Sprint(s.Policy.Commits.Mode), s.Policy.ReadOnly
	if r.mode == "run" || r.mode == "connect" {
		detail["agent_network"] = s.Policy.Agent.Network()
	}
	if len(s.Expect) > 0 {
		detail["expect"] = len(s.Expect)
	}
	if _, err = r.record.Commit(audit.Event{Type: "run_start", Detail: detail}); err == nil {
		err = os.Mkdir(r.exchange, 0o700)
	} else {
		s.Counters.Blocked("sandbox", policy.ReasonNotRecorded)
	}
	if err == nil {
		r.network, err = r.newNetworkGate()
	}
	if err != nil {
		r.note(audit.Event{Type: "run_end", Message: err.Error()})
		return nil, errors.Join(err, os.RemoveAll(r.exchange), r.record.Close())
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.stopAnswering = r.startAnswering()
	s.Counters.RunStarted()
	r.Notices.Event("run %s started by %s", r.ID, r.caller)
	return r, nil
}

// note records an event that lets nothing out. If the disk is failing, the gates
// refuse and End reports it.
func (r *Run) note(e audit.Event) { _, _ = r.record.Record(e) }

// refused records, counts and prints a refusal of the supervisor's own.
func (r *Run) refused(layer, what string, d policy.Decision) { r.refusedAt(layer, what, "", d) }

func (r *Run) refusedAt(layer, what, url string, d policy.Decision) {
	e := audit.Event{Type: "blocked", Layer: layer, Verdict: "refused", Reason: string(d.Reason), URL: url, Message: d.Message}
	journal.NoteFix(&e, d.Fix, d.Flag)
	r.note(e)
	r.Counters.Blocked(layer, d.Reason)
	r.Notices.Blocked(layer, what, d)
}

// stopAtDurationLimit stops the browsers because limits.duration has passed.
func (r *Run) stopAtDurationLimit() {
	r.cancel()
	r.refused("sandbox", "the rest of the run", policy.Decision{
		Reason:  policy.ReasonLimit,
		Message: fmt.Sprintf("The run has lasted %s, which is its limit.", r.Policy.Limits.Duration),
		Fix:     fmt.Sprintf("limits: {duration: %s}", 2*r.Policy.Limits.Duration),
	})
}

// End stops the browsers, then the network gate, and closes the record last, so that
// whatever a closing page sends is still judged and recorded.
func (r *Run) End(last audit.Event) error {
	last = r.blamePause(last)
	r.mu.Lock()
	r.cancel() // Under the lock, so that no browser is counted after the wait begins.
	r.mu.Unlock()
	r.guards.Arbiter.Queue.Close()
	r.stopAnswering()
	r.browsers.Wait()
	r.network.AwaitAnswers()
	_ = r.network.Close() // Its listeners have closed with their browsers.
	if err := os.RemoveAll(r.exchange); err != nil {
		r.Notices.Warn("cannot remove the run's downloads and uploads: %v", err)
	}
	r.completeReport(last)
	last.Type = "run_end"
	r.note(last)
	err := r.record.Close()
	r.Counters.RunEnded()
	r.Notices.Summary(r.ID, r.guards.Journal.Allowed())
	if err != nil {
		return fmt.Errorf("the record of run %s may lack lines: %w", r.ID, err)
	}
	return nil
}

// retryFolder is where the run's retries count against the hour.
func (r *Run) retryFolder() string {
	if r.OwnRetries {
		return r.exchange
	}
	return r.StateDir
}

// Context ends when the run's browsers are to stop.
func (r *Run) Context() context.Context { return r.ctx }

// Queue holds the run's open questions.
func (r *Run) Queue() *approval.Queue { return r.guards.Arbiter.Queue }
