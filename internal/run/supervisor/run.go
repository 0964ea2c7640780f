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
	"sallyport/cdpgate"
	"sallyport/internal/box/agent"
	"sallyport/internal/box/browser"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/guard/budget"
	"sallyport/internal/guard/standin"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/statedir"
	"sallyport/policy"
	"sallyport/proxy"
)

// run is one record, one arbiter and one network gate, with the browsers behind them.
type run struct {
	*setup
	id       string
	mode     string // run, serve or connect
	caller   string // who started it
	began    time.Time
	exchange string // holds a folder for each browser; removed at the end
	record   *audit.Writer
	notices  *notice.Printer
	arbiter  *arbiter.Arbiter
	budget   *budget.Judge // the arbiter as the gates see it
	network  *proxy.Gate
	clock    agent.Clock // open only under `run`
	brake    cdpgate.Pause
	holds    holds
	screen   screen
	pictures pictures
	standIns *standin.Key
	files    agentFiles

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
	running []*instance // oldest first
}

func (s *setup) startRun(detail map[string]any) (*run, error) {
	r := &run{setup: s, id: statedir.NewRunID(), began: time.Now(), halted: make(chan struct{})}
	r.notices, r.holds.reasons = notice.New(s.Stderr).About(r.id, s.policy.Name), map[string]bool{}
	r.onHold(r.clock.Hold)
	if detail["started_by"] == nil {
		detail["started_by"] = endpoint.UserName(os.Getuid())
	}
	r.mode, _ = detail["mode"].(string)
	r.caller, _ = detail["started_by"].(string)
	var err error
	if r.standIns, err = standInKey(s.StateDir); err != nil {
		return nil, err
	}
	if r.record, err = audit.Create(s.StateDir, r.id); err != nil {
		s.counters.Blocked("sandbox", policy.ReasonNotRecorded)
		return nil, fmt.Errorf("cannot start the run's record: %w; choose another --state-dir", err)
	}
	if s.AuditStream != nil {
		r.record.Tee(func(line []byte) { s.AuditStream(r.id, line) })
	}
	r.exchange = filepath.Join(statedir.RunDir(s.StateDir, r.id), "exchange")
	r.pictures.album = screenshots.New(s.StateDir, r.id)
	r.arbiter = arbiter.New(arbiter.Config{
		Run: r.id, Pictures: r.exchange, Hold: func(on bool) { r.hold("question", on) }, Credentials: s.credentials,
		Policy: s.policy, Record: r.record, Counters: s.counters, Notices: r.notices, OwnTraffic: browser.OwnTraffic,
		Asked: r.keepQuestionPicture, Unpaused: r.brake.Await,
	})
	r.budget = budget.New(r.arbiter, r.ledgerFolder())
	detail["policy"], detail["browser"] = s.policy.Name, s.version
	detail["commits"], detail["read_only"] = fmt.Sprint(s.policy.Commits.Mode), s.policy.ReadOnly
	if r.mode == "run" || r.mode == "connect" {
		detail["agent_network"] = s.policy.Agent.Network()
	}
	if len(s.Expect) > 0 {
		detail["expect"] = len(s.Expect)
	}
	if _, err = r.record.Commit(audit.Event{Type: "run_start", Detail: detail}); err == nil {
		err = os.Mkdir(r.exchange, 0o700)
	} else {
		s.counters.Blocked("sandbox", policy.ReasonNotRecorded)
	}
	if err == nil {
		r.network, err = proxy.New(r.networkConfig())
	}
	if err != nil {
		r.note(audit.Event{Type: "run_end", Message: err.Error()})
		return nil, errors.Join(err, os.RemoveAll(r.exchange), r.record.Close())
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.stopAnswering = r.startAnswering()
	s.counters.RunStarted()
	r.notices.Event("run %s started by %s", r.id, r.caller)
	return r, nil
}

// note records an event that lets nothing out. If the disk is failing, the gates
// refuse and end reports it.
func (r *run) note(e audit.Event) { _, _ = r.record.Record(e) }

// refused records, counts and prints a refusal of the supervisor's own.
func (r *run) refused(layer, what string, d policy.Decision) { r.refusedAt(layer, what, "", d) }

func (r *run) refusedAt(layer, what, url string, d policy.Decision) {
	e := audit.Event{Type: "blocked", Layer: layer, Verdict: "refused", Reason: string(d.Reason), URL: url, Message: d.Message}
	e.NoteFix(d.Fix, d.Flag)
	r.note(e)
	r.counters.Blocked(layer, d.Reason)
	r.notices.Blocked(layer, what, d)
}

// overtime stops the browsers because limits.duration has passed.
func (r *run) overtime() {
	r.cancel()
	r.refused("sandbox", "the rest of the run", policy.Decision{
		Reason:  policy.ReasonLimit,
		Message: fmt.Sprintf("The run has lasted %s, which is its limit.", r.policy.Limits.Duration),
		Fix:     fmt.Sprintf("limits: {duration: %s}", 2*r.policy.Limits.Duration),
	})
}

// end stops the browsers, then the network gate, and closes the record last, so that
// whatever a closing page sends is still judged and recorded.
func (r *run) end(last audit.Event) error {
	last = r.blameHold(last)
	r.mu.Lock()
	r.cancel() // Under the lock, so that no browser is counted after the wait begins.
	r.mu.Unlock()
	r.arbiter.Queue.Close()
	r.stopAnswering()
	r.browsers.Wait()
	r.network.AwaitAnswers()
	_ = r.network.Close() // Its listeners have closed with their browsers.
	if err := os.RemoveAll(r.exchange); err != nil {
		r.notices.Warn("cannot remove the run's downloads and uploads: %v", err)
	}
	r.settleAccount(last)
	last.Type = "run_end"
	r.note(last)
	err := r.record.Close()
	r.counters.RunEnded()
	r.notices.Summary(r.id, r.arbiter.Allowed())
	if err != nil {
		return fmt.Errorf("the record of run %s may lack lines: %w", r.id, err)
	}
	return nil
}
