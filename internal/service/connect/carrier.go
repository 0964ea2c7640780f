package connect

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"
)

const (
	maxStall    = 30 * time.Second
	maxTransfer = time.Hour
	maxHeader   = 64 << 10 // bytes in a line of JSON; also the buffer's size
)

var errTransfer = errors.New("the transfer between the service and `run --connect` broke off or stalled")

// carrier is one errand's stream: lines of JSON, and files' bytes of a length that was told before.
type carrier struct {
	*bufio.Reader
	out   *bufio.Writer
	close func()
}

// newCarrier takes conn over. It closes when ctx ends, or when nothing has moved for stall.
func newCarrier(ctx context.Context, conn net.Conn, stall time.Duration) *carrier {
	ctx, cancel := context.WithTimeout(ctx, maxTransfer)
	w := watched{conn: conn, stall: stall, timer: time.AfterFunc(stall, cancel)}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &carrier{Reader: bufio.NewReaderSize(w, maxHeader), out: bufio.NewWriterSize(w, maxHeader), close: func() {
		w.timer.Stop()
		cancel()
		_ = conn.Close() // At once, so that nothing more is sent.
	}}
}

func (c *carrier) send(message any) error {
	return errors.Join(json.NewEncoder(c.out).Encode(message), c.out.Flush())
}

func (c *carrier) receive(message any) error {
	line, err := c.ReadSlice('\n')
	if err != nil {
		return errTransfer
	}
	return decode(line, message)
}

// finish sends the client's last word, and lets the service close first, so that the word is not lost.
func (c *carrier) finish(last outcome) {
	if c.send(last) == nil {
		_, _ = c.Discard(maxDownload)
	}
}

type watched struct {
	conn  net.Conn
	stall time.Duration
	timer *time.Timer
}

func (w watched) Read(p []byte) (int, error)  { return w.moved(w.conn.Read(p)) }
func (w watched) Write(p []byte) (int, error) { return w.moved(w.conn.Write(p)) }

func (w watched) moved(n int, err error) (int, error) {
	if err != nil {
		return n, errTransfer
	}
	w.timer.Reset(w.stall)
	return n, nil
}
