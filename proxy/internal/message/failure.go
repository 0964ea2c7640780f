package message

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// Failure is an error with the name that Chromium would give it, such as ERR_CONNECTION_REFUSED.
type Failure struct {
	Name string
	Err  error
	// Stale says that Chromium would try again on another connection, since this one may just have been too old.
	Stale bool
}

// Names that the gate acts on.
const (
	Reset        = "ERR_CONNECTION_RESET"
	Closed       = "ERR_CONNECTION_CLOSED"
	Empty        = "ERR_EMPTY_RESPONSE"
	ShortBody    = "ERR_CONTENT_LENGTH_MISMATCH"
	ShortChunks  = "ERR_INCOMPLETE_CHUNKED_ENCODING"
	BadChunk     = "ERR_INVALID_CHUNKED_ENCODING"
	NeedsHTTP1   = "ERR_HTTP_1_1_REQUIRED"
	Unclassified = "ERR_FAILED"
)

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Fail makes a Failure of words that quote no peer.
func Fail(name, text string) *Failure { return &Failure{Name: name, Err: errors.New(text)} }

// Named gives any error its name. The result is the caller's own to change.
func Named(err error) *Failure {
	if known, ok := errors.AsType[*Failure](err); ok {
		return &Failure{known.Name, err, known.Stale}
	}
	name := Unclassified
	switch _, lookup := errors.AsType[*net.DNSError](err); {
	case lookup:
		name = "ERR_NAME_NOT_RESOLVED"
	case errors.Is(err, syscall.ECONNREFUSED):
		name = "ERR_CONNECTION_REFUSED"
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		name = "ERR_ADDRESS_UNREACHABLE"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		name = Reset
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		name = Closed
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, syscall.ETIMEDOUT):
		name = "ERR_CONNECTION_TIMED_OUT"
	}
	return &Failure{Name: name, Err: err}
}
