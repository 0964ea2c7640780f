package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
)

var errNotRepeated = errors.New("the connection broke after the write was sent, and a write is never sent twice")

type writtenKey struct{}

// sendOnce stops net/http from repeating a request once any of it may have left. By itself it
// repeats a GET or anything with an Idempotency-Key on a broken HTTP/1 connection, and any method
// after some HTTP/2 resets. An attempt that wrote nothing is still repeated.
func sendOnce(r *http.Request) *http.Request {
	written := new(atomic.Bool)
	// The context is released with its parent, when the browser's request ends.
	ctx, stop := context.WithCancelCause(context.WithValue(r.Context(), writtenKey{}, written))
	return r.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaderField: func(string, []string) { written.Store(true) },
		// HTTP/2 calls this before each attempt, and checks the context before it writes.
		GotConn: func(httptrace.GotConnInfo) {
			if written.Load() {
				stop(errNotRepeated)
			}
		},
	}))
}

// vetoRepeat is the Transport's Proxy function: the one hook that runs before each HTTP/1 attempt
// and can fail it. It names no proxy, so the environment's are ignored.
func vetoRepeat(r *http.Request) (*url.URL, error) {
	if written, ok := r.Context().Value(writtenKey{}).(*atomic.Bool); ok && written.Load() {
		return nil, errNotRepeated
	}
	return nil, nil
}
