package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"sallyport/policy"
)

// trickle is a body of so many pieces, each of which takes its time.
type trickle struct {
	pieces int
	tick   <-chan time.Time
}

func (b *trickle) Read(p []byte) (int, error) {
	if b.pieces--; b.pieces < 0 {
		return 0, io.EOF
	}
	<-b.tick
	return copy(p, "x"), nil
}

func TestTheTimeForAnAnswerDoesNotIncludeTheUpload(t *testing.T) {
	const limit = 500 * time.Millisecond
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		t.Parallel()
		r := start(&rig{decide: allowAll, wire: func(g *Gate) { g.responseTimeout = limit }}, func(w http.ResponseWriter, req *http.Request) {
			if echo(w, req); req.URL.Path == "/silent" {
				<-req.Context().Done()
			}
		})
		res, err := r.client.Post(app, "application/octet-stream", &trickle{15, time.Tick(limit / 10)})
		check(t, err)
		equal(t, "body", len(readBody(t, res)), 15)
		contains(t, r.fails("POST", app+"/silent", "a=1", nil).Err.Error(), "did not answer")
	})
}

// acceptsEarly answers a request in full at its headers, and then reads its body. It reports how much of that came.
func acceptsEarly(c net.Conn, got chan<- int) {
	defer func() { _ = c.Close() }()
	_, _ = io.ReadFull(c, make([]byte, len(http2.ClientPreface)))
	framer, size := http2.NewFramer(c, c), 0
	defer func() { got <- size }()
	for err := framer.WriteSettings(); err == nil; {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		switch f := frame.(type) {
		case *http2.HeadersFrame:
			err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: f.StreamID, BlockFragment: []byte{0x88}, EndHeaders: true, EndStream: true})
		case *http2.RSTStreamFrame:
			return
		case *http2.DataFrame:
			if size += int(f.Length); f.StreamEnded() {
				return
			}
			err = errors.Join(framer.WriteWindowUpdate(0, f.Length), framer.WriteWindowUpdate(f.StreamID, f.Length))
		}
	}
}

func TestAnUploadGoesOnAfterAnEarlyAnswer(t *testing.T) {
	const size = 4 << 20
	r, got := &rig{decide: allowAll}, make(chan int, 1)
	r.prepare = func(p *policy.Policy) {
		l, err := tls.Listen("tcp", "127.0.0.1:0", r.origin.TLS)
		check(t, err)
		t.Cleanup(func() { _ = l.Close() })
		go func() {
			if c, err := l.Accept(); err == nil {
				acceptsEarly(c, got)
			}
		}()
		p.Upstream.Resolve["app.example.com"] = l.Addr().String()
	}
	res, _ := r.start(t, echo).fetch("POST", app, strings.Repeat("x", size), nil)
	equal(t, "status", res.StatusCode, 200)
	equal(t, "bytes at the origin", receive(t, got), size)
}

// Chromium sends a whole body before it reads, and takes a reset meanwhile for a stale connection.
func TestAWriteThatFailsAfterAnEarlyAnswerIsNotResetInItsUpload(t *testing.T) {
	const size = 32 << 20
	allowWrite := func(context.Context, *Request) policy.Decision {
		return policy.Decision{Verdict: policy.Allow, Write: true}
	}
	r := (&rig{http1: true, decide: allowWrite}).start(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhalf of it")
		_, _ = conn.(*tls.Conn).NetConn().Write([]byte("no TLS record"))
		_ = conn.Close()
	})
	c := r.chromeTunnel("app.example.com")
	send(t, c, fmt.Sprintf("POST / HTTP/1.1\r\nHost: app.example.com\r\nContent-Length: %d\r\n\r\n%s", size, make([]byte, size)))
	res, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err == nil {
		_, err = io.ReadAll(res.Body)
	}
	if err == nil {
		t.Error("a broken response looks whole")
	}
}
