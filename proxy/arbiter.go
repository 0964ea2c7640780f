package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/proxy/hook"
)

// Arbiter decides and records requests. Its methods are called from many goroutines.
type Arbiter interface {
	// Decide judges a request or a WebSocket message; anything but Allow refuses it. It may block, but must call
	// r.Spool first if it does. ctx ends when the browser abandons the request or the gate
	// closes. r.Body is filled when the policy needs it. An Allow of a request is followed by exactly
	// one call of Finished or Refused, and that of a message by Refused if it cannot be sent.
	Decide(ctx context.Context, r *Request) policy.Decision
	// Refused reports one of the gate's own refusals: in place of Decide (a mismatch, bytes
	// that are not HTTP) or after an Allow (a private address). r.URL is never nil.
	Refused(r *Request, d policy.Decision)
	// Redirected reports, in place of Decide, that a plain http navigation was sent to https.
	Redirected(r *Request, to string)
	// Finished reports how an allowed request ended.
	Finished(r *Request, o Outcome)
	// MayConnect is asked before a declared origin is connected to ahead of any request. Otherwise that waits for an allowed one.
	MayConnect(origin *url.URL) bool
	// FetchesIssuer comes before a certificate is fetched that a host has left out of its chain. An error prevents that.
	FetchesIssuer(host string, from *url.URL) error
}

// Request is one request from the browser, or from the agent to a host of the browser's. An Arbiter changes it only through its methods.
type Request struct {
	policy.Request
	// ID is unique within a Gate.
	ID uint64
	// Backlog marks a message that found its socket's queue full, so that more may wait unread behind it.
	Backlog bool
	// FromAgent marks a request of the agent's own process, none of whose headers proves anything.
	FromAgent bool
	// SavedLogin says that its cookies are from an earlier run. UnknownCookies counts the stand-ins that were left out.
	SavedLogin     bool
	UnknownCookies int

	body                 *body
	scrubber             hook.Scrubber
	filled               []byte // sent in place of body, unless nil
	decoded              *payload.Payload
	turn                 *turn // nil unless it is a message
	onAnswer             []func(*http.Response)
	keepPage, background bool
	sent                 bool // it is its answer that is refused
}

// ErrRevoked is the cause of a request's context when a later policy has ended it.
var ErrRevoked = errors.New("a reload took it back")

// AwaitTurn waits until a message is the next of its socket to be recorded or, after PassTurn, to leave. It is false if it never will.
func (r *Request) AwaitTurn(ctx context.Context) bool {
	if r.turn == nil {
		return true
	}
	<-r.turn.toRecord
	return ctx.Err() == nil
}

// PassTurn lets the next message be recorded while this one waits for the disk. They still leave in their order.
func (r *Request) PassTurn() {
	if r.turn != nil {
		r.turn.pass()
		r.turn.toRecord = r.turn.toLeave // Any further line would be of its fate.
	}
}

// OnAnswer calls do once an allowed request has the head of its response, before the browser does. It gets nil if there is none.
func (r *Request) OnAnswer(do func(*http.Response)) { r.onAnswer = append(r.onAnswer, do) }

func (r *Request) answered(res *http.Response) {
	for _, do := range r.onAnswer {
		do(res)
	}
	r.onAnswer = nil
}

// ScrubReply may be called during Decide, for a host that has a credential.
func (r *Request) ScrubReply(s hook.Scrubber) { r.scrubber = s }

// Fill may be called during Decide. body has a credential in place of its placeholders, is sent for the browser's, and stays in memory.
func (r *Request) Fill(body []byte) { r.filled = body }

// KeepPage makes a refusal leave the tab's page standing, with what was typed into it.
func (r *Request) KeepPage() { r.keepPage = true }

// InBackground makes a refusal say that the write seems to be the page's own, and no failure of the agent's action.
func (r *Request) InBackground() { r.background = true }

// Outcome is how an allowed request ended.
type Outcome struct {
	// Status is the origin's, or 0 if it gave none.
	Status int
	// Bytes counts the response body as sent. WebSocket frames are not counted.
	Bytes int64
	// Duration runs from the decision to the last byte.
	Duration time.Duration
	// Err is context.Canceled if the browser left or the gate closed, else the origin's failure.
	Err error
	// Fix says what to do about the origin's failure.
	Fix string
}
