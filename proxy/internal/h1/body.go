package h1

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"

	"sallyport/proxy/internal/message"
)

const (
	maxChunkLine = 16 << 10 // as in Chromium
	maxTrailer   = 256 << 10

	// In place of a length.
	chunked    = -1
	untilClose = -2
)

var errBadChunk = message.Fail(message.BadChunk, "the body's chunks are malformed")

// body reads one message's body, and no byte beyond it.
type body struct {
	from    *bufio.Reader
	length  int64
	left    int64 // of the body, or of the chunk
	inChunk bool  // a chunk's line end is still to come
	trailer message.Fields
	err     error
}

func newBody(from *bufio.Reader, length int64) *body {
	b := &body{from: from, length: length, left: max(length, 0)}
	if length == 0 {
		b.err = io.EOF
	}
	return b
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err == nil && b.length == chunked && b.left == 0 {
		b.err = b.nextChunk()
	}
	if b.err != nil {
		return 0, b.err
	}
	if b.length == untilClose {
		if n, b.err = b.from.Read(p); ended(b.err) {
			b.err = io.EOF
		}
		return n, b.err
	}
	n, err = b.from.Read(p[:min(int64(len(p)), b.left)])
	if b.left -= int64(n); b.left == 0 && b.length > 0 {
		b.err = io.EOF
	} else if err != nil {
		b.err = b.broken(err)
	}
	return n, b.err
}

// ended is true for an orderly end of the connection, with or without TLS's own word for it.
func ended(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func (b *body) broken(err error) error {
	switch {
	case errors.Is(err, errLongLine):
		return errBadChunk
	case !ended(err):
		return err
	case b.length == chunked:
		return message.Fail(message.ShortChunks, "the connection closed before the body's last chunk")
	}
	return message.Fail(message.ShortBody, "the connection closed before the body had its announced length")
}

func (b *body) nextChunk() error {
	room := maxChunkLine
	line, err := readLine(b.from, &room)
	if err == nil && b.inChunk {
		if line != "" {
			return errBadChunk
		}
		line, err = readLine(b.from, &room)
	}
	if err != nil {
		return b.broken(err)
	}
	line, _, _ = strings.Cut(line, ";")
	size, err := strconv.ParseUint(strings.TrimRight(line, " "), 16, 63)
	if err != nil {
		return errBadChunk
	}
	if b.left, b.inChunk = int64(size), true; size > 0 {
		return nil
	}
	for room = maxTrailer; ; {
		if line, err = readLine(b.from, &room); err != nil {
			return b.broken(err)
		} else if line == "" {
			return io.EOF
		}
		if f, ok := parseField(line); ok && !message.BreaksLine(line) {
			b.trailer = append(b.trailer, f)
		}
	}
}

func writeChunk(to *bufio.Writer, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	writeLine(to, strconv.FormatInt(int64(len(p)), 16))
	n, err := to.Write(p)
	writeLine(to)
	return n, err
}

func writeLastChunk(to *bufio.Writer, trailer message.Fields) {
	writeLine(to, "0")
	for _, f := range trailer {
		writeLine(to, f.Name, ": ", f.Value)
	}
	writeLine(to)
}

// flushedChunks sends each write at once, since a streamed request may wait for an answer to it.
type flushedChunks struct{ to *bufio.Writer }

func (c flushedChunks) Write(p []byte) (int, error) {
	n, _ := writeChunk(c.to, p) // Flush repeats the error.
	return n, c.to.Flush()
}
