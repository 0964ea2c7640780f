package h2

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"

	"sallyport/proxy/internal/message"
)

// maxHandlers exceeds MaxStreams because a handler may outlast its stream.
const maxHandlers = 4 * MaxStreams

// closeGrace is how long a connection outlives its GOAWAY.
const closeGrace = 2 * time.Second

var errOver = errors.New("the request is over")

// Server reads the requests of one connection.
type Server struct {
	Handle message.Handler
	// Malformed hears of each request that is not given to Handle because it is not well-formed.
	Malformed   func()
	IdleTimeout time.Duration

	idle    *time.Timer
	running sync.WaitGroup
}

// Serve returns when the connection has closed and the last handler has returned.
func (s *Server) Serve(ctx context.Context, conn net.Conn) {
	c := newConn(conn, RequestWindow, maxHead)
	c.server, c.ctx = s, ctx
	c.mu.Lock()
	s.idle = time.AfterFunc(s.IdleTimeout, c.closeIdle)
	c.mu.Unlock()
	defer s.idle.Stop()
	defer s.running.Wait()
	defer c.Close()
	c.sendSettings("", http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: MaxStreams})
	preface := make([]byte, len(http2.ClientPreface))
	if _, err := io.ReadFull(c.from, preface); err == nil && string(preface) == http2.ClientPreface {
		c.Run()
	} else if err == nil {
		s.Malformed()
	}
}

// closeIdle closes an idle connection. A request that crosses the GOAWAY is known to be untouched.
func (c *Conn) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.streams) == 0 {
		c.goAway()
		time.AfterFunc(closeGrace, c.Close)
	}
}

// failAll fails the requests of a connection that can be read no further, and gives the peer time to learn that.
// If the connection just ended, Chromium would send each of them again.
func (c *Conn) failAll() {
	c.mu.Lock()
	c.goingAway = true
	for _, s := range c.streams {
		s.reset(http2.ErrCodeInternal, errOver)
	}
	_ = c.framer.WriteGoAway(c.lastID, http2.ErrCodeProtocol, nil)
	c.mu.Unlock()
	c.server.Malformed()
	select {
	case <-c.ctx.Done():
	case <-time.After(closeGrace):
	}
}

// goAway sends further requests to another connection, and lets those that have been taken finish.
func (c *Conn) goAway() {
	if !c.goingAway {
		c.goingAway = true
		_ = c.framer.WriteGoAway(c.lastID, http2.ErrCodeNo, nil)
	}
}

func (c *Conn) onRequest(id uint32, head arrivingHead) error {
	if id%2 == 0 {
		return violation("a request has an even number")
	}
	if c.goingAway || len(c.streams) >= MaxStreams || c.handlers >= maxHandlers {
		c.lastID = id
		return c.framer.WriteRSTStream(id, http2.ErrCodeRefusedStream)
	}
	ctx, left := context.WithCancel(c.ctx)
	s := c.newStream(id)
	s.begun, s.received, s.left = true, head.last, left
	r := parseRequest(head)
	if r == nil || head.size > c.maxHead {
		s.reset(http2.ErrCodeProtocol, errOver)
		r = nil
	} else {
		r.Body, s.expected = s, r.Length
	}
	c.handlers++
	c.server.running.Go(func() {
		if r == nil {
			c.server.Malformed()
		} else {
			c.server.Handle(ctx, r, &reply{stream: s, headOnly: r.Method == http.MethodHead})
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.wide == s {
			c.wide = nil
		}
		if c.handlers--; s.sent {
			s.reset(http2.ErrCodeNo, errOver) // The rest of the request is not wanted.
		} else {
			s.reset(http2.ErrCodeInternal, errOver)
		}
		left()
	})
	return nil
}

// parseRequest returns nil for a request that is not well-formed.
func parseRequest(head arrivingHead) *message.Request {
	pseudo, regular := splitPseudo(head.fields)
	r := &message.Request{
		Method: pseudo.Get(":method"), Scheme: pseudo.Get(":scheme"), Authority: pseudo.Get(":authority"), Target: pseudo.Get(":path"),
		Version: message.HTTP2, Length: -1, Weight: head.weight,
	}
	if len(pseudo) != 4 || r.Scheme == "" || !httpguts.ValidHeaderFieldName(r.Method) || !message.IsTarget(r.Target) || !message.IsTarget(r.Authority) ||
		!wellFormed(regular) {
		return nil
	}
	var cookies []string
	r.Fields = regular[:0]
	for _, f := range regular {
		switch {
		case isForHTTP1(f.Name), f.Name == "host" && f.Value != r.Authority:
			return nil
		case f.Name == "content-length":
			length, err := strconv.ParseUint(f.Value, 10, 63)
			if err != nil || r.Length >= 0 || head.last && length > 0 {
				return nil
			}
			r.Length = int64(length)
		case f.Name == "cookie":
			cookies = append(cookies, f.Value)
		}
		if f.Name != "host" && (f.Name != "cookie" || len(cookies) == 1) {
			r.Fields = append(r.Fields, message.Field{Name: f.Name, Value: strings.Trim(f.Value, " \t")})
		}
	}
	if len(cookies) > 1 {
		r.Fields[slices.IndexFunc(r.Fields, func(f message.Field) bool { return f.Name == "cookie" })].Value = strings.Join(cookies, "; ")
	}
	if head.last {
		r.Length = 0
	}
	return r
}

// reply is the message.Reply of HTTP/2.
type reply struct {
	*stream
	headOnly bool
}

func (w *reply) Head(res *message.Response) error {
	if res.Headless {
		return message.Fail("ERR_INVALID_HTTP_RESPONSE", "the response has no status line")
	}
	fields := res.Fields
	if res.Line != "" { // It came by HTTP/1, whose framing is left behind.
		unframed := fields.Get("Transfer-Encoding") != "" || res.UntilClose
		fields = slices.DeleteFunc(slices.Clone(fields), func(f message.Field) bool {
			return isForHTTP1(strings.ToLower(f.Name)) || unframed && f.Is("Content-Length")
		})
	}
	return w.writeFields(strconv.Itoa(res.Status), fields)
}

// writeFields sends a head, or without a status the trailers.
func (w *reply) writeFields(status string, fields message.Fields) error {
	c := w.c
	c.mu.Lock()
	defer c.mu.Unlock()
	for w.err == nil && c.unsent() >= outRoom {
		c.writable.Wait()
	}
	if w.err != nil {
		return w.err
	}
	if status != "" {
		c.encode(":status", status)
	}
	for _, f := range fields {
		c.encode(strings.ToLower(f.Name), f.Value)
	}
	w.writeHead(status == "", 0)
	return nil
}

func (w *reply) Write(p []byte) (int, error) {
	if w.headOnly || len(p) == 0 {
		return len(p), nil
	}
	return w.stream.Write(p)
}

func (w *reply) Flush() {}

func (w *reply) End(trailer message.Fields) error {
	if len(trailer) > 0 {
		return w.writeFields("", trailer)
	}
	_, err := w.writeData(nil, true)
	return err
}

// Break never closes the connection or asks for HTTP/1.1: Chromium would then repeat every request on it.
func (w *reply) Break(cause *message.Failure, repeatable bool) {
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	if cause.Name == message.NeedsHTTP1 { // The next connection is offered that.
		w.c.goAway()
	}
	if repeatable && cause.Stale {
		w.reset(http2.ErrCodeRefusedStream, errOver)
	} else {
		w.reset(http2.ErrCodeInternal, errOver)
	}
}
