package policy

import (
	"fmt"
	"net/http"
	"net/url"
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

// Decision is a verdict with its explanation. Its texts never hold a request's
// query, headers or body, which may carry secrets.
type Decision struct {
	Verdict Verdict
	Reason  Reason // empty when allowed
	Message string // one sentence: what was refused and why
	Fix     string // what to do next; one line of policy YAML where one would allow it
	Flag    string // the run flag that would admit it, if any
	Rule    string // the action rule that decided, if any
	Write   bool   // neither a read nor a declared query
}

// MaxQueryBody is the largest body that JudgeRequest inspects.
const MaxQueryBody = 1 << 20

// Request is what the browser wants to send.
type Request struct {
	Method string
	URL    *url.URL // absolute
	Header http.Header
	// Body is needed only when NeedsBody says so. It is the whole body or, of
	// a longer one, more than MaxQueryBody bytes.
	Body []byte
}

func refusal(reason Reason, fix, format string, args ...any) Decision {
	return Decision{Reason: reason, Fix: fix, Message: fmt.Sprintf(format, args...)}
}
