package proxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"syscall"
	"time"

	"github.com/elazarl/goproxy"

	"sallyport/policy"
)

const (
	tlsHandshakeRecord = 0x16
	// What is not TLS is read only to name the refusal.
	clearTextTimeout = 2 * time.Second
	maxClearText     = 256 << 10
)

// newFront sets goproxy up to hand over every CONNECT. It is shown no other request, and
// never dials.
func newFront(open func(*http.Request, net.Conn)) *goproxy.ProxyHttpServer {
	front := goproxy.NewProxyHttpServer()
	front.Tr, front.ConnectDial, front.Logger = nil, nil, quietLog
	hijack := &goproxy.ConnectAction{
		Action: goproxy.ConnectHijack,
		Hijack: func(r *http.Request, c net.Conn, _ *goproxy.ProxyCtx) { open(r, c) },
	}
	front.OnRequest().HandleConnectFunc(func(host string, _ *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
		return hijack, host
	})
	return front
}

// keepEarlyBytes saves what a client sent right behind its CONNECT, which goproxy would drop.
type keepEarlyBytes struct{ http.ResponseWriter }

func (w keepEarlyBytes) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		early, _ := buffered.Peek(buffered.Reader.Buffered()) // cannot fail: they are there
		asBrowserConn(c).unread = bytes.Clone(early)
	}
	return c, buffered, err
}

// openTunnel accepts a CONNECT to anywhere, since a browser shows no page for a refused one.
// Nothing is resolved or dialled until a request inside it has been allowed.
func (g *Gate) openTunnel(connect *http.Request, c net.Conn) {
	conn := asBrowserConn(c)
	secure, err := g.endTLS(connect, conn)
	if err != nil || !g.tunnels.offer(secure) {
		_ = conn.Close()
	}
}

var errNotTLS = errors.New("the tunnel does not carry TLS")

func (g *Gate) endTLS(connect *http.Request, conn *browserConn) (*tls.Conn, error) {
	if err := conn.SetDeadline(time.Now().Add(headerTimeout)); err != nil {
		return nil, err
	}
	to, ok := parseAuthority(connect.RequestURI, "")
	if !ok {
		g.refuseOnConn(conn, g.connRequest(conn), badRequest("its CONNECT does not name a host and a port"))
		return nil, errNotTLS
	}
	conn.tunnel = &to
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return nil, err
	}
	if len(conn.unread) == 0 {
		first := make([]byte, 1)
		if _, err := io.ReadFull(conn, first); err != nil {
			return nil, err // an unused preconnect asked for nothing
		}
		conn.unread = first
	}
	if conn.unread[0] != tlsHandshakeRecord {
		g.refuseClearText(conn)
		return nil, errNotTLS
	}
	secure := tls.Server(conn, conn.identity.config)
	if err := secure.Handshake(); err != nil {
		if !peerLeft(err) {
			g.arbiter.Refused(g.connRequest(conn), badRequest("its TLS handshake with the gate failed"))
		}
		return nil, err
	}
	conn.gatherIfHTTP2(secure)
	return secure, conn.SetDeadline(time.Time{})
}

func peerLeft(err error) bool {
	for _, gone := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, os.ErrDeadlineExceeded, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, gone) {
			return true
		}
	}
	return false
}

// refuseClearText refuses a tunnel that carries ws://, plain HTTP, TURN or anything else.
func (g *Gate) refuseClearText(conn *browserConn) {
	req, d := g.connRequest(conn), badRequest("its tunnel carries something other than https")
	first := conn.unread[0]
	if first >= 'A' && first <= 'Z' && conn.SetReadDeadline(time.Now().Add(clearTextTimeout)) == nil {
		if r, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, maxClearText))); err == nil {
			req, d = g.newRequest(r.Method, conn.tunnel.locate("http", r), r.Header), notHTTPS()
			if isWebSocket(r.Header) {
				req.URL.Scheme, d = "ws", plainWebSocket()
			}
		}
	}
	g.refuseOnConn(conn, req, d)
}

func (g *Gate) refuseOnConn(conn net.Conn, req *Request, d policy.Decision) {
	g.arbiter.Refused(req, d)
	_, _ = io.WriteString(conn, rawRefusal(d)) // the connection is closed next either way
}

// watchForGarbage reports what net/http turns away by itself: bytes that never became a request.
func (g *Gate) watchForGarbage(c net.Conn, state http.ConnState) {
	conn := asBrowserConn(c)
	if state == http.StateActive {
		secure, ok := c.(*tls.Conn)
		// HTTP/2 goes active for its preface, which is no request.
		conn.unhandled.Store(!ok || secure.ConnectionState().NegotiatedProtocol != "h2")
	}
	if state == http.StateClosed && conn.unhandled.Load() && g.enter() {
		defer g.busy.Done()
		g.arbiter.Refused(g.connRequest(conn), badRequest("it is not well-formed HTTP, or its headers are too long"))
	}
}

// connRequest stands for a connection that carried no request.
func (g *Gate) connRequest(conn *browserConn) *Request {
	u := &url.URL{}
	if conn.tunnel != nil {
		u = conn.tunnel.root("https")
	}
	req := g.newRequest(http.MethodConnect, u, http.Header{})
	req.FromAgent = conn.agent
	return req
}
