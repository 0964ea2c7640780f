package proxy

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http"
	"sync"
	"time"
)

// AgentAuthority is the certificate, in PEM, that the agent's own clients must trust. Its key ends with the gate.
func (g *Gate) AgentAuthority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.authority.issuer.Raw})
}

// ServeAgent judges the requests on a TLS connection of the agent's own process, and returns when that has closed.
// read is what the caller has read of it already.
func (g *Gate) ServeAgent(c net.Conn, read []byte, host, port string) {
	to, ok := parseAuthority(host, port)
	if !ok {
		g.arbiter.Refused(g.connRequest(&browserConn{agent: true}), badRequest("its host is not written in ASCII"))
		return
	}
	id := g.authority
	closed, forget := make(chan struct{}), context.AfterFunc(g.ctx, func() { _ = c.Close() })
	conn := &browserConn{
		gatheringConn: gatheringConn{Conn: c}, identity: id, unread: read, tunnel: &to, agent: true,
		forget: sync.OnceValue(func() bool { close(closed); return forget() }),
	}
	_ = conn.SetDeadline(time.Now().Add(headerTimeout)) // If it has closed, the handshake fails.
	secure := tls.Server(conn, id.config)
	if err := secure.Handshake(); err != nil {
		if g.enter() {
			defer g.busy.Done()
			g.arbiter.Refused(g.connRequest(conn), distrusted())
		}
	} else if conn.SetDeadline(time.Time{}) == nil && g.tunnels.offer(secure) {
		select {
		case <-closed:
		case <-g.ctx.Done():
		}
	}
	_ = conn.Close()
}

// signIn gives an agent's request the cookies that its stand-ins hold. Nothing shows a Cookie header to the agent or a person.
func (g *Gate) signIn(req *Request) {
	req.FromAgent = true
	req.SavedLogin, req.UnknownCookies = g.standIns.Restore(req.Header, req.URL)
	if !g.policy.Browser.ExposeCookies {
		req.standIns = g.standIns
	}
}

// hideCookies keeps HttpOnly values in a reply from the agent's own process.
func (r *Request) hideCookies(h http.Header) {
	if r.standIns != nil {
		r.standIns.HideSet(h, r.URL)
	}
}
