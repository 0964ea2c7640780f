// Package rawsite serves sites that answer with the very bytes or frames that a test gives them, however
// wrong, and that note each request as it was spelled. One port takes TLS and plain HTTP for every name.
package rawsite

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"sallyport/internal/testenv"
)

// OKPath is answered with a well-formed "ok" on every site, and uses up no Answer.
const OKPath = "/ok"

// Site is what one name does.
type Site struct {
	TLS     *tls.Config
	Hangup  End      // if set, how each connection ends at its ClientHello
	Answers []Answer // one for each request, and the last for all further ones
}

// End is what becomes of the connection after an answer.
type End int

// The ways to end.
const (
	Keep  End = iota
	Close     // with TLS's close_notify
	Drop      // without it
	Reset
)

// Answer is a response in two parts. The second waits for Server.Release.
type Answer struct {
	First, Second Part
	End           End
	Early         bool // HTTP/1 answers before it reads the body
}

// Part holds bytes for HTTP/1, or frames for HTTP/2.
type Part struct {
	Bytes  string
	Frames []Frame
}

func (p Part) empty() bool { return p.Bytes == "" && len(p.Frames) == 0 }

// Arrival is one request.
type Arrival struct {
	Hello
	Method, Target string
	Head           []string // HTTP/1's lines, or HTTP/2's fields as "name: value"
	Body           []byte
}

// Header returns the first value of a header.
func (a Arrival) Header(name string) string {
	for _, line := range a.Head {
		if key, value, _ := strings.Cut(line, ": "); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Server serves sites to one browser.
type Server struct {
	Addr  string
	ended context.Context
	sites map[string]*visited
}

type visited struct {
	Site
	released chan struct{}
	release  func()

	mu       sync.Mutex
	answered int
	arrivals []Arrival
}

// Serve listens on ip until the test ends.
func Serve(t testing.TB, ip string, sites map[string]Site) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", ip+":0")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &Server{Addr: listener.Addr().String(), ended: t.Context(), sites: map[string]*visited{}}
	for name, site := range sites {
		released := make(chan struct{})
		s.sites[name] = &visited{Site: site, released: released, release: sync.OnceFunc(func() { close(released) })}
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn.(*net.TCPConn))
		}
	}()
	return s
}

// Release lets a site send the second part of its answers.
func (s *Server) Release(name string) { s.sites[name].release() }

// Arrivals returns a site's requests so far, but for its icon, which the browser asks for when it likes.
func (s *Server) Arrivals(name string) []Arrival {
	site := s.sites[name]
	site.mu.Lock()
	defer site.mu.Unlock()
	return slices.Clone(site.arrivals)
}

func (s *Server) site(authority string) *visited {
	name, _, _ := strings.Cut(authority, ":")
	return s.sites[strings.TrimSuffix(strings.ToLower(name), ".")]
}

// connection is one client's, after any handshake.
type connection struct {
	net.Conn
	tcp    *net.TCPConn
	server *Server
	hello  Hello
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.reader.Read(b) }

func (s *Server) serve(tcp *net.TCPConn) {
	defer func() { _ = tcp.Close() }()
	defer context.AfterFunc(s.ended, func() { _ = tcp.Close() })()
	reader := bufio.NewReader(tcp)
	c := &connection{Conn: peeked{tcp, reader}, tcp: tcp, server: s}
	const handshakeRecord = 22
	if first, err := reader.Peek(1); err == nil && first[0] == frontMark {
		c.serveFront(reader)
		return
	} else if err != nil || first[0] != handshakeRecord {
		c.serveHTTP1()
		return
	}
	config := &tls.Config{GetConfigForClient: c.configure}
	config.SetSessionTicketKeys([][32]byte{{1}}) // the same for every connection, so that they resume
	secure := tls.Server(c.Conn, config)
	if secure.Handshake() != nil {
		return
	}
	c.Conn, c.hello.Resumed = secure, secure.ConnectionState().DidResume
	c.speak(secure.ConnectionState().NegotiatedProtocol)
}

func (c *connection) speak(protocol string) {
	if protocol == "h2" {
		c.serveHTTP2()
	} else {
		c.serveHTTP1()
	}
}

func (c *connection) configure(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	c.hello = Hello{ServerName: hello.ServerName, JA4: ja4(hello)}
	site := c.server.site(hello.ServerName)
	if site == nil {
		return nil, net.ErrClosed
	}
	if c.end(site.Hangup); site.TLS == nil {
		_, _ = io.WriteString(c, Reply(400, "this port speaks plain HTTP").First.Bytes)
		return nil, net.ErrClosed
	}
	return site.TLS, nil
}

func (c *connection) end(how End) {
	switch how {
	case Close:
		_ = c.Close()
	case Reset:
		_ = c.tcp.SetLinger(0)
		fallthrough
	case Drop:
		_ = c.tcp.Close()
	}
}

// answer picks a request's answer. Its arrival is noted apart, once the body has come.
func (v *visited) answer(a Arrival) Answer {
	if method := a.Header("Access-Control-Request-Method"); method != "" {
		return Reply(204, "", Field{"Access-Control-Allow-Methods", "*"}, Field{"Access-Control-Allow-Headers", "*, authorization"})
	}
	if a.Target == OKPath || a.Target == iconPath || len(v.Answers) == 0 {
		return Reply(200, "ok")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answered++
	return v.Answers[min(v.answered, len(v.Answers))-1]
}

const iconPath = "/favicon.ico"

func (v *visited) note(a Arrival) {
	if a.Target != iconPath {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.arrivals = append(v.arrivals, a)
	}
}

// play sends an answer through send, and ends the connection as the answer says.
func (c *connection) play(site *visited, answer Answer, send func(Part)) {
	send(answer.First)
	if !answer.Second.empty() {
		select {
		case <-site.released:
			send(answer.Second)
		case <-c.server.ended.Done():
		}
	}
	c.end(answer.End)
}
