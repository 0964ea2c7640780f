package proxy

import (
	"context"
	"net"
	"net/url"
	"sync"

	"sallyport/policy"
)

// restriction is a later policy, which can only close what the gate's own policy opens.
type restriction struct {
	mu     sync.Mutex
	later  *policy.Policy // nil until Restrict
	active map[*activeUse]struct{}
}

// activeUse is a request, WebSocket or agent's tunnel that is under way.
type activeUse struct {
	judge func(*policy.Policy) policy.Decision
	cut   func()
}

// Restrict refuses from now on whatever p refuses or no longer allows unasked, and cuts such things
// that are under way or held. It opens nothing that the gate's own policy does not.
func (g *Gate) Restrict(p *policy.Policy) {
	n := &g.restriction
	n.mu.Lock()
	defer n.mu.Unlock()
	n.later = p
	for f := range n.active {
		if f.judge(p).Verdict == policy.Refuse {
			f.cut()
			delete(n.active, f)
		}
	}
}

func (n *restriction) declares(origin *url.URL) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.later == nil || n.later.DeclaresOrigin(origin)
}

func (n *restriction) denies(host string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.later != nil && n.later.Denies(host)
}

// track returns the later policy's refusal, or else keeps f where Restrict can cut it until done.
func (n *restriction) track(f *activeUse) (done func(), refused *policy.Decision) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.later != nil {
		if d := f.judge(n.later); d.Verdict == policy.Refuse {
			return nil, &d
		}
	}
	if n.active == nil {
		n.active = map[*activeUse]struct{}{}
	}
	n.active[f] = struct{}{}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.active, f)
	}, nil
}

func (g *Gate) trackRequest(parent context.Context, req *Request) (ctx context.Context, done func(), refused *policy.Decision) {
	ctx, cancel := context.WithCancelCause(parent)
	forget, refused := g.restriction.track(&activeUse{
		cut: func() { cancel(ErrRevoked) }, judge: func(later *policy.Policy) policy.Decision { return g.rejudge(later, req) },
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

// trackedConn is an agent's tunnel that Restrict can close.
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
