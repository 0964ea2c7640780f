// Package tunnel is the only way out of the agent's network namespace. It carries TLS to the agent's own hosts
// without decrypting it, and TCP to its endpoints. A connection to one of the browser's hosts goes to the network gate.
package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/policy"
)

const (
	maxConnections = 1024 // at once on one listener; more wait //limit:agent-connections
	openingTimeout = 30 * time.Second
	maxOpening     = 128 << 10 // bytes of CONNECT and ClientHello together
	acceptPause    = 50 * time.Millisecond
)

// Config is what a tunnel asks of its run.
type Config struct {
	// Dial judges a host before it looks it up. It returns a connection, or nil and the refusal.
	Dial func(ctx context.Context, host string, port int) (net.Conn, policy.Decision)
	// Policy says which hosts are the browser's. Judge serves a connection to one of those until it closes;
	// without a host, each request on it names its own, as to a proxy.
	Policy *policy.Policy
	Judge  func(client net.Conn, read []byte, host, port string)
	// Elsewhere, if set, takes the place of those three: it opens a stream to where Carry judges the connection.
	Elsewhere func(ctx context.Context, to policy.Endpoint) (net.Conn, error)
	// Unopened goes with Elsewhere. It hears of a connection to a port on which the namespace has no listener.
	Unopened func(policy.Endpoint)

	DialEndpoint func(context.Context, policy.Endpoint) (net.Conn, policy.Decision)
	// Opened records a connection before any of the agent's bytes leave. An error refuses it.
	Opened  func(target string) error
	Refused func(target string, d policy.Decision)
}

// Tunnel serves the sockets of one agent.
type Tunnel struct {
	Config
	ctx    context.Context
	cancel context.CancelFunc
	active sync.WaitGroup

	names    map[string]netip.Addr  // as in Layout
	lastName atomic.Pointer[string] // that was looked up
}

// Start serves the layout's listeners, found by their addresses, and the namespace's resolver, until Close.
func Start(c Config, l Layout, listeners map[string]net.Listener, resolver net.PacketConn) *Tunnel {
	t := &Tunnel{Config: c, names: l.names}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.serve(listeners[l.proxy], func(client net.Conn) { t.serveOutbound(client, viaProxy) })
	for address, to := range l.direct {
		t.serve(listeners[address], func(client net.Conn) { t.serveOutbound(client, to) })
	}
	for address, e := range l.endpoints {
		t.serve(listeners[address], func(client net.Conn) { t.forward(client, e) })
	}
	context.AfterFunc(t.ctx, func() { _ = resolver.Close() })
	t.active.Go(func() { t.answerQueries(resolver) })
	return t
}

// Close ends every connection, and waits until nothing more will be reported.
func (t *Tunnel) Close() {
	t.cancel()
	t.active.Wait()
}

// ReportUnopened tells of a connection that the kernel refused, since the namespace has no listener for it.
func (t *Tunnel) ReportUnopened(e policy.Endpoint) {
	if t.Elsewhere != nil {
		t.Unopened(e)
		return
	}
	t.Refused(e.String(), t.Policy.RefuseEndpoint(e))
}

func (t *Tunnel) serve(l net.Listener, handle func(net.Conn)) {
	context.AfterFunc(t.ctx, func() { _ = l.Close() })
	slots := make(chan struct{}, maxConnections)
	t.active.Go(func() {
		for {
			slots <- struct{}{}
			client, err := l.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				<-slots
				time.Sleep(acceptPause) // Out of descriptors, for now.
				continue
			}
			t.active.Go(func() {
				defer func() { <-slots }()
				defer t.closeWithTunnel(client)()
				handle(client)
			})
		}
	})
}

// closeWithTunnel closes conn with the tunnel, or at release.
func (t *Tunnel) closeWithTunnel(conn net.Conn) (release func()) {
	stop := context.AfterFunc(t.ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// relay records the connection, then copies both ways until both have ended. sent is all that the client sends.
func (t *Tunnel) relay(target string, client net.Conn, sent io.Reader, server net.Conn) {
	if err := t.Opened(target); err != nil {
		t.Refused(target, policy.Decision{
			Reason: policy.ReasonNotRecorded, Message: "The tunnel could not be recorded.", Fix: "Free space in the state folder, then try again.",
		})
		return
	}
	_ = client.SetDeadline(time.Time{}) // A model may think for minutes.
	splice(client, sent, server)
}

func splice(client net.Conn, sent io.Reader, server net.Conn) {
	copyOneWay := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			_, _ = client.Close(), server.Close()
		}
	}
	var up sync.WaitGroup
	up.Go(func() { copyOneWay(server, sent) })
	copyOneWay(client, server)
	up.Wait()
}
