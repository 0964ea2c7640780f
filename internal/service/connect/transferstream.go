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
	maxStall        = 30 * time.Second //limit:transfer-stall
	maxTransferTime = time.Hour        //limit:transfer
	maxHeader       = 64 << 10         // bytes in a line of JSON; also the buffer's size
)

var errTransfer = errors.New("the transfer between the service and `run --connect` broke off or stalled")

// transferStream is one transfer's stream: lines of JSON, and files' bytes of a length that was told before.
type transferStream struct {
	*bufio.Reader
	out   *bufio.Writer
	close func()
}

// newTransferStream takes conn over. It closes when ctx ends, or when nothing has moved for stall.
func newTransferStream(ctx context.Context, conn net.Conn, stall time.Duration) *transferStream {
	ctx, cancel := context.WithTimeout(ctx, maxTransferTime)
	w := stallTimedConn{conn: conn, stall: stall, timer: time.AfterFunc(stall, cancel)}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &transferStream{Reader: bufio.NewReaderSize(w, maxHeader), out: bufio.NewWriterSize(w, maxHeader), close: func() {
		w.timer.Stop()
		cancel()
		_ = conn.Close() // At once, so that nothing more is sent.
	}}
}

func (s *transferStream) send(message any) error {
	return errors.Join(json.NewEncoder(s.out).Encode(message), s.out.Flush())
}

func (s *transferStream) receive(message any) error {
	line, err := s.ReadSlice('\n')
	if err != nil {
		return errTransfer
	}
	return decode(line, message)
}

// finish sends the client's last word, and lets the service close first, so that the word is not lost.
func (s *transferStream) finish(last outcome) {
	if s.send(last) == nil {
		_, _ = s.Discard(maxDownload)
	}
}

type stallTimedConn struct {
	conn  net.Conn
	stall time.Duration
	timer *time.Timer
}

func (w stallTimedConn) Read(p []byte) (int, error)  { return w.moved(w.conn.Read(p)) }
func (w stallTimedConn) Write(p []byte) (int, error) { return w.moved(w.conn.Write(p)) }

func (w stallTimedConn) moved(n int, err error) (int, error) {
	if err != nil {
		return n, errTransfer
	}
	w.timer.Reset(w.stall)
	return n, nil
}
