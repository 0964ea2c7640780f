package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/probe"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	farewellTimeout = 5 * time.Second // for a client to take the run's account
	maxExpected     = 2000            // as in an --expect file
)

// welcome is the life of one connected run.
func (p *pool) welcome(link *connect.Link, caller endpoint.Caller, front *endpoint.Endpoint) {
	defer link.Close()
	var first connect.Up
	impatience := time.AfterFunc(probe.StartTimeout, link.Close) // Until it opens a run, a client takes no slot.
	if err := link.Receive(&first); !impatience.Stop() || err != nil || first.Open == nil {
		return
	}
	linked, unlink := context.WithCancel(context.Background())
	defer unlink()
	g := &guest{front: front, link: link, linked: linked, unsent: make(chan connect.Down, maxUnsent), requests: make(chan struct{}, connect.MaxRequests)}
	r, err := p.openGuestRun(caller, *first.Open, func(text string) { g.tell(connect.Down{Say: text}) })
	if err != nil {
		link.Finish(connect.Down{End: &connect.End{Error: notStarted(err)}})
		return
	}
	g.launcher, g.files = newLauncher(r), connect.NewCourier(linked, g.tell)
	source, id := g.OnDemand()
	g.sources.Store(id, source)
	key := rand.Text()
	guests.Store(digest(key), g)
	defer guests.Delete(digest(key))
	// A failure closes the link, which listen finds.
	_ = link.Send(connect.Down{Welcome: &connect.Welcome{
		Run: r.ID, Key: key, Policy: r.Policy.Name, Agent: agentOnWire(r.Policy), Version: r.BrowserVersion, Browser: id,
		Uploads: absolutePaths(r.Policy.Allow.Uploads), TLSPorts: r.Policy.TLSPorts(), Origins: r.Policy.Origins(), Authority: r.AgentAuthority(),
	}})
	go func() {
		defer unlink()
		g.speak()
	}()
	r.OnClockHold(func(stop bool) { g.tell(connect.Down{Hold: &stop}) })
	r.SayConfinement()

	last := g.attend(p.ctx, unlink)
	p.runs.Add(1) // A service that is stopping stays for the account.
	defer p.runs.Done()
	err = r.End(last)
	p.freeSlot(r)
	end := &connect.End{Limited: last.Reason != "", Doubted: !r.PrintReport()}
	if err != nil {
		p.notices.Warn("%v", err)
		end.Error = err.Error()
	}
	r.Notices.Flush()
	g.tell(connect.Down{End: end})
	select {
	case <-linked.Done():
	case <-time.After(farewellTimeout):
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

// openGuestRun takes a slot for a run under the pool's policy, as the client has narrowed it.
// The run's notices also go to say.
func (p *pool) openGuestRun(caller endpoint.Caller, o connect.Open, say func(string)) (*Run, error) {
	if len(o.Expect) > maxExpected {
		return nil, fmt.Errorf("--expect has more than %d labels; check fewer fields", maxExpected)
	}
	base := p.current.Load()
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
	p.mu.Lock()
	err = p.takeSlot()
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return p.begin(base, &own, caller, map[string]any{"mode": "connect", "command": plaintext.Line(o.Command, maxReported)})
}
