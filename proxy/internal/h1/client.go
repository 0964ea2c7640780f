package h1

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"sallyport/proxy/internal/message"
)

const (
	bufferSize = 16 << 10 // a TLS record
	maxInterim = 128      // responses before the final one
)

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 2*bufferSize) }}

func borrowWriter(w io.Writer) *bufio.Writer {
	buffered := writers.Get().(*bufio.Writer)
	buffered.Reset(w)
	return buffered
}

func returnWriter(w *bufio.Writer) {
	w.Reset(nil)
	writers.Put(w)
}

// Client is a connection to an origin. It carries one request at a time, and never repeats one.
type Client struct {
	conn   net.Conn
	secure bool
	freed  func(c *Client, reusable bool)

	from       *bufio.Reader
	beforeWait func()
	first      chan error // of the wait for a response's first byte
	busy       atomic.Bool
	proven     bool // it has answered, so that its end may only mean that it was too old
}

// NewClient calls freed at the end of each exchange. Unless the connection is reusable, it has been closed.
func NewClient(conn net.Conn, secure bool, freed func(c *Client, reusable bool)) *Client {
	c := &Client{conn: conn, secure: secure, freed: freed, first: make(chan error, 1)}
	c.from = bufio.NewReaderSize(clientSource{c}, bufferSize)
	go c.awaitFirst()
	return c
}

type clientSource struct{ *Client }

func (s clientSource) Read(p []byte) (int, error) {
	if s.beforeWait != nil {
		s.beforeWait()
	}
	return s.conn.Read(p)
}

// awaitFirst closes a connection on which anything happens while it is idle.
func (c *Client) awaitFirst() {
	_, err := c.from.Peek(1)
	if !c.busy.Swap(true) {
		c.Close()
	}
	c.first <- err
}

// Take reserves an idle connection for RoundTrip, and is false if the origin has closed it.
func (c *Client) Take() bool { return !c.busy.Swap(true) }

// Close ends the connection, and any exchange on it.
func (c *Client) Close() { _ = c.conn.Close() }

// RoundTrip sends the whole request, and then reads the head of the response. ctx also bounds the body.
func (c *Client) RoundTrip(ctx context.Context, r *message.Request) (*message.Response, error) {
	x := &clientBody{client: c, ctx: ctx, inTime: context.AfterFunc(ctx, c.Close)}
	if err := x.exchange(r); err != nil {
		_ = x.Close()
		return nil, x.causeOf(err)
	}
	return x.res, nil
}

// clientBody is a response's body, and the connection's loan.
type clientBody struct {
	client   *Client
	ctx      context.Context
	inTime   func() bool
	res      *message.Response
	body     *body
	reusable bool
	closed   atomic.Bool
}

func (x *clientBody) exchange(r *message.Request) error {
	c := x.client
	to := borrowWriter(c.conn)
	bodyErr := writeRequest(to, r)
	// After a failed write the origin's answer may still be there, such as a 413.
	_, sendErr := to.Write(nil)
	if bodyErr == nil {
		sendErr = to.Flush()
	}
	if returnWriter(to); bodyErr != nil && sendErr == nil {
		return bodyErr
	}
	if err := <-c.first; err != nil {
		return c.unanswered(err)
	}
	c.beforeWait = r.BeforeWait
	res, odd, err := c.readFinal(r)
	if err != nil {
		return err
	}
	length, oddLength, err := bodyLength(r.Method, res)
	if err != nil {
		return err
	}
	x.res, x.body, res.Body, res.UntilClose = res, newBody(c.from, length), x, length == untilClose
	if res.Status == http.StatusSwitchingProtocols {
		x.body, res.Body, c.beforeWait = newBody(c.from, untilClose), switched{c.from, c.conn, x}, nil
		return nil
	}
	x.reusable = sendErr == nil && !odd && !oddLength && !res.UntilClose &&
		keepsAlive(isModern(res.Line), res.Fields) && keepsAlive(r.Version != "HTTP/1.0", r.Fields)
	return nil
}

func (c *Client) unanswered(err error) error {
	failure := message.Named(err)
	if ended(err) {
		failure = message.Fail(message.Empty, "the site closed the connection without an answer")
	}
	failure.Stale = c.proven
	return failure
}

func (c *Client) readFinal(r *message.Request) (res *message.Response, odd bool, err error) {
	for interim := range maxInterim {
		res, oddHead, err := readHead(c.from, c.secure)
		if odd = odd || oddHead; ended(err) {
			return nil, true, message.Fail(message.Empty, "the site closed the connection after an interim response")
		} else if err == nil && res.Headless && interim > 0 {
			return nil, true, message.Fail("ERR_INVALID_HTTP_RESPONSE", "what follows an interim response has no status line")
		} else if err != nil || res.Status/100 != 1 || res.Status == http.StatusSwitchingProtocols && r.Fields.Get("Upgrade") != "" {
			return res, odd, err
		}
		odd = odd || res.Status == http.StatusSwitchingProtocols // Nobody asked for it, and Chromium reads on.
		r.Inform(res)
	}
	return nil, true, errors.New("the site sends interim responses without end")
}

func (x *clientBody) causeOf(err error) error {
	if x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	return err
}

func (x *clientBody) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	if err == io.EOF {
		x.res.Trailer = x.body.trailer
	} else if err != nil {
		err = x.causeOf(err)
	}
	return n, err
}

func (x *clientBody) Close() error {
	if x.closed.Swap(true) {
		return nil
	}
	c := x.client
	reusable := x.inTime() && x.reusable && x.body.err == io.EOF && c.from.Buffered() == 0
	if reusable {
		c.beforeWait, c.proven = nil, true
		c.busy.Store(false)
		go c.awaitFirst()
	} else {
		c.Close()
	}
	c.freed(c, reusable)
	return nil
}

// switched is a connection that no longer carries HTTP.
type switched struct {
	io.Reader
	io.Writer
	io.Closer
}
