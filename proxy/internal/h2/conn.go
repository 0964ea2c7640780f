// Package h2 speaks HTTP/2, as a client or a server. Unlike net/http it keeps the order of headers,
// takes any path, and never sends a request a second time.
package h2

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"sallyport/proxy/internal/message"
)

const (
	// MaxStreams is how many requests one connection carries at once.
	MaxStreams = 250 //limit:streams
	// RequestWindow is how much of a request's body can wait unread, and responseWindow of a response's.
	// The first is small so that held uploads cannot fill memory. Of those that are being read, one gets wideWindow.
	RequestWindow  = 128 << 10
	wideWindow     = 1 << 20
	responseWindow = 2 << 20
	// The connection's window is renewed as bytes arrive, so a stream that nobody reads stalls no other.
	connectionWindow = 1 << 30

	defaultWindow = 65535
	maxWindow     = 1<<31 - 1
	defaultFrame  = 16 << 10
	maxFrame      = 64 << 10
	headerTable   = 64 << 10
	maxHead       = 2<<20 + 256<<10 // of a request: Chromium's longest URL, and headers
	maxAnswerHead = 256 << 10       // as in Chromium

	// Streams wait to write while outRoom bytes are unsent. Answers to the peer's own frames cannot wait, and have a limit.
	outRoom = 128 << 10
	maxOut  = 8 << 20
)

var outBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Conn is one connection.
type Conn struct {
	conn    net.Conn
	framer  *http2.Framer // its writes need mu, and go to out
	from    *bufio.Reader
	window  int // that each stream is given
	maxHead int
	server  *Server // nil for a client
	ctx     context.Context

	// Only the reading goroutine uses these.
	decoder *hpack.Decoder
	head    arrivingHead
	unacked int

	mu       sync.Mutex
	writable sync.Cond // there is more window, room or a free stream
	queued   sync.Cond // there is something in out, or an error
	out      *[]byte
	encoder  *hpack.Encoder
	block    bytes.Buffer
	streams  map[uint32]*stream
	lastID   uint32
	handlers int
	wide     *stream // the one that has wideWindow, until its handler ends
	err      error

	sendWindow, streamWindow int // the peer's
	frameSize, maxStreams    int
	gotSettings              bool // the peer's settings have arrived
	goingAway                bool
	proven                   bool // a response has arrived
	heard                    time.Time
	pinged                   bool
}

func newConn(conn net.Conn, window, maxHead int) *Conn {
	c := &Conn{
		conn: conn, from: bufio.NewReader(conn), window: window, maxHead: maxHead, streams: map[uint32]*stream{}, heard: time.Now(),
		sendWindow: defaultWindow, streamWindow: defaultWindow, frameSize: defaultFrame, maxStreams: 100,
	}
	c.writable.L, c.queued.L = &c.mu, &c.mu
	c.framer = http2.NewFramer(frameQueue{c}, c.from)
	c.framer.SetMaxReadFrameSize(maxFrame)
	c.framer.SetReuseFrames()
	c.encoder = hpack.NewEncoder(&c.block)
	c.encoder.SetMaxDynamicTableSizeLimit(headerTable)
	c.decoder = hpack.NewDecoder(4096, c.onField)
	c.decoder.SetAllowedMaxDynamicTableSize(headerTable)
	c.decoder.SetMaxStringLength(maxHead)
	go c.send()
	return c
}

// sendSettings sends the settings. Like every write of the framer's it cannot fail, since it only fills c.out.
func (c *Conn) sendSettings(preface string, own http2.Setting) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = frameQueue{c}.Write([]byte(preface))
	_ = c.framer.WriteSettings(own,
		http2.Setting{ID: http2.SettingHeaderTableSize, Val: headerTable},
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: uint32(c.window)},
		http2.Setting{ID: http2.SettingMaxFrameSize, Val: maxFrame},
		http2.Setting{ID: http2.SettingMaxHeaderListSize, Val: uint32(c.maxHead)})
	_ = c.framer.WriteWindowUpdate(0, connectionWindow-defaultWindow)
}

// frameQueue gathers the frames of all streams, so that those of a burst share a write. Its user holds c.mu.
type frameQueue struct{ *Conn }

func (o frameQueue) Write(p []byte) (int, error) {
	if o.err != nil {
		return len(p), nil
	}
	if o.out == nil {
		o.out = outBuffers.Get().(*[]byte)
	}
	*o.out = append(*o.out, p...)
	o.queued.Signal()
	return len(p), nil
}

func (c *Conn) unsent() int {
	if c.out == nil {
		return 0
	}
	return len(*c.out)
}

func (c *Conn) send() {
	for batch := c.nextBatch(); batch != nil; batch = c.nextBatch() {
		if _, err := c.conn.Write(*batch); err != nil {
			// What the peer sent before it left is still to be read.
			_ = c.conn.SetReadDeadline(time.Now().Add(time.Second))
		}
		if *batch = (*batch)[:0]; cap(*batch) <= 4*outRoom {
			outBuffers.Put(batch)
		}
	}
}

// nextBatch waits for frames to send. It returns nil when the connection has ended.
func (c *Conn) nextBatch() (batch *[]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.out == nil && c.err == nil {
		c.queued.Wait()
	}
	if c.unsent() >= outRoom {
		c.writable.Broadcast()
	}
	batch, c.out = c.out, nil
	return batch
}

// Close ends the connection and its streams.
func (c *Conn) Close() { c.fail(net.ErrClosed) }

func (c *Conn) fail(err error) {
	c.mu.Lock()
	c.err = cmp.Or(c.err, err)
	failure := message.Named(c.err)
	failure.Stale = c.proven && (failure.Name == message.Closed || failure.Name == message.Reset || failure.Name == pingFailed)
	for _, s := range c.streams {
		s.fail(failure)
	}
	c.writable.Broadcast()
	c.queued.Signal()
	c.mu.Unlock()
	_ = c.conn.Close()
}
