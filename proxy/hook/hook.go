// Package hook declares what features outside the network gate may see and change.
//
// No hook can let a request out, or change the method, host or path of one. A hook gets an address by value
// and never a request, and all but [AgentCookies.Restore] and [HeldWrites] are called only once the verdict has been carried out.
package hook

import (
	"io"
	"net/http"
	"net/url"

	"sallyport/policy"
)

// The headers by which a client tells the gate's refusal from a site's answer. The gate takes them from no site.
const (
	ReasonHeader     = "Sallyport-Reason"
	BackgroundHeader = "Sallyport-Background"
)

// Set holds a gate's hooks. Each may be nil.
type Set struct {
	AgentCookies AgentCookies
	Failures     Failures
	HeldWrites   HeldWrites
	// Refuse words a refusal. Without it, the answer is an empty 403.
	Refuse func(Refusal) Answer
	// EditPage may replace the headers and the body of the answer to a tab's own request. An error fails the request.
	EditPage func(at url.URL, res *http.Response) error
	// Posted sees the answer to a tab's POST of a form, with a copy of its headers. It may wrap the body.
	Posted func(to url.URL, form *io.SectionReader, res *http.Response)
}

// AgentCookies keeps cookie values from the agent's own process. Each method gets a copy of the address.
type AgentCookies interface {
	// Restore comes before a request is judged. h holds its Cookie header alone, and only that is taken back.
	// saved says that a cookie is from an earlier run, and dropped counts those that were left out.
	Restore(h http.Header, to *url.URL) (saved bool, dropped int)
	// HideSet changes the headers of the reply, unless the policy exposes cookies.
	HideSet(h http.Header, from *url.URL)
}

// HeldWrites counts, by host, the writes that may be held on connections that speak HTTP/1.
type HeldWrites interface {
	// Crowded has the gate offer HTTP/2 on a new connection, whatever the origin speaks.
	Crowded(host string) bool
	// Enter returns nil to have a write sent back undecided. reused says that its connection has carried a request before.
	Enter(host string, reused bool) (leave func())
}

// Scrubber removes passwords from a reply.
type Scrubber interface {
	// Header scrubs the values of headers or trailers in place.
	Header(h http.Header)
	// Text scrubs a status line, a header's name or an error.
	Text(text string) string
	// Body replaces the body by a scrubbed one. An error fails the request.
	Body(res *http.Response) error
}

// Failures hears how each allowed request has fared.
type Failures interface {
	// Answered says that the head of a response has arrived.
	Answered(at url.URL)
	// Failed returns what to do about a failure.
	Failed(at url.URL, f Failure) (fix string)
}

// Failure is why an allowed request got no whole answer.
type Failure struct {
	// Name is as in Chromium, such as ERR_CONNECTION_REFUSED.
	Name string
	Err  error
	// AtProxy blames upstream.proxy.
	AtProxy bool
	// MayHaveArrived marks a write of which something has left.
	MayHaveArrived bool
}

// CheckBeforeResending is the fix for a write that may have arrived.
const CheckBeforeResending = "The site may have received this write. Check there before you send it again."

// Refusal is a request that the gate answers in the site's place.
type Refusal struct {
	policy.Decision
	Method string
	URL    url.URL
	Origin string // the request's header of that name
	Batch  int    // how many calls its body lists, or 0 if that is no list

	Navigates  bool
	KeepPage   bool // the tab's page is to stay as it is
	Background bool // it seems to be the page's own write
	Sent       bool // it has left, and its answer is what is refused
}

// Answer is the gate's own response.
type Answer struct {
	Status int
	Header http.Header
	Text   string
}
