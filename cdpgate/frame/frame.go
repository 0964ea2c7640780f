// Package frame carries whole DevTools messages over Chromium's pipe. Package server does the same over a WebSocket.
package frame

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxMessage is the largest message that is read, in bytes.
const MaxMessage = 256 << 20 //limit:cdp-message

const bufferSize = 64 << 10

// ErrTooLarge is Read's error for a message past MaxMessage.
var ErrTooLarge = errors.New("a DevTools message is larger than 256 MiB")

var errNUL = errors.New("a DevTools message holds a NUL byte")

// Conn takes one reader and one writer at a time. Close unblocks both.
type Conn interface {
	// Read returns the next message, which the caller may keep and change.
	Read() ([]byte, error)
	// Write sends messages in order, in as few system calls as it can.
	Write(messages ...[]byte) error
	Close() error
}

// Prompt is a Conn that can tell when a Write of so many bytes will not wait.
type Prompt interface{ HasRoom(size int) bool }

// Pipe frames messages as --remote-debugging-pipe does: each ends with a NUL.
func Pipe(r io.ReadCloser, w io.WriteCloser) Conn {
	return &pipe{
		in: bufio.NewReaderSize(r, bufferSize), out: bufio.NewWriterSize(w, bufferSize),
		ends: [2]io.Closer{r, w},
	}
}

type pipe struct {
	in   *bufio.Reader
	out  *bufio.Writer
	ends [2]io.Closer
}

func (p *pipe) Read() ([]byte, error) {
	// Pieces are joined once: growing one slice would copy a large message many times.
	var pieces [][]byte
	for size := 0; ; {
		piece, err := p.in.ReadSlice(0)
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		if size += len(piece); size > MaxMessage {
			return nil, ErrTooLarge
		}
		if err == nil {
			return bytes.Join(append(pieces, piece), nil), nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}

func (p *pipe) Write(messages ...[]byte) error {
	for _, message := range messages {
		// A NUL would end the message early and start one that nobody judged.
		if bytes.IndexByte(message, 0) >= 0 {
			return errNUL
		}
		_, _ = p.out.Write(message) // Flush reports a bufio.Writer's first error.
		_ = p.out.WriteByte(0)
	}
	return p.out.Flush()
}

// Buffered is the number of bytes that have arrived and are not yet read.
func (p *pipe) Buffered() int { return p.in.Buffered() }

func (p *pipe) Close() error {
	err := p.ends[0].Close()
	_ = p.ends[1].Close() // Often the same object.
	return err
}
