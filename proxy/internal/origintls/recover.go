package origintls

import (
	"fmt"
	"net"

	"sallyport/proxy/internal/message"
)

// recoveringConn turns a panic into an error. A handshake of utls's is full of assertions, and an origin can start one within any read.
type recoveringConn struct{ net.Conn }

func (c recoveringConn) Read(p []byte) (n int, err error) {
	defer asError(&err)
	return c.Conn.Read(p)
}

func (c recoveringConn) Write(p []byte) (n int, err error) {
	defer asError(&err)
	return c.Conn.Write(p)
}

func asError(err *error) {
	if fault := recover(); fault != nil {
		*err = &message.Failure{Name: protocolError, Err: fmt.Errorf("TLS with the site broke down: %v", fault)}
	}
}
