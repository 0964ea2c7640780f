// Package gather reads a browser's Network events in batches while many requests are under way.
// They come as a trickle of small messages, and waking for each one costs more than relaying it.
package gather

import (
	"bytes"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/frame"
)

const (
	pause        = 6 * time.Millisecond
	replyDue     = 10 * time.Millisecond // after a command, during which nothing waits
	manyRequests = 8                     // The last few do not wait, since a page's load event follows them.
)

var (
	networkEvent = []byte(`{"method":"Network.`)
	reply        = []byte(`{"id":`)
)

type buffered interface {
	frame.Conn
	Buffered() int
}

type conn struct {
	buffered
	wrote     chan struct{} // ends a pause
	lastWrite atomic.Pointer[time.Time]

	// Only the reader uses these.
	requests int // begun and not ended. Each reply starts the count anew, since some ends are never told.
	trickles bool
}

// Events wraps a browser's connection, if that is a frame.Pipe.
func Events(browser frame.Conn) frame.Conn {
	pipe, isPipe := browser.(buffered)
	if !isPipe {
		return browser
	}
	c := &conn{buffered: pipe, wrote: make(chan struct{}, 1)}
	c.lastWrite.Store(&time.Time{})
	return c
}

func (c *conn) Write(messages ...[]byte) error {
	c.lastWrite.Store(new(time.Now()))
	select {
	case c.wrote <- struct{}{}:
	default:
	}
	return c.buffered.Write(messages...)
}

func (c *conn) Read() ([]byte, error) {
	if c.trickles && c.Buffered() == 0 {
		c.wait()
	}
	message, err := c.buffered.Read()
	event, network := bytes.CutPrefix(message, networkEvent)
	switch name, _, _ := bytes.Cut(event, []byte(`"`)); {
	case bytes.HasPrefix(message, reply):
		c.requests = 0
	case string(name) == "requestWillBeSent":
		c.requests++
	case string(name) == "loadingFinished", string(name) == "loadingFailed":
		c.requests--
	}
	c.trickles = network && c.requests > manyRequests
	return message, err
}

func (c *conn) wait() {
	select {
	case <-c.wrote:
	default:
	}
	if time.Since(*c.lastWrite.Load()) >= replyDue {
		select {
		case <-c.wrote:
		case <-time.After(pause):
		}
	}
}
