package scene

import (
	"context"
	"time"

	"sallyport/internal/weburl"
	"sallyport/policy"
)

// Breaker decides what could carry private data out of a run. Only Disclose may wait.
type Breaker interface {
	// Private reports whether the run holds something private.
	Private() bool
	// Armed reports whether it has also read a page from elsewhere.
	Armed() bool
	// Confide says that the agent has imported cookies for a host or a ".domain".
	Confide(host string)
	// Strayed says that the agent follows a link, or navigates by script.
	Strayed()
	// Scripted says, once, that the agent runs script in a browser while the breaker is armed.
	Scripted(Browser)
	// Disclose is told of every address that the agent opens and, while armed, of each field that it types into.
	Disclose(context.Context, Disclosure) policy.Decision
}

// Disclosure is an address or a text that the agent chose.
type Disclosure struct {
	Method  string // of CDP
	Page    string
	Patient bool
	Waits   time.Duration                // as in a Press
	Picture func(context.Context) []byte // may be nil

	Address string
	// Linked reports whether Address is a link that an open page's site put there.
	Linked func(context.Context) bool

	Resent bool // its client repeats it by itself
	Field  TypedField
	Text   string
}

// TypedField is where typed text would go.
type TypedField struct {
	ID     string // differs for each field of each document
	URL    string `json:"url"`
	Label  string `json:"label"`
	Secret bool   `json:"secret"`
}

// Browser knows what started its requests.
type Browser interface {
	// Cause waits a moment for the browser to mention a request.
	Cause(ctx context.Context, method, address string) Cause
	Ended() bool
}

// Cause says whether the agent's own script made a request.
type Cause struct {
	Known bool // the browser has mentioned it; otherwise Agent is a guess from the time
	Agent bool
	Tab   Tab // may be nil
}

// RequestKey is equal for the spellings of an address that make the same request.
func RequestKey(address string) string {
	u, err := weburl.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	return u.Host + u.Path + "?" + u.RawQuery
}
