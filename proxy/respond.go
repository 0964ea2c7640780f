package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"sallyport/policy"
	"sallyport/proxy/hook"
	"sallyport/proxy/internal/message"
)

// writeRefusal answers in the origin's place.
func (g *Gate) writeRefusal(w message.Reply, req *Request, d policy.Decision) {
	if d.Reason == "" {
		d = badRequest("nothing allowed it")
	}
	if d.Reason == policy.ReasonPrefetch && !req.FromAgent { // A service worker could keep any answer, and show it when the page is opened.
		w.Break(message.Fail(message.Empty, "a prefetch is refused"), false)
		return
	}
	refusal := hook.Refusal{
		Decision: d, Method: req.Method, URL: *req.URL, Origin: req.Header.Get("Origin"),
		Navigates: policy.Navigates(req.Header), KeepPage: req.keepPage, Background: req.background, Sent: req.sent,
	}
	if req.decoded != nil && bytes.HasPrefix(bytes.TrimSpace(req.Body), []byte("[")) {
		refusal.Batch = len(req.decoded.Operations)
	}
	answer := g.answerTo(refusal)
	answer.Header.Set(hook.ReasonHeader, string(d.Reason))
	respond(w, answer.Status, answer.Header, answer.Text)
}

// rawRefusal is a whole response, for bytes that were no request.
func (g *Gate) rawRefusal(d policy.Decision) string {
	text := g.answerTo(hook.Refusal{Decision: d}).Text
	return fmt.Sprintf("HTTP/1.1 403 Forbidden\r\n%s: %s\r\nCache-Control: no-store\r\nConnection: close\r\n"+
		"Content-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s", hook.ReasonHeader, d.Reason, len(text), text)
}

func (g *Gate) answerTo(r hook.Refusal) hook.Answer {
	if g.hooks.Refuse == nil {
		return hook.Answer{Status: http.StatusForbidden, Header: http.Header{}}
	}
	return g.hooks.Refuse(r)
}

// respond sends an answer of the gate's own. Its errors only say that the browser has left, or asked for no body.
func respond(w message.Reply, status int, h http.Header, text string) {
	h.Set("Content-Length", strconv.Itoa(len(text)))
	if w.Head(&message.Response{Status: status, Fields: message.Fields{}.Arrange(h)}) == nil {
		_, _ = io.WriteString(w, text)
		_ = w.End(nil)
	}
}
