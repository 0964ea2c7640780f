package policy

import (
	"fmt"
	"net/http"
	"net/url"

	"sallyport/internal/gate/payload"
)

// Verdict is what a gate must do. The zero value refuses.
type Verdict int

// The verdicts.
const (
	Refuse Verdict = iota
	Allow
	Ask
)

func (v Verdict) String() string {
	switch v {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "refuse"
	}
}

// Decision is a verdict with its explanation. Of a request's query, headers and body, which may
// carry secrets, its texts hold only the names of fields and what picks the function.
type Decision struct {
	Verdict Verdict
	Reason  Reason // empty when allowed
	Message string // one sentence: what was refused and why
	Fix     string // what to do next; one line of policy YAML where one would allow it
	Flag    string // the run flag that would admit it, if any
	Rule    string // the action rule that decided, if any
	Write   bool   // neither a read nor a declared query
	// Unjudged says that a rule lets out all that is sent on this WebSocket.
	Unjudged bool
	// WantsText says that a persisted GraphQL query could be decided otherwise if its text came with it.
	WantsText bool
}

// MaxQueryBody is the largest body that can be shown to be a GraphQL query.
const MaxQueryBody = 1 << 20 //limit:matched-body

// Request is what the browser wants to send.
type Request struct {
	Method string
	URL    *url.URL // absolute
	Header http.Header
	// Body is needed only when NeedsBody says so. It is the whole body or, of
	// a longer one, more than MaxQueryBody bytes.
	Body []byte
	// Content, if set, is the whole request, decoded. Otherwise Body is.
	Content *payload.Payload
	// Pressed says that it is the first request after a press that is named like a commit.
	Pressed bool
	// DownloadFrom is the host whose download a navigation may be: its own, or one that redirected to it.
	// A caller that sets it must show the answer only if JudgePage allows that.
	DownloadFrom *url.URL
	// Typed, if set, recognises a value that the agent typed. A suggested rule leaves that free.
	Typed func(string) bool
}

func refusal(reason Reason, fix, format string, args ...any) Decision {
	return Decision{Reason: reason, Fix: fix, Message: fmt.Sprintf(format, args...)}
}
