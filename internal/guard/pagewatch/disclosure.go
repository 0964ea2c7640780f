package pagewatch

import (
	"context"
	"time"

	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// ExfiltrationGuard decides what could carry private data out of a run. Only Disclose may wait.
type ExfiltrationGuard interface {
	// Private reports whether the run has held something private.
	Private() bool
	// GuardActive reports whether it holds that and has read a page from elsewhere.
	GuardActive() bool
	// Crosses reports whether private data could cross to another host in what the agent writes for an address.
	Crosses(address string) bool
	// MayType reports whether text may be typed into a page at an address with no question. continues is as for Typing.
	MayType(address, text string, continues bool) bool
	// Imported says that the agent sets cookies.
	Imported(Import)
	// Discarded says that a jar is gone, or with no context all of its browser's.
	Discarded(Jar)
	// CookiesRead says that the agent asks the browser for its cookies.
	CookiesRead()
	// AgentNavigated says that the agent follows a link, or navigates by script.
	AgentNavigated()
	// Scripted says, once, that the agent runs script or writes unasked in a browser while the guard is active.
	Scripted(Browser)
	// Disclose is told of every address that the agent opens and, while it is active, of each field that MayType does not pass.
	Disclose(context.Context, Disclosure) policy.Decision
}

// Jar names the cookies of one browser context. Context is "" for the default one.
type Jar struct{ Browser, Context string }

// Import is one command's cookies, by host or ".domain".
type Import struct {
	Jar      Jar
	Brought  []string // from outside the run
	Returned []string // stand-ins that the run gave out
	Pages    []string // the addresses that are open with that jar
}

// Disclosure is an address or a text that the agent chose.
type Disclosure struct {
	Method        string // of CDP
	Page          string
	ClockPausable bool
	Waits         time.Duration                // as in a Press
	Picture       func(context.Context) []byte // may be nil

	Address string
	Early   bool // it was asked for before the guard was active
	// Linked reports whether Address is a link that an open page's site put there.
	Linked func(context.Context) bool

	Resent bool // its client repeats it by itself
	Field  pagestate.TypedField
	Text   string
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
	// Relayed marks a navigation that leaves a host on which the agent may have written with no question.
	Relayed bool
	Tab     pagestate.Tab // may be nil
}
