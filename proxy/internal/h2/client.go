package h2

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http2"

	"sallyport/proxy/internal/message"
)

const (
	// As in Chromium, a request on a connection that has been silent is followed by a ping, which must be answered.
	pingAfter   = 10 * time.Second
	pingTimeout = 10 * time.Second

	maxInterim = 128 // responses before the final one
	lastUsable = 1<<31 - 3
)

// ErrUnused says that a connection takes no more requests, and that nothing of this one was sent.
var ErrUnused = errors.New("the connection takes no more requests")

// NewClient starts a connection to an origin. The caller must call Run.
func NewClient(conn net.Conn) *Conn {
	c := newConn(conn, responseWindow, maxAnswerHead)
	c.sendSettings(http2.ClientPreface, http2.Setting{ID: http2.SettingEnablePush})
	return c
}

// Usable reports whether the connection takes requests. One that carries none and has been silent for maxIdle is closed.
func (c *Conn) Usable(maxIdle time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastID >= lastUsable || len(c.streams) == 0 && time.Since(c.heard) > maxIdle {
		c.goingAway = true
		c.onIdle()
	}
	return c.err == nil && !c.goingAway
}

// RoundTrip sends a request, and waits for the head of its response. ctx also bounds the body.
func (c *Conn) RoundTrip(ctx context.Context, r *message.Request) (*message.Response, error) {
	x := &clientBody{finite: r.Length > 0}
	x.inTime = context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.writable.Broadcast(); x.stream != nil {
			x.reset(http2.ErrCodeCancel, context.Cause(ctx))
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && !c.goingAway && ctx.Err() == nil && !c.hasRoomFor(r) {
		c.writable.Wait()
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	} else if c.err != nil && c.lastID == 0 {
		x.inTime()
		return nil, c.err // Another connection would fare no better.
	} else if c.err != nil || c.goingAway || c.lastID >= lastUsable {
		x.inTime()
		return nil, ErrUnused
	}
	x.stream = c.open(r)
	for {
		if x.await(func() bool { return len(x.heads) > 0 }); len(x.heads) == 0 {
			x.inTime()
			return nil, x.err
		}
		if x.res, x.heads = x.heads[0], x.heads[1:]; x.res.Status/100 != 1 {
			x.res.Body = x
			return x.res, nil
		}
		c.mu.Unlock()
		r.Inform(x.res)
		c.mu.Lock()
	}
}

// hasRoomFor lets only a GET leave before the origin's limit is known, since a write that it refuses is not sent again.
func (c *Conn) hasRoomFor(r *message.Request) bool {
	return len(c.streams) < c.maxStreams && c.unsent() < outRoom && (c.gotSettings || c.lastID == 0 || r.Method == http.MethodGet)
}

func (c *Conn) open(r *message.Request) *stream {
	s := c.newStream(c.lastID + 1 + c.lastID%2)
	s.beforeWait = r.BeforeWait
	c.encode(":method", r.Method)
	c.encode(":authority", r.Authority)
	c.encode(":scheme", "https")
	c.encode(":path", r.Target)
	announced := r.Length < 0
	for _, f := range r.Fields {
		switch name := strings.ToLower(f.Name); {
		case isForHTTP1(name), name == "te" && f.Value != "trailers", name == "content-length" && announced:
		case name == "content-length":
			c.encode(name, strconv.FormatInt(r.Length, 10))
			announced = true
		case name == "cookie": // Each is compressed by itself.
			for cookie := range strings.SplitSeq(f.Value, "; ") {
				c.encode(name, cookie)
			}
		default:
			c.encode(name, f.Value)
		}
	}
	if !announced && r.Length > 0 {
		c.encode("content-length", strconv.FormatInt(r.Length, 10))
	}
	if s.writeHead(r.Length == 0, r.Weight); r.Length != 0 {
		go s.sendBody(r)
	}
	if !c.pinged && time.Since(c.heard) > pingAfter {
		c.pinged = c.conn.SetReadDeadline(time.Now().Add(pingTimeout)) == nil
		_ = c.framer.WritePing(false, [8]byte{})
	}
	return s
}

func (s *stream) sendBody(r *message.Request) {
	piece := message.Buffers.Get().(*message.Buffer)
	defer message.Buffers.Put(piece)
	for sent, last := int64(0), false; !last; {
		n, err := r.Body.Read(piece[:])
		if err != nil && err != io.EOF {
			s.c.mu.Lock()
			defer s.c.mu.Unlock()
			s.reset(http2.ErrCodeCancel, err)
			return
		}
		sent += int64(n)
		last = err != nil || sent == r.Length
		if _, err := s.writeData(piece[:n], last); err != nil {
			return
		}
	}
}

func (s *stream) onResponse(head arrivingHead) {
	pseudo, regular := splitPseudo(head.fields)
	status, err := strconv.ParseUint(pseudo.Get(":status"), 10, 31)
	final := status/100 != 1
	if s.interim++; err != nil || len(pseudo) != 1 || !wellFormed(regular) || regular.Get("transfer-encoding") != "" ||
		!final && (head.last || s.interim > maxInterim) {
		s.reset(http2.ErrCodeProtocol, violation("the response's headers are malformed"))
		return
	}
	if s.begun, s.c.proven = final, true; status != http.StatusSwitchingProtocols {
		s.heads = append(s.heads, &message.Response{Status: int(status), Fields: regular})
	}
	if s.arrived.Broadcast(); head.last {
		s.onEnd()
	}
}

type clientBody struct {
	*stream
	res    *message.Response
	inTime func() bool
	finite bool // the request has a body of known length
}

func (x *clientBody) Read(p []byte) (int, error) {
	n, err := x.stream.Read(p)
	if err != io.EOF {
		return n, err
	}
	x.res.Trailer = x.trailer
	x.c.mu.Lock()
	defer x.c.mu.Unlock()
	// An origin may accept an upload before it has all of it. Close would cut the rest off, behind a page that saw success.
	uploading := func() bool { return x.finite && x.res.Status/100 == 2 && !x.sent && x.err == nil }
	if n > 0 && uploading() {
		return n, nil
	}
	for uploading() {
		x.arrived.Wait()
	}
	return n, io.EOF
}

func (x *clientBody) Close() error {
	x.inTime()
	x.c.mu.Lock()
	defer x.c.mu.Unlock()
	x.reset(http2.ErrCodeCancel, context.Canceled)
	return nil
}
