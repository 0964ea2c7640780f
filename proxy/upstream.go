package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"sallyport/proxy/internal/origintls"
)

const maxHTTP1Origins = 1024

// upstream opens the gate's connections to origins.
type upstream struct {
	dialer       *dialer
	tls          *origintls.Client
	certificates map[string]*tls.Certificate // the client's, by host as in a URL
	open         atomic.Int32

	mu sync.Mutex
	// http1 holds the hosts that offer HTTP/2 and then demand HTTP/1.1, as IIS does.
	http1 map[string]bool
}

// connect opens a connection that lasts no longer than life, and returns the protocol that the origin chose, if any.
func (u *upstream) connect(life context.Context, origin *url.URL, hello []byte, onlyHTTP1 bool) (_ net.Conn, protocol string, err error) {
	ctx, cancel := context.WithTimeout(life, connectTimeout)
	defer cancel()
	to, _ := parseAuthority(origin.Host, defaultPorts[origin.Scheme]) // It was made from one.
	var last *originConn
	dial := func() (net.Conn, error) {
		raw, err := u.dialer.open(ctx, origin, to)
		if err != nil {
			return nil, err
		}
		u.open.Add(1)
		closeOnce := sync.OnceValue(func() error { u.open.Add(-1); return raw.Close() })
		last = &originConn{batchingConn{Conn: raw}, closeOnce, context.AfterFunc(life, func() { _ = closeOnce() })}
		return last, nil
	}
	if origin.Scheme == "http" {
		conn, err := dial()
		return conn, "", err
	}
	secure, protocol, err := u.tls.Connect(ctx, origintls.Origin{
		Host: to.host, Port: to.port, Hello: hello, OnlyHTTP1: onlyHTTP1 || u.needsHTTP1(origin), Certificate: u.certificates[origin.Host],
	}, dial)
	if err != nil {
		return nil, "", err
	}
	return originTLS{batchedTLS{secure, &last.batchingConn}, last}, protocol, nil
}

type originConn struct {
	batchingConn
	close  func() error
	forget func() bool
}

func (c *originConn) Close() error {
	c.forget()
	return c.close()
}

// originTLS closes without a last record, as Chromium does, and so never waits.
type originTLS struct {
	batchedTLS
	raw *originConn
}

func (c originTLS) Close() error { return c.raw.Close() }

func (u *upstream) needsHTTP1(origin *url.URL) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.http1[origin.Host]
}

func (u *upstream) noteNeedsHTTP1(origin *url.URL) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.http1 == nil || len(u.http1) >= maxHTTP1Origins {
		u.http1 = map[string]bool{}
	}
	u.http1[origin.Host] = true
}
