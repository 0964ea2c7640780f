package proxy

import (
	"context"
	"time"

	"sallyport/internal/seal"
	"sallyport/policy"
)

// Arbiter decides and records requests. Its methods are called from many goroutines.
type Arbiter interface {
	// Decide judges a request; anything but Allow refuses it. It may block, but must call
	// r.Spool first if it does. ctx ends when the browser abandons the request or the gate
	// closes. r.Body is filled when the policy needs it. An Allow is followed by exactly one
	// call of Finished or Refused.
	Decide(ctx context.Context, r *Request) policy.Decision
	// Refused reports one of the gate's own refusals: in place of Decide (a mismatch, bytes
	// that are not HTTP) or after an Allow (a private address). r.URL is never nil.
	Refused(r *Request, d policy.Decision)
	// Redirected reports, in place of Decide, that a plain http navigation was sent to https.
	Redirected(r *Request, to string)
	// Finished reports how an allowed request ended.
	Finished(r *Request, o Outcome)
}

// Request is one request from the browser. An Arbiter must not change it, but by Seal.
type Request struct {
	policy.Request
	// ID is unique within a Gate.
	ID uint64

	body     *body
	replies  *seal.Replies
	unsealed []byte
}

// Outcome is how an allowed request ended.
type Outcome struct {
	// Status is what the browser was sent, or 0 if it left first.
	Status int
	// Bytes counts the response body as sent. WebSocket frames are not counted.
	Bytes int64
	// Duration runs from the decision to the last byte.
	Duration time.Duration
	// Err is context.Canceled if the browser left or the gate closed, else the origin's failure.
	Err error
}
