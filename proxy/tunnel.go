package proxy

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/elazarl/goproxy"

	"sallyport/policy"
	"sallyport/proxy/internal/dotted"
	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/h2"
)

const (
	tlsHandshakeRecord = 0x16
	tlsRecordHeader    = 5
)

// newConnectHandler sets goproxy up to hand over every CONNECT. It is shown no other request, and never dials.
func newConnectHandler() *goproxy.ProxyHttpServer {
	connects := goproxy.NewProxyHttpServer()
	connects.Tr, connects.ConnectDial = nil, nil
	hijack := &goproxy.ConnectAction{
		Action: goproxy.ConnectHijack,
		Hijack: func(r *http.Request, c net.Conn, _ *goproxy.ProxyCtx) { c.(*browserConn).openTunnel(r.Host) },
	}
	connects.OnRequest().HandleConnectFunc(func(host string, _ *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
		return hijack, host
	})
	return connects
}

// hijackable is a connection as goproxy wants to be given one. It calls only Hijack.
type hijackable struct {
	http.ResponseWriter
	conn *browserConn
	from *bufio.Reader
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(h.from, nil), nil
}

// serveProxy serves plain http, and then perhaps a tunnel.
func (c *browserConn) serveProxy() { c.serveHTTP1(c) }

func (c *browserConn) serveHTTP1(conn net.Conn) {
	server := h1.Server{
		Conn: conn, From: bufio.NewReader(conn), Abort: c.abort, Handle: c.handle,
		HeadTimeout: headerTimeout, IdleTimeout: idleTimeout, IsForTunnels: c.tunnel == nil,
	}
	if connect, err := server.Serve(c.gate.ctx); err != nil {
		c.refuse(conn, malformed())
	} else if connect != nil {
		c.putBack(server.From)
		r := &http.Request{Method: connect.Method, Host: connect.Target, URL: &url.URL{Host: connect.Target}}
		c.gate.connects.ServeHTTP(hijackable{conn: c, from: server.From}, r)
	}
}

// openTunnel accepts a CONNECT to anywhere, since a browser shows no page for a refused one.
func (c *browserConn) openTunnel(target string) {
	to, ok := parseAuthority(target, "")
	if !ok {
		c.refuse(c, badRequest("its CONNECT does not name a host and a port"))
		return
	}
	if _, err := io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		c.serveTunnel(to)
	}
}

// serveTunnel serves TLS, or the plain http in which a ws:// socket begins.
func (c *browserConn) serveTunnel(to authority) {
	c.tunnel = &to
	if c.SetDeadline(time.Now().Add(headerTimeout)) != nil {
		return
	}
	start, err := c.peek(1)
	switch {
	case err != nil: // An unused preconnect asked for nothing.
	case start[0] == tlsHandshakeRecord:
		c.secure = true
		c.serveTLS()
	case start[0] < 'A' || start[0] > 'Z':
		c.refuse(c, badRequest("its tunnel carries something other than HTTP"))
	case c.SetDeadline(time.Time{}) == nil:
		c.serveHTTP1(c)
	}
}

func (c *browserConn) peek(n int) ([]byte, error) {
	start := make([]byte, n)
	_, err := io.ReadFull(c, start)
	c.unread = append(start[:n:n], c.unread...)
	return start, err
}

func (c *browserConn) serveTLS() {
	conn, protocol, err := c.endTLS()
	switch {
	case err != nil && c.agent:
		c.report(distrusted())
	case err != nil && !peerLeft(err):
		c.report(badRequest("its TLS handshake with the gate failed"))
	case err != nil || c.SetDeadline(time.Time{}) != nil:
	case protocol == "h2":
		server := h2.Server{Handle: c.handle, Malformed: func() { c.report(malformed()) }, IdleTimeout: idleTimeout}
		server.Serve(c.gate.ctx, batchedTLS{conn, &c.batchingConn})
	default:
		c.serveHTTP1(batchedTLS{conn, &c.batchingConn})
	}
}

func (c *browserConn) endTLS() (_ net.Conn, protocol string, err error) {
	header, err := c.peek(tlsRecordHeader)
	if err == nil {
		c.hello, err = c.peek(tlsRecordHeader + int(min(binary.BigEndian.Uint16(header[3:]), tlsRecord)))
	}
	if err != nil {
		return nil, "", err
	}
	if hello := dotted.Parse(c.hello, c.tunnel.host); hello != nil {
		c.unread, c.hello, c.serverName = c.unread[len(c.hello):], hello.Readable, c.tunnel.host
		certificate, err := c.identity.certificate(c.tunnel.host)
		if err != nil {
			return nil, "", err
		}
		protocol = c.chooseProtocol(hello.Protocols)
		conn, err := hello.Accept(c, certificate, protocol)
		return conn, protocol, err
	}
	conn := tls.Server(c, c.identity.config)
	err = conn.Handshake()
	return conn, conn.ConnectionState().NegotiatedProtocol, err
}

// chooseProtocol gives a client the protocol that its origin chooses, so that it behaves as it would without the gate.
// To learn that, a declared origin is connected to now. Nothing is sent to it before a request has been allowed.
func (c *browserConn) chooseProtocol(offered []string) string {
	g, origin := c.gate, c.tunnel.root("https")
	protocol, link := "h2", c.linkTo(origin) // HTTP/2 suits refusals
	if g.policy.DeclaresOrigin(origin) && c.tunnel.agreesWithSNI(c.serverName) {
		if protocol = ""; g.restriction.declares(origin) && g.arbiter.MayConnect(origin) {
			protocol = link.connectEarly(!slices.Contains(offered, "h2"))
		}
		if held := g.hooks.HeldWrites; held != nil && !c.agent && held.Crowded(origin.Host) {
			protocol = "h2"
		}
	}
	if !slices.Contains(offered, protocol) {
		return "" // which means HTTP/1
	}
	return protocol
}

// linkTo changes the link only outside a tunnel, where requests come one at a time.
func (c *browserConn) linkTo(u *url.URL) *link {
	if c.link == nil || c.link.origin.Scheme != u.Scheme || c.link.origin.Host != u.Host {
		hello := c.hello
		if c.link.close(); c.agent {
			hello = nil
		}
		c.link = newLink(c.gate.upstream, &url.URL{Scheme: u.Scheme, Host: u.Host}, hello)
	}
	return c.link
}

func peerLeft(err error) bool {
	for _, gone := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, os.ErrDeadlineExceeded, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, gone) {
			return true
		}
	}
	return false
}

// refuse answers bytes that never became a request. The connection is closed next.
func (c *browserConn) refuse(to net.Conn, d policy.Decision) {
	c.report(d)
	_, _ = io.WriteString(to, c.gate.rawRefusal(d))
}

func (c *browserConn) report(d policy.Decision) {
	g, u := c.gate, &url.URL{}
	if c.tunnel != nil {
		u = c.tunnel.root("https")
	}
	if g.enter() {
		defer g.busy.Done()
		req := g.newRequest(http.MethodConnect, u, http.Header{})
		req.FromAgent = c.agent
		g.arbiter.Refused(req, d)
	}
}
