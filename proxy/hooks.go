package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"sallyport/policy"
	"sallyport/proxy/hook"
	"sallyport/proxy/internal/message"
)

// restoreCookies gives an agent's request the cookies that its stand-ins hold. Nothing shows a Cookie header to the agent or a person.
func (g *Gate) restoreCookies(req *Request) {
	if g.hooks.AgentCookies == nil {
		return
	}
	h := http.Header{"Cookie": req.Header["Cookie"]}
	req.SavedLogin, req.UnknownCookies = g.hooks.AgentCookies.Restore(h, new(*req.URL))
	if req.Header["Cookie"] = slices.DeleteFunc(slices.Clone(h["Cookie"]), message.BreaksLine); len(req.Header["Cookie"]) == 0 {
		delete(req.Header, "Cookie")
	}
}

// hideCookies keeps HttpOnly values in a reply from the agent's own process.
func (x *exchange) hideCookies(h http.Header) {
	switch g := x.conn.gate; {
	case !x.req.FromAgent || g.policy.Browser.ExposeCookies:
	case g.hooks.AgentCookies == nil:
		h.Del("Set-Cookie")
	default:
		g.hooks.AgentCookies.HideSet(h, new(*x.req.URL))
	}
}

// editsPage is true if the answer goes to the hook that edits pages.
func (x *exchange) editsPage() bool {
	return x.conn.gate.hooks.EditPage != nil && policy.Destination(x.req.Header) == "document"
}

// askForWholeReply asks for a reply that a hook can read. Two ranges could each hold half a password.
func (x *exchange) askForWholeReply(h http.Header) {
	if x.editsPage() {
		dropConditions(h)
	} else if x.req.scrubber == nil {
		return
	}
	h.Del("Range")
	h.Del("If-Range")
	if strings.Contains(h.Get("Accept-Encoding"), "gzip") {
		h.Set("Accept-Encoding", "gzip")
	} else {
		h.Set("Accept-Encoding", "identity")
	}
}

// dropConditions keeps the origin from answering "not modified".
func dropConditions(h http.Header) {
	h.Del("If-None-Match")
	h.Del("If-Modified-Since")
}

// filterBody passes a reply through the hooks that read its body. The scrubber is first, so that no other sees a password.
func (x *exchange) filterBody(res *http.Response) error {
	hooks, req := &x.conn.gate.hooks, x.req
	if err := req.scrubbing().Body(res); err != nil {
		return err
	}
	if x.editsPage() {
		if err := hooks.EditPage(*req.URL, res); err != nil {
			return err
		}
	}
	if hooks.Posted == nil || req.Method != http.MethodPost || req.FromAgent || policy.Destination(req.Header) != "document" {
		return nil
	}
	form := io.NewSectionReader(bytes.NewReader(nil), 0, 0)
	if req.body.kept != nil {
		form = req.body.reader()
	} else if req.body.length != 0 {
		return nil
	}
	seen := &http.Response{StatusCode: res.StatusCode, Header: res.Header.Clone(), Body: res.Body}
	req.scrubbing().Header(seen.Header)
	hooks.Posted(*req.URL, form, seen)
	res.Body = seen.Body
	return nil
}

// noteFailure completes the outcome. A failure may quote a malformed reply, so it is scrubbed too.
func (x *exchange) noteFailure(failure *message.Failure) {
	x.outcome.Err = failure
	if clean := x.req.scrubbing().Text(failure.Error()); clean != failure.Error() {
		x.outcome.Err = errors.New(clean)
	}
	if failures := x.conn.gate.hooks.Failures; failures != nil {
		_, unsent := errors.AsType[*unsentError](failure)
		x.outcome.Fix = failures.Failed(*x.req.URL, hook.Failure{
			Name: failure.Name, Err: failure, AtProxy: errors.Is(failure, errUpstreamProxy), MayHaveArrived: x.decision.Write && !unsent,
		})
	}
}

func (r *Request) scrubbing() hook.Scrubber {
	if r.scrubber == nil {
		return noScrubbing{}
	}
	return r.scrubber
}

type noScrubbing struct{}

func (noScrubbing) Header(http.Header)        {}
func (noScrubbing) Text(text string) string   { return text }
func (noScrubbing) Body(*http.Response) error { return nil }
