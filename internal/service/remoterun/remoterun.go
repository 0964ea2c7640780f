package remoterun

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sallyport/internal/run/agentside"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/probe"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	reportTimeout = 5 * time.Second // for a client to take the run's report
	maxExpected   = 2000            // as in an --expect file
)

// remoteRun is a run whose agent is at a `run --connect`. Nothing that the client says can widen what the run may do.
type remoteRun struct {
	run     *supervisor.Run
	backend agentside.RunBackend
	front   *endpoint.Endpoint // admitted the run, and admits its further connections whatever a reload changes
	link    *connect.Link
	linked  context.Context // ends when the link does
	unsent  chan connect.Down
	files   *connect.RemoteFiles

	sources sync.Map // a browser's ID gives its endpoint.Source
	asked   sync.Map // a connection's number gives the chan bool that awaits its ClockAnswer

	requests chan struct{} // one for each that is open
}

// serve is the life of one connected run.
func (reg *Registry) serve(p *pool.Pool, link *connect.Link, caller endpoint.Caller, front *endpoint.Endpoint) {
	defer link.Close()
	var first connect.Up
	deadline := time.AfterFunc(probe.StartTimeout, link.Close) // Until it opens a run, a client takes no slot.
	if err := link.Receive(&first); !deadline.Stop() || err != nil || first.Open == nil {
		return
	}
	linked, unlink := context.WithCancel(context.Background())
	defer unlink()
	rr := &remoteRun{front: front, link: link, linked: linked, unsent: make(chan connect.Down, maxUnsent), requests: make(chan struct{}, connect.MaxRequests)}
	r, err := startRun(p, caller, *first.Open, func(text string) { rr.tell(connect.Down{Say: text}) })
	if err != nil {
		link.Finish(connect.Down{End: &connect.End{Error: notStarted(err)}})
		return
	}
	rr.run, rr.backend, rr.files = r, r.Backend(), connect.NewRemoteFiles(linked, rr.tell)
	source, id := rr.backend.OnDemand()
	rr.sources.Store(id, source)
	key := rand.Text()
	reg.runs.Store(digest(key), rr)
	defer reg.runs.Delete(digest(key))
	// A failure closes the link, which listen finds.
	_ = link.Send(connect.Down{Welcome: &connect.Welcome{
		Run: r.ID, Key: key, Policy: r.Policy.Name, Agent: agentOnWire(r.Policy), Version: r.BrowserVersion, Browser: id,
		Uploads: absolutePaths(r.Policy.Allow.Uploads), TLSPorts: r.Policy.TLSPorts(), Origins: r.Policy.Origins(), Authority: r.AgentAuthority(),
	}})
	go func() {
		defer unlink()
		rr.sendAll()
	}()
	r.OnClockHold(func(stop bool) { rr.tell(connect.Down{Hold: &stop}) })
	r.SayConfinement()

	last := rr.await(reg.pools.Context(), unlink)
	defer reg.pools.DelayDrain()() // A service that is stopping stays for the report.
	err = r.End(last)
	p.Release(r)
	end := &connect.End{Limited: last.Reason != "", Doubted: !r.PrintReport()}
	if err != nil {
		reg.notices.Warn("%v", err)
		end.Error = err.Error()
	}
	r.Notices.Flush()
	rr.tell(connect.Down{End: end})
	select {
	case <-linked.Done():
	case <-time.After(reportTimeout):
	}
}

// agentOnWire leaves out what the deny list names, since the client dials an endpoint itself.
func agentOnWire(p *policy.Policy) connect.Agent {
	a := connect.Agent{Open: p.Agent.Open, Read: absolutePaths(p.Agent.Read), Write: absolutePaths(p.Agent.Write), StopClock: p.Agent.StopClock}
	for _, e := range p.Agent.Endpoints {
		if !p.Denies(e.Host) {
			a.Endpoints = append(a.Endpoints, e.String())
		}
	}
	return a
}

// absolutePaths keeps a client's working folder from changing what a policy means.
func absolutePaths(paths []string) (found []string) {
	for _, path := range paths {
		if strings.HasPrefix(path, "~") {
			found = append(found, path)
		} else if absolute, err := filepath.Abs(path); err == nil {
			found = append(found, absolute)
		}
	}
	return found
}

func notStarted(err error) string {
	switch {
	case errors.Is(err, endpoint.ErrFull):
		return fmt.Sprintf("it is busy (%s): it has as many runs as its --max-runs allows; try again when one has ended", policy.ReasonLimit)
	case errors.Is(err, endpoint.ErrDraining):
		return fmt.Sprintf("it is shutting down (%s); try again when it is back", policy.ReasonDraining)
	}
	return err.Error()
}

// startRun takes a slot for a run under the pool's policy, as the client has narrowed it.
// The run's notices also go to say.
func startRun(p *pool.Pool, caller endpoint.Caller, o connect.Open, say func(string)) (*supervisor.Run, error) {
	if len(o.Expect) > maxExpected {
		return nil, fmt.Errorf("--expect has more than %d labels; check fewer fields", maxExpected)
	}
	base := p.Current()
	own := *base
	own.Expect, own.Stderr = o.Expect, notice.Echo(base.Stderr, say)
	asked := policy.Overrides{DryRun: o.DryRun, ReadOnly: o.ReadOnly}
	for _, text := range o.Models { // As endpoints, which this side never dials.
		e, err := policy.ParseEndpoint(text)
		if err != nil {
			return nil, err
		}
		asked.Agent.Models = append(asked.Agent.Models, policy.Model{Endpoint: e})
	}
	var err error
	if own.Policy, err = policy.Build(base.Policy, asked); err != nil {
		return nil, err
	}
	return p.Start(base, &own, caller, map[string]any{"mode": "connect", "command": plaintext.Line(o.Command, maxReported)})
}
