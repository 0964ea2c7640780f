package h1

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"sallyport/proxy/internal/message"
)

// Server reads the requests of one connection.
type Server struct {
	Conn net.Conn
	From *bufio.Reader // reads Conn
	// Abort ends the connection so that its peer sees an error, and no orderly end.
	Abort        func()
	Handle       message.Handler
	HeadTimeout  time.Duration
	IdleTimeout  time.Duration
	IsForTunnels bool // a CONNECT ends Serve
}

// Serve returns when the connection has ended and the last handler has returned, or with a CONNECT, or with ErrMalformed.
// The caller closes the connection.
func (s *Server) Serve(ctx context.Context) (connect *message.Request, err error) {
	_ = s.Conn.SetReadDeadline(time.Now().Add(s.IdleTimeout)) // If it has closed, the read fails.
	if _, err := s.From.Peek(1); err != nil {
		return nil, nil
	}
	for used := false; ; used = true {
		_ = s.Conn.SetReadDeadline(time.Now().Add(s.HeadTimeout))
		r, err := ReadRequest(s.From)
		if err != nil || s.IsForTunnels && r.Method == http.MethodConnect {
			return r, err
		}
		_ = s.Conn.SetReadDeadline(time.Time{})
		if !s.serve(ctx, r, used) {
			return nil, nil
		}
	}
}

// serve reads on while the handler runs, so that it learns if the sender leaves. It is true if another request has begun.
func (s *Server) serve(ctx context.Context, r *message.Request, used bool) bool {
	ctx, left := context.WithCancel(ctx)
	defer left()
	w := &Reply{server: s, request: r, Reused: used, peeked: make(chan struct{}), keepAlive: keepsAlive(r.Version != "HTTP/1.0", r.Fields)}
	sent := &requestBody{body: newBody(s.From, r.Length), read: make(chan struct{})}
	if r.Body = sent; r.Length == 0 {
		close(sent.read)
	} else if r.Fields.Lists("Expect", "100-continue") {
		sent.sendContinue = func() { _, _ = io.WriteString(s.Conn, "HTTP/1.1 100 Continue\r\n\r\n") } // The read shows a failure.
	}
	handled := make(chan struct{})
	go func() {
		defer close(handled)
		s.Handle(ctx, r, w)
		if w.release(); !w.ended {
			w.Break(message.Fail(message.Unclassified, "no answer"), false)
		}
		_ = s.Conn.SetReadDeadline(time.Now().Add(s.IdleTimeout))
		// Chromium sends the whole body before it reads the answer.
		if whole := sent.discard(); w.resetDue {
			s.Abort()
		} else if !whole || !w.keepAlive {
			_ = s.Conn.Close()
		}
	}()
	select {
	case <-sent.read:
	case <-handled:
	}
	err := sent.failure()
	if err == nil {
		_, err = s.From.Peek(1)
	}
	if close(w.peeked); err != nil {
		left()
	}
	<-handled
	return err == nil && w.keepAlive
}

// requestBody may still be read by a handler's goroutine when the handler has returned.
type requestBody struct {
	mu           sync.Mutex
	body         *body
	sendContinue func() // nil unless the sender waits for 100 Continue
	read         chan struct{}
	late         bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.late {
		return 0, io.ErrClosedPipe
	} else if b.body.err != nil {
		return 0, b.body.err
	}
	if b.sendContinue != nil {
		b.sendContinue()
		b.sendContinue = nil
	}
	n, err := b.body.Read(p)
	if err != nil {
		close(b.read)
	}
	return n, err
}

// discard is true if the connection now stands at the end of the body.
func (b *requestBody) discard() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.late = true; b.sendContinue == nil && b.body.err == nil {
		_, _ = io.Copy(io.Discard, b.body) // The body keeps its error.
	}
	return b.body.err == io.EOF
}

func (b *requestBody) failure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.body.err == io.EOF {
		return nil
	}
	return io.ErrUnexpectedEOF
}
