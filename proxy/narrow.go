package proxy

import (
	"context"
	"net"
	"net/url"
	"sync"

	"sallyport/policy"
)

// narrowing is a later policy, which can only close what the gate's own policy opens.
type narrowing struct {
	mu      sync.Mutex
	later   *policy.Policy // nil until Narrow
	flights map[*flight]struct{}
}

// flight is a request, WebSocket or agent's tunnel that is under way.
type flight struct {
	judge func(*policy.Policy) policy.Decision
	cut   func()
}

// Narrow refuses from now on whatever p refuses or no longer allows unasked, and cuts such things
// that are under way or held. It opens nothing that the gate's own policy does not.
func (g *Gate) Narrow(p *policy.Policy) {
	n := &g.narrowing
	n.mu.Lock()
	defer n.mu.Unlock()
	n.later = p
	for f := range n.flights {
		if f.judge(p).Verdict == policy.Refuse {
			f.cut()
			delete(n.flights, f)
		}
	}
}

func (n *narrowing) declares(origin *url.URL) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.later == nil || n.later.DeclaresOrigin(origin)
}

func (n *narrowing) denies(host string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.later != nil && n.later.Denies(host)
}

// track returns the later policy's refusal, or else keeps f where Narrow can cut it until done.
func (n *narrowing) track(f *flight) (done func(), refused *policy.Decision) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.later != nil {
		if d := f.judge(n.later); d.Verdict == policy.Refuse {
			return nil, &d
		}
	}
	if n.flights == nil {
		n.flights = map[*flight]struct{}{}
	}
	n.flights[f] = struct{}{}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.flights, f)
	}, nil
}

func (g *Gate) trackRequest(parent context.Context, req *Request) (ctx context.Context, done func(), refused *policy.Decision) {
	ctx, cancel := context.WithCancelCause(parent)
	forget, refused := g.narrowing.track(&flight{
		cut: func() { cancel(ErrTakenBack) }, judge: func(later *policy.Policy) policy.Decision { return g.rejudge(later, req) },
	})
	if refused != nil {
		cancel(nil)
		return nil, nil, refused
	}
	return ctx, func() { forget(); cancel(nil) }, nil
}

// rejudge refuses what the later policy takes away. The rest is left to the Arbiter.
func (g *Gate) rejudge(later *policy.Policy, req *Request) policy.Decision {
	d := later.JudgeRequest(req.Request)
	if d.Verdict == policy.Allow && (d.Unjudged || !isWebSocket(req.Header)) {
		return d
	}
	switch own := g.policy.JudgeRequest(req.Request); {
	case d.Verdict == policy.Allow && own.Unjudged:
		d = policy.Decision{
			Reason: policy.ReasonWebSocket, Message: "A reload withdrew the rule that let this socket pass unjudged.", Fix: "Start a new run to be asked.",
		}
	case d.Verdict == policy.Refuse && own.Reason == d.Reason:
		d.Verdict = policy.Ask
	case d.Verdict == policy.Ask && own.Verdict == policy.Allow: // The Arbiter would not ask.
		d.Verdict, d.Fix = policy.Refuse, "A reload withdrew what allowed it; start a new run to be asked."
	}
	return d
}

// trackedConn is an agent's tunnel that Narrow can close.
type trackedConn struct {
	net.Conn
	forget func()
}

func (c trackedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// CloseWrite keeps half-closing possible through the wrapper.
func (c trackedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}
