package proxy

import (
	"encoding/pem"
	"net"
)

// AgentAuthority is the certificate, in PEM, that the agent's own clients must trust. Its key ends with the gate.
func (g *Gate) AgentAuthority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.authority.issuer.Raw})
}

// ServeAgent judges the requests on a connection of the agent's own process, in TLS or plain http, and returns when that has closed.
// read is what the caller has read of it already. Without a host, each request names its own, as to a proxy.
func (g *Gate) ServeAgent(socket net.Conn, read []byte, host, port string) {
	g.serveConn(socket, g.authority, func(c *browserConn) {
		c.agent, c.unread = true, read
		if to, ok := parseAuthority(net.JoinHostPort(host, port), ""); ok {
			c.serveTunnel(to)
		} else if host == "" {
			c.serveProxy()
		} else {
			c.report(badRequest("its host is not written in ASCII"))
		}
	})
}
