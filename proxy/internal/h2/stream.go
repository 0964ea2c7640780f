package h2

import (
	"io"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"sallyport/proxy/internal/message"
)

const pieceSize = 16 << 10

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// stream is one request and its response. Its connection's mu guards it.
type stream struct {
	c       *Conn
	id      uint32
	arrived sync.Cond

	heads    []*message.Response // that a client has not yet taken
	interim  int
	begun    bool     // the peer's final head has come
	unread   [][]byte // pieces, of which the first has been read up to offset
	offset   int
	window   int
	owed     int // of that, what the peer has used
	consumed int // of that, what can be given back
	// expected is what is left of a request's announced length, or -1.
	expected int64
	trailer  message.Fields
	received bool // all of it

	sendWindow int
	sent       bool // all of it
	err        error

	left       func() // of a server: cancels the handler
	beforeWait func()
}

func (c *Conn) newStream(id uint32) *stream {
	s := &stream{c: c, id: id, window: c.window, sendWindow: c.streamWindow, expected: -1}
	s.arrived.L = &c.mu
	c.streams[id], c.lastID = s, id
	return s
}

// fail ends a stream without a word to the peer. What has arrived can still be read.
func (s *stream) fail(err error) {
	if s.err == nil && s.c.streams[s.id] == s {
		s.err = err
		s.c.writable.Broadcast()
		s.arrived.Broadcast()
		if s.forget(); s.left != nil {
			s.left()
		}
	}
}

func (s *stream) reset(code http2.ErrCode, err error) {
	if s.c.streams[s.id] == s {
		_ = s.c.framer.WriteRSTStream(s.id, code)
		s.fail(err)
	}
}

func (s *stream) forget() {
	if len(s.c.streams) >= s.c.maxStreams && s.c.server == nil {
		s.c.writable.Broadcast()
	}
	delete(s.c.streams, s.id)
	s.c.onIdle()
}

func (s *stream) onData(f *http2.DataFrame) {
	data := f.Data()
	s.owed += int(f.Length)
	if !s.begun || s.received || s.owed > s.window || s.expected >= 0 && int64(len(data)) > s.expected {
		s.reset(http2.ErrCodeProtocol, violation("it sent data out of turn, or too much"))
		return
	}
	if s.expected >= 0 {
		s.expected -= int64(len(data))
	}
	s.giveBack(int(f.Length) - len(data)) // padding
	for len(data) > 0 {
		if len(s.unread) == 0 || len(s.unread[len(s.unread)-1]) == pieceSize {
			s.unread = append(s.unread, pieces.Get().(*[pieceSize]byte)[:0])
		}
		last := &s.unread[len(s.unread)-1]
		n := min(len(data), pieceSize-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
	if s.arrived.Broadcast(); f.StreamEnded() {
		s.onEnd()
	}
}

func (s *stream) onEnd() {
	if s.expected > 0 {
		s.reset(http2.ErrCodeProtocol, violation("its body is shorter than announced"))
		return
	}
	s.received = true
	if s.arrived.Broadcast(); s.sent {
		s.forget()
	}
}

func (s *stream) giveBack(n int) {
	if s.consumed += n; s.consumed < s.window/4 || s.received || s.err != nil {
		return
	}
	before := s.window
	if s.c.wide == nil && s.window < wideWindow {
		s.c.wide, s.window = s, wideWindow
	}
	_ = s.c.framer.WriteWindowUpdate(s.id, uint32(s.consumed+s.window-before))
	s.owed, s.consumed = s.owed-s.consumed, 0
}

// await waits until ready, or until nothing more can arrive.
func (s *stream) await(ready func() bool) {
	waits := func() bool { return !ready() && !s.received && s.err == nil }
	if waits() && s.beforeWait != nil {
		s.c.mu.Unlock()
		s.beforeWait()
		s.c.mu.Lock()
	}
	for waits() {
		s.arrived.Wait()
	}
}

func (s *stream) Read(p []byte) (n int, err error) {
	s.c.mu.Lock()
	defer s.c.mu.Unlock()
	s.await(func() bool { return len(s.unread) > 0 })
	for len(s.unread) > 0 && n < len(p) {
		copied := copy(p[n:], s.unread[0][s.offset:])
		if n, s.offset = n+copied, s.offset+copied; s.offset == len(s.unread[0]) {
			pieces.Put((*[pieceSize]byte)(s.unread[0][:pieceSize]))
			s.unread, s.offset = s.unread[1:], 0
		}
	}
	switch s.giveBack(n); {
	case len(s.unread) > 0:
		return n, nil
	case s.received:
		return n, io.EOF
	}
	return n, s.err
}

func (s *stream) Write(p []byte) (int, error) { return s.writeData(p, false) }

func (s *stream) writeData(p []byte, last bool) (written int, err error) {
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		for s.err == nil && len(p) > 0 && (c.unsent() >= outRoom || min(c.sendWindow, s.sendWindow) <= 0) {
			c.writable.Wait()
		}
		if s.err != nil {
			return written, s.err
		}
		n := max(0, min(len(p), c.frameSize, c.sendWindow, s.sendWindow))
		_ = c.framer.WriteData(s.id, last && n == len(p), p[:n])
		c.sendWindow, s.sendWindow, written = c.sendWindow-n, s.sendWindow-n, written+n
		if p = p[n:]; len(p) == 0 {
			s.onSent(last)
			return written, nil
		}
	}
}

func (s *stream) onSent(last bool) {
	if s.sent = last; last && s.received {
		s.arrived.Broadcast()
		s.forget()
	}
}

// isForHTTP1 is true for a lower-case name that describes a connection, and that HTTP/2 forbids.
func isForHTTP1(name string) bool {
	switch name {
	case "connection", "proxy-connection", "keep-alive", "transfer-encoding", "upgrade":
		return true
	}
	return false
}

func (c *Conn) encode(name, value string) {
	_ = c.encoder.WriteField(hpack.HeaderField{Name: name, Value: value}) // It fills a buffer.
}

// writeHead sends what has been encoded.
func (s *stream) writeHead(last bool, weight uint8) {
	c := s.c
	part := c.block.Next(defaultFrame - 5) // leaves room for the priority
	_ = c.framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: s.id, BlockFragment: part, EndStream: last, EndHeaders: c.block.Len() == 0, Priority: http2.PriorityParam{Weight: weight},
	})
	for c.block.Len() > 0 {
		part = c.block.Next(defaultFrame)
		_ = c.framer.WriteContinuation(s.id, c.block.Len() == 0, part)
	}
	s.onSent(last)
}

// splitPseudo separates the fields that begin with a colon, which come first.
func splitPseudo(all message.Fields) (pseudo, regular message.Fields) {
	n := 0
	for n < len(all) && strings.HasPrefix(all[n].Name, ":") {
		n++
	}
	return all[:n], all[n:]
}

func wellFormed(regular message.Fields) bool {
	for _, f := range regular {
		if !httpguts.ValidHeaderFieldName(f.Name) || f.Name != strings.ToLower(f.Name) || message.BreaksLine(f.Value) {
			return false
		}
	}
	return true
}
