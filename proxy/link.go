package proxy

import (
	"context"
	"errors"
	"net"
	"net/url"
	"sync"
	"time"

	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/h2"
	"sallyport/proxy/internal/message"
)

const (
	maxConnsPerLink   = 16               // matters only where the browser speaks HTTP/2 and the origin does not
	originIdleTimeout = 50 * time.Second // under the minute after which many balancers drop silently
	// earlyConnectWait is how long the browser's handshake waits for the origin's. Chromium gives up after 30 s.
	earlyConnectWait = 10 * time.Second
	// freshFailure is how long the failure of an early connection also stands for that of its first request.
	freshFailure = time.Second
)

// link is the origin's side of one connection of the browser's: as a rule one connection, which is opened again when it has ended.
type link struct {
	upstream *upstream
	origin   *url.URL
	hello    []byte
	ctx      context.Context // its connections end with it
	cancel   context.CancelFunc

	mu      sync.Mutex
	shared  *h2.Conn
	idle    []idleConn
	inUse   int
	attempt *attempt      // under way, or failed with nobody told
	freed   chan struct{} // closed when a connection for HTTP/1 is given back; nil unless somebody waits
}

type idleConn struct {
	*h1.Client
	since time.Time
}

// attempt is the opening of one connection.
type attempt struct {
	done     chan struct{}
	err      error
	ended    time.Time
	client   *h1.Client
	protocol string // as ALPN names it, or "" if the origin chose none
}

type roundTripper interface {
	RoundTrip(context.Context, *message.Request) (*message.Response, error)
}

func newLink(u *upstream, origin *url.URL, hello []byte) *link {
	l := &link{upstream: u, origin: origin, hello: hello}
	l.ctx, l.cancel = context.WithCancel(u.dialer.gate)
	return l
}

func (l *link) close() {
	if l != nil {
		l.cancel()
	}
}

// connectEarly opens the first connection, and returns its protocol.
func (l *link) connectEarly(onlyHTTP1 bool) string {
	l.mu.Lock()
	a := l.connect(onlyHTTP1)
	l.mu.Unlock()
	select {
	case <-a.done:
		return a.protocol
	case <-time.After(earlyConnectWait):
		return ""
	}
}

// connect is called with l.mu held.
func (l *link) connect(onlyHTTP1 bool) *attempt {
	a := &attempt{done: make(chan struct{}), err: errors.New("the connection could not be opened")}
	l.attempt = a
	go func() {
		defer close(a.done)
		defer recoverPanic()
		conn, protocol, err := l.upstream.connect(l.ctx, l.origin, l.hello, onlyHTTP1)
		l.mu.Lock()
		defer l.mu.Unlock()
		if a.err, a.ended, a.protocol = err, time.Now(), protocol; err == nil {
			l.attempt = nil
			l.adopt(a, conn)
		}
	}()
	return a
}

func (l *link) adopt(a *attempt, conn net.Conn) {
	if a.protocol != "h2" {
		a.client = h1.NewClient(conn, l.origin.Scheme == "https", l.giveBack)
		l.idle = append(l.idle, idleConn{a.client, time.Now()})
		return
	}
	shared := h2.NewClient(conn)
	l.shared = shared
	go func() {
		defer recoverPanic()
		shared.Run()
	}()
}

func (l *link) giveBack(c *h1.Client, reusable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inUse--; reusable {
		l.idle = append(l.idle, idleConn{c, time.Now()})
	}
	if l.freed != nil {
		close(l.freed)
		l.freed = nil
	}
}

// roundTrip sends a request once. Whether to try again is the browser's business.
func (l *link) roundTrip(ctx context.Context, r *message.Request, upgrade bool) (*message.Response, error) {
	for range 3 {
		conn, err := l.acquire(ctx, upgrade || l.upstream.needsHTTP1(l.origin))
		if err != nil {
			return nil, &unsentError{err}
		}
		res, err := conn.RoundTrip(ctx, r)
		if failure, ok := errors.AsType[*message.Failure](err); ok && failure.Name == message.NeedsHTTP1 {
			l.upstream.noteNeedsHTTP1(l.origin)
		}
		if !errors.Is(err, h2.ErrUnused) {
			return res, err
		}
	}
	return nil, &unsentError{message.Fail(message.Closed, "the site closes each connection before it takes a request")}
}

// unsentError is the failure of a request of which nothing has left.
type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

func (l *link) acquire(ctx context.Context, onlyHTTP1 bool) (roundTripper, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var awaited *attempt
	for context.Cause(ctx) == nil {
		if conn := l.take(awaited, onlyHTTP1); conn != nil {
			return conn, nil
		}
		a := l.attempt
		if a != nil && !a.ended.IsZero() && time.Since(a.ended) > freshFailure {
			a = nil
		}
		if a == nil && l.inUse < maxConnsPerLink {
			a = l.connect(onlyHTTP1)
		}
		var err error
		if awaited, err = l.await(ctx, a); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

// take gives out a connection that was opened for the caller even if it has already ended, since then its error is the answer.
func (l *link) take(awaited *attempt, onlyHTTP1 bool) roundTripper {
	if !onlyHTTP1 && l.shared != nil && (awaited != nil && awaited.protocol == "h2" || l.shared.Usable(originIdleTimeout)) {
		return l.shared
	}
	for len(l.idle) > 0 {
		c := l.idle[len(l.idle)-1]
		l.idle = l.idle[:len(l.idle)-1]
		if c.Take() && time.Since(c.since) < originIdleTimeout || awaited != nil && awaited.client == c.Client {
			l.inUse++
			return c.Client
		}
		c.Close()
	}
	return nil
}

// await returns a if it has succeeded, and nil if something else has happened.
func (l *link) await(ctx context.Context, a *attempt) (*attempt, error) {
	var done chan struct{}
	if a != nil {
		done = a.done
	}
	if l.freed == nil {
		l.freed = make(chan struct{})
	}
	freed := l.freed
	l.mu.Unlock()
	select {
	case <-done:
	case <-freed:
		a = nil
	case <-ctx.Done():
		a = nil
	}
	if l.mu.Lock(); a == nil {
		return nil, nil
	} else if l.attempt == a {
		l.attempt = nil
	}
	return a, a.err
}
