// Package server is our end of a client's DevTools WebSocket. The gate parses all that it reads.
package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/frame/room"
)

const (
	firstPiece, largestPiece = 512, 1 << 20
	bufferSize               = 64 << 10
)

// Accept upgrades a request to a WebSocket that carries each message as one text message.
// With an error, it has answered the request.
func Accept(w http.ResponseWriter, r *http.Request) (frame.Conn, error) {
	s := &socket{}
	var err error
	if s.conn, err = websocket.Accept(corking{w, &s.cork}, r, nil); err != nil {
		return nil, err
	}
	s.conn.SetReadLimit(frame.MaxMessage)
	return s, nil
}

type socket struct {
	conn *websocket.Conn
	cork cork
}

func (s *socket) Read() ([]byte, error) {
	_, message, err := s.conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	// Not io.ReadAll, which would also copy a message that is too large.
	var pieces [][]byte
	for piece := make([]byte, 0, firstPiece); ; {
		n, err := message.Read(piece[len(piece):cap(piece)])
		piece = piece[:len(piece)+n]
		switch {
		case err == io.EOF && pieces == nil: // A wrapped EOF is a broken message.
			return piece, nil
		case err == io.EOF:
			return bytes.Join(append(pieces, piece), nil), nil
		case errors.Is(err, websocket.ErrMessageTooBig):
			return nil, frame.ErrTooLarge
		case err != nil:
			return nil, err
		case len(piece) == cap(piece):
			pieces, piece = append(pieces, piece), make([]byte, 0, min(2*cap(piece), largestPiece))
		}
	}
}

func (s *socket) Write(messages ...[]byte) error {
	_ = s.cork.set(true) // Only opening can fail.
	for _, message := range messages {
		if err := s.conn.Write(context.Background(), websocket.MessageText, message); err != nil {
			return err
		}
	}
	return s.cork.set(false)
}

func (s *socket) HasRoom(size int) bool { return room.For(s.cork.conn, size) }

func (s *socket) Close() error { return s.conn.CloseNow() }

// cork gathers a batch of frames, since the library flushes after each one.
type cork struct {
	conn net.Conn

	mu     sync.Mutex
	out    *bufio.Writer
	closed bool
}

func (c *cork) set(closed bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = closed
	return c.out.Flush()
}

func (c *cork) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.out.Write(p)
	if err == nil && !c.closed {
		err = c.out.Flush()
	}
	return n, err
}

// corking puts a cork between the library and the connection that it takes over.
type corking struct {
	http.ResponseWriter
	cork *cork
}

func (w corking) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.cork.conn, w.cork.out = conn, bufio.NewWriterSize(conn, bufferSize)
	return conn, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(w.cork)), buffers.Flush()
}
