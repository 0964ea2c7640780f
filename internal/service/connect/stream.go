package connect

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/coder/websocket"
)

// stream carries a TCP connection's bytes as binary messages. A text message ends one direction.
type stream struct {
	net.Conn // for writing
	socket   *websocket.Conn
	deadline *time.Timer
	message  io.Reader
	ended    bool
	release  func()
}

// Stream takes conn over. Its read deadline closes it.
func Stream(conn *websocket.Conn) net.Conn { return newStream(conn, func() {}) }

func newStream(conn *websocket.Conn, release func()) *stream {
	s := &stream{Conn: websocket.NetConn(context.Background(), conn, websocket.MessageBinary), socket: conn, release: release}
	s.deadline = time.AfterFunc(time.Hour, func() { _ = conn.CloseNow() })
	s.deadline.Stop()
	return s
}

func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if s.ended {
			return 0, io.EOF
		}
		if s.message == nil {
			kind, message, err := s.socket.Reader(context.Background())
			if err != nil {
				return 0, err
			}
			s.message, s.ended = message, kind == websocket.MessageText
			continue
		}
		if n, err = s.message.Read(p); err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
			s.message, err = nil, nil
		}
	}
	return n, err
}

func (s *stream) CloseWrite() error {
	return s.socket.Write(context.Background(), websocket.MessageText, nil)
}

func (s *stream) SetDeadline(t time.Time) error { return s.SetReadDeadline(t) }

func (s *stream) SetReadDeadline(t time.Time) error {
	if s.deadline.Stop(); !t.IsZero() {
		s.deadline.Reset(time.Until(t))
	}
	return nil
}

func (s *stream) Close() error {
	s.deadline.Stop()
	s.release()
	return s.socket.CloseNow()
}
