package h1

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"sallyport/proxy/internal/message"
)

// Reply is the message.Reply of HTTP/1.
type Reply struct {
	// Reused says that the connection has carried a request before.
	Reused bool

	server    *Server
	request   *message.Request
	peeked    chan struct{} // closed when the server no longer reads the connection
	to        *bufio.Writer
	left      int64 // of the body, or chunked, or untilClose
	begun     bool
	ended     bool
	keepAlive bool
	resetDue  bool // once the request has been read
}

// unrepeatable fails a request in any client. After a reset or a close, Chromium would send it again.
const unrepeatable = "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nContent-Length: 1\r\n\r\n"

var errSurplus = errors.New("the body is longer than announced")

func (w *Reply) writer() *bufio.Writer {
	if w.to == nil {
		w.to = borrowWriter(w.server.Conn)
	}
	return w.to
}

func (w *Reply) release() {
	if w.to != nil {
		returnWriter(w.to)
		w.to = nil
	}
}

// Head implements message.Reply.
func (w *Reply) Head(res *message.Response) error {
	head := *res
	if head.Line == "" && !head.Headless {
		head.Line = fmt.Sprintf("HTTP/1.1 %d %s", head.Status, http.StatusText(head.Status))
		head.Fields = slices.DeleteFunc(slices.Clone(head.Fields), func(f message.Field) bool { return f.Is("Transfer-Encoding") })
	}
	length, _, err := bodyLength(w.request.Method, &head)
	if err != nil {
		return err
	}
	if length == untilClose && !head.UntilClose && isModern(head.Line) && w.request.Version != "HTTP/1.0" {
		length, head.Fields = chunked, append(slices.Clip(head.Fields), message.Field{Name: "Transfer-Encoding", Value: "chunked"})
	}
	if to := w.writer(); !head.Headless {
		writeLine(to, head.Line)
		for _, f := range head.Fields {
			writeLine(to, f.Name, ": ", f.Value)
		}
		writeLine(to)
	}
	if head.Status/100 == 1 {
		return w.to.Flush()
	}
	w.begun, w.left = true, length
	w.keepAlive = w.keepAlive && length != untilClose && keepsAlive(isModern(head.Line), head.Fields)
	return nil
}

func (w *Reply) Write(p []byte) (int, error) {
	switch w.left {
	case chunked:
		return writeChunk(w.to, p)
	case untilClose:
		return w.to.Write(p)
	}
	n, err := w.to.Write(p[:min(int64(len(p)), w.left)])
	if w.left -= int64(n); err == nil && n < len(p) && w.request.Method != http.MethodHead {
		err = errSurplus
	}
	return n, err
}

// Flush implements message.Reply.
func (w *Reply) Flush() {
	if w.to != nil {
		_ = w.to.Flush() // The next write repeats an error.
	}
}

// End implements message.Reply.
func (w *Reply) End(trailer message.Fields) error {
	if w.left == chunked {
		writeLastChunk(w.to, trailer)
	}
	err := w.to.Flush()
	w.ended, w.keepAlive = true, w.keepAlive && err == nil && w.left <= 0
	return err
}

// Break ends the connection as the origin ended its own, so that Chromium draws the same conclusions.
func (w *Reply) Break(cause *message.Failure, repeatable bool) {
	orderly := false
	switch to := w.writer(); {
	case !w.begun && !repeatable:
		_, _ = to.WriteString(unrepeatable)
		orderly = true
	case !w.begun:
		orderly = cause.Name == message.Empty
	case cause.Name == message.BadChunk && w.left == chunked:
		writeLine(to, "?")
		orderly = true
	default:
		orderly = w.left != untilClose && (cause.Name == message.ShortBody || cause.Name == message.ShortChunks)
	}
	w.Flush()
	// Chromium repeats a request whose upload is reset, whatever it has been sent by then.
	if w.ended, w.keepAlive, w.resetDue = true, false, !orderly; !orderly && repeatable {
		w.server.Abort()
	}
}

// Switch hands the connection over after the head of a 101. It is closed when the handler returns.
func (w *Reply) Switch() io.ReadWriteCloser {
	w.release()
	w.ended, w.keepAlive = true, false
	return switched{afterPeek{w}, w.server.Conn, w.server.Conn}
}

type afterPeek struct{ *Reply }

func (r afterPeek) Read(p []byte) (int, error) {
	<-r.peeked
	return r.server.From.Read(p)
}
