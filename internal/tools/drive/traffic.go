package drive

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/cdpclient"
	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

const (
	maxRequests = 4096 // in flight that are followed, and addresses known as long polls
	pollAfter   = 2 * time.Second
)

type popupState int

const (
	noPopup popupState = iota
	popupAsked
	popupCame
)

// request is one that an action may have to wait for.
type request struct {
	session            *session
	id, frame, loader  string
	method, address    string // the address has no query
	started            time.Time
	document, answered bool
	old                bool // it began before the action, or is the page's own
	caused             bool // it began before the action had led to another document
	background         bool // the gate says that it is the page's own
	noted              bool // it has been the untold one
	held               bool // a question is about it
	overdue            bool // it is a write, and its action has stopped waiting
	reason             policy.Reason
	failure            string // the browser's name for why it got no answer
}

func (r *request) writes() bool { return r.held || !policy.Reads(r.method) }

func (r *request) writesForAction() bool {
	return r.writes() && r.caused && !r.background && r.reason != policy.ReasonBackgroundWrite && r.reason != policy.ReasonPersistedQuery
}

// traffic follows the requests of all our tabs. Browser.mu guards it.
type traffic struct {
	inFlight map[string]*request
	polls    map[string]bool
	untold   *request // a refused write of some action, of which the caller has yet to hear

	// Since the action began:
	started int
	onStart func() // if set, it is called at each
	arrived bool   // at another document
	popup   popupState
	refused *request
}

func newTraffic() traffic { return traffic{inFlight: map[string]*request{}, polls: map[string]bool{}} }

// begin sets aside what is under way. A read that has been open for long is a poll, and nobody waits for its like again.
func (tr *traffic) begin() {
	for _, r := range tr.inFlight {
		if r.old = true; !r.writes() && !r.document && time.Since(r.started) > pollAfter && len(tr.polls) < maxRequests {
			tr.polls[r.address] = true
		}
	}
	*tr = traffic{inFlight: tr.inFlight, polls: tr.polls, untold: tr.untold}
}

func (tr *traffic) forget(gone func(*request) bool) {
	maps.DeleteFunc(tr.inFlight, func(_ string, r *request) bool { return gone(r) })
}

// pending says what the action's requests still wait for.
func (tr *traffic) pending() (reads, writes bool) {
	for _, r := range tr.inFlight {
		switch {
		case r.old, r.answered && r.reason != "" && !r.document: // A body that the page ignores never ends.
		case r.writes() && !r.answered:
			writes = true
		case !tr.polls[r.address]:
			reads = true
		}
	}
	return reads, writes
}

// noteQuestions stops waiting for the page's own writes, and starts waiting for a read that is held as a write.
func (tr *traffic) noteQuestions(open []approval.Question) {
	for _, q := range open {
		for _, r := range tr.inFlight {
			if slices.Contains(q.Held, approval.Request{Method: r.method, URL: r.address}) {
				r.held, r.old = true, r.old || q.Background
			}
		}
	}
}

func (tr *traffic) markOverdue() {
	for _, r := range tr.inFlight {
		r.overdue = r.overdue || !r.old && r.writes()
	}
}

func (tr *traffic) anyOverdue() bool {
	for _, r := range tr.inFlight {
		if r.overdue && !r.answered {
			return true
		}
	}
	return false
}

func (tr *traffic) onEvent(s *session, m cdpclient.Event) {
	var e struct {
		RequestID, FrameID, LoaderID, Type string
		Request                            struct{ Method, URL string }
		Frame                              struct{ ID, LoaderID string }
		Response                           struct{ Headers map[string]string }
		Headers                            map[string]string
		ErrorText                          string
	}
	_ = json.Unmarshal(m.Params, &e) // Other events have other types under these names.
	switch r := tr.inFlight[e.RequestID]; m.Method {
	case "Page.windowOpen":
		tr.popup = max(tr.popup, popupAsked)
	case "Page.frameNavigated": // The browser does not report the end of a former document's requests.
		tr.forget(func(r *request) bool {
			return r.loader != e.Frame.LoaderID && (r.frame == e.Frame.ID || e.Frame.ID == s.tab.id && r.session.tab == s.tab)
		})
	case "Page.frameDetached":
		tr.forget(func(r *request) bool { return r.frame == e.FrameID })
	case "Network.requestWillBeSent":
		awaited := slices.Contains([]string{"Document", "XHR", "Fetch", "Script", "Stylesheet"}, e.Type)
		if !awaited || e.LoaderID == "" || len(tr.inFlight) >= maxRequests { // With no loader it is a worker's script.
			return
		}
		address, _, _ := strings.Cut(e.Request.URL, "?")
		tr.inFlight[e.RequestID] = &request{
			session: s, id: e.RequestID, frame: e.FrameID, loader: e.LoaderID, method: e.Request.Method, address: address,
			started: time.Now(), document: e.Type == "Document", caused: !tr.arrived,
		}
		if tr.started++; tr.onStart != nil {
			tr.onStart()
		}
	case "Network.responseReceived":
		if r != nil {
			r.answered = true
			tr.onHeaders(r, e.Response.Headers)
		}
	case "Network.responseReceivedExtraInfo": // The only sight of a reply that CORS keeps from the page.
		if r != nil {
			tr.onHeaders(r, e.Headers)
		}
	case "Network.loadingFinished", "Network.loadingFailed":
		if delete(tr.inFlight, e.RequestID); r != nil && !r.answered && r.reason == "" && siteFailure.MatchString(e.ErrorText) {
			r.reason, r.failure = policy.ReasonUpstream, e.ErrorText
			tr.onRefused(r)
		}
	}
}

// siteFailure leaves out what the browser or the page did itself, such as ERR_ABORTED, or ERR_FAILED for CORS.
var siteFailure = regexp.MustCompile(`^net::ERR_(ADDRESS|BAD_SSL|CERT|CONNECTION|EMPTY|HTTP2|HTTP_1|INVALID_\w*RESPONSE|NAME|PROXY|RESPONSE|SSL|TIMED|TUNNEL|UNEXPECTED)\w*$`)

func (tr *traffic) onHeaders(r *request, headers map[string]string) {
	for name, value := range headers {
		if reason := policy.Reason(value); strings.EqualFold(name, "Sallyport-Reason") && slices.Contains(policy.Reasons(), reason) {
			r.reason = reason
		}
		r.background = r.background || strings.EqualFold(name, "Sallyport-Background")
	}
	r.old = r.old || r.background
	if r.reason != "" && r.reason != policy.ReasonUpstream && r.writesForAction() && !r.noted {
		r.noted, tr.untold = true, cmp.Or(tr.untold, r)
	}
	tr.onRefused(r)
}

func (tr *traffic) onRefused(r *request) {
	if r.reason == "" || r.old {
		return
	}
	landed := r.document && r.frame == r.session.tab.id
	if landed || tr.refused == nil && r.writesForAction() {
		tr.refused = r
	}
}
