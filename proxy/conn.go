package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"

	"sallyport/internal/quickio"
)

// gatheringConn is a connection beneath TLS whose writes can be joined.
type gatheringConn struct {
	net.Conn
	gatherer *quickio.Gatherer
}

// gatherIfHTTP2 is called between the handshake and any other use. HTTP/1 ends a message by
// closing, which would lose the writes that wait.
func (c *gatheringConn) gatherIfHTTP2(secure *tls.Conn) {
	if secure.ConnectionState().NegotiatedProtocol == "h2" {
		c.gatherer = quickio.Gather(c.Conn)
	}
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	if c.gatherer != nil {
		return c.gatherer.Write(p)
	}
	return c.Conn.Write(p)
}

// browserConn is a connection from the browser. It closes with the gate even once it is
// hijacked, which http.Server does not see to.
type browserConn struct {
	gatheringConn
	forget   func() bool
	identity *identity // the key that its browser trusts
	agent    bool      // it comes from the agent's own process

	unread    []byte      // bytes that were read ahead
	tunnel    *authority  // what CONNECT named; nil until then
	unhandled atomic.Bool // bytes have arrived that have not yet made a request
}

func (c *browserConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *browserConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// asBrowserConn accepts any connection that one of the gate's two kinds of listener gave out.
func asBrowserConn(c net.Conn) *browserConn {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return c.(*browserConn)
}

type browserConnKey struct{}

func withBrowserConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, browserConnKey{}, asBrowserConn(c))
}

type browserListener struct {
	net.Listener
	gate     context.Context
	identity *identity
}

func (l browserListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &browserConn{gatheringConn: gatheringConn{Conn: c}, identity: l.identity, forget: context.AfterFunc(l.gate, func() { _ = c.Close() })}, nil
}

// tunnelListener hands tunnels back to the HTTP server once their TLS is ended.
type tunnelListener struct {
	ready chan net.Conn
	done  <-chan struct{}
	stop  context.CancelFunc
}

func newTunnelListener(gate context.Context) *tunnelListener {
	ctx, stop := context.WithCancel(gate)
	return &tunnelListener{ready: make(chan net.Conn), done: ctx.Done(), stop: stop}
}

func (l *tunnelListener) offer(c net.Conn) bool {
	select {
	case l.ready <- c:
		return true
	case <-l.done:
		return false
	}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		return c, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error   { l.stop(); return nil }
func (l *tunnelListener) Addr() net.Addr { return &net.UnixAddr{Name: "tunnels", Net: "memory"} }

// originConn is a connection to an origin or the upstream proxy that says when it closes.
type originConn struct {
	gatheringConn
	once   sync.Once
	closed func()
}

func (c *originConn) Close() error {
	c.once.Do(c.closed)
	return c.Conn.Close()
}
