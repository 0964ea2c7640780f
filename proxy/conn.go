package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"log"
	"net"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

// browserConn is a connection from the browser, or from the agent's own process.
type browserConn struct {
	batchingConn
	gate     *Gate
	identity *identity // the key that its client trusts
	agent    bool
	unread   []byte // bytes that were read ahead

	tunnel     *authority // what CONNECT named; nil until then
	secure     bool       // the tunnel carries TLS
	serverName string
	hello      []byte // the first record of that
	link       *link
}

// Serve accepts the browser's proxy connections, and returns nil when l or the gate closes.
// It may run on several listeners at once. It closes l.
func (g *Gate) Serve(l net.Listener) error { return g.ServeWith(l, &Key{g.identity}) }

// ServeWith is Serve for a browser that trusts key, and not the gate's own.
func (g *Gate) ServeWith(l net.Listener, key *Key) error {
	defer func() { _ = l.Close() }()
	defer context.AfterFunc(g.ctx, func() { _ = l.Close() })()
	for open := make(chan struct{}, maxConnections); ; {
		open <- struct{}{}
		c, err := l.Accept()
		switch {
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			<-open
			time.Sleep(100 * time.Millisecond) // until a connection has closed
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			return err
		default:
			go func() {
				defer func() { <-open }()
				g.serveConn(c, key.identity, (*browserConn).serveProxy)
			}()
		}
	}
}

// serveConn closes the connection, and its link to the origin, when serve returns or the gate closes.
func (g *Gate) serveConn(socket net.Conn, id *identity, serve func(*browserConn)) {
	c := &browserConn{batchingConn: batchingConn{Conn: socket}, gate: g, identity: id}
	defer recoverPanic()
	defer func() { _ = c.Close(); c.link.close() }()
	defer context.AfterFunc(g.ctx, func() { _ = c.Close() })()
	serve(c)
}

// recoverPanic keeps a fault in one connection from ending every run of the process.
func recoverPanic() {
	if fault := recover(); fault != nil {
		log.Printf("sallyport: the network gate dropped a connection: %q\n%s", fault, debug.Stack())
	}
}

func (c *browserConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// putBack returns what a reader of c has read ahead.
func (c *browserConn) putBack(from *bufio.Reader) {
	ahead, _ := from.Peek(from.Buffered()) // It cannot fail: they are there.
	c.unread = append(bytes.Clone(ahead), c.unread...)
}

// abort closes with a reset.
func (c *browserConn) abort() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

const tlsRecord = 16 << 10

var batches = sync.Pool{New: func() any { return new([]byte) }}

// batchingConn lies beneath TLS, which by itself makes a system call for each record.
type batchingConn struct {
	net.Conn
	mu    sync.Mutex
	batch *[]byte // nil unless a long write is under way
}

func (c *batchingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.batch == nil {
		return c.Conn.Write(p)
	}
	*c.batch = append(*c.batch, p...)
	return len(p), nil
}

// batchedTLS is TLS over a batchingConn. It has one writer at a time.
type batchedTLS struct {
	net.Conn
	beneath *batchingConn
}

func (c batchedTLS) Write(p []byte) (int, error) {
	if len(p) <= tlsRecord {
		return c.Conn.Write(p)
	}
	b, batch := c.beneath, batches.Get().(*[]byte)
	defer func() { *batch = (*batch)[:0]; batches.Put(batch) }()
	b.mu.Lock()
	b.batch = batch
	b.mu.Unlock()
	n, err := c.Conn.Write(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.batch = nil; err == nil {
		_, err = b.Conn.Write(*batch)
	}
	return n, err
}
