package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"sallyport/policy"
	"sallyport/proxy/hook"
	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/message"
	"sallyport/proxy/internal/origintls"
)

const responseTimeout = 10 * time.Minute // for the head, from the last byte sent; above any long poll //limit:response-wait

var (
	// gateOnlyHeaders are never taken from an origin. Alt-Svc would point the browser at another port or at QUIC.
	gateOnlyHeaders = [...]string{hook.ReasonHeader, hook.BackgroundHeader, "Alt-Svc"}

	errNoAnswer = message.Fail("ERR_TIMED_OUT", "the site did not answer within 10 minutes")
)

// exchange is one allowed request on its way to the origin and back.
type exchange struct {
	conn     *browserConn
	sent     *message.Request // by the browser
	req      *Request
	decision policy.Decision
	reply    message.Reply
	outcome  Outcome
}

// forward sends an allowed request, and reports how it ended. browser ends if the browser leaves.
func (x *exchange) forward(browser context.Context) {
	g, start, ctx := x.conn.gate, time.Now(), browser
	if x.decision.Write {
		var done func()
		ctx, done = g.outlastBrowser(browser, x.req)
		defer done()
	}
	err := x.relay(ctx)
	if refused, ok := errors.AsType[*refusedError](err); ok {
		x.req.sent = x.outcome.Status != 0
		g.refuse(x.reply, x.req, refused.Decision)
		return
	}
	x.outcome.Duration = time.Since(start)
	if err == nil {
		g.arbiter.Finished(x.req, x.outcome)
		return
	}
	failure, repeatable := origintls.Named(err), !x.decision.Write || x.conn.agent
	if x.outcome.Err = context.Canceled; browser.Err() == nil && !errors.Is(err, errBrowserLeft) && !errors.Is(err, errBodyCutShort) {
		x.noteFailure(failure)
	}
	g.arbiter.Finished(x.req, x.outcome)
	x.reply.Break(failure, repeatable && browser.Err() == nil)
}

var errBrowserLeft = errors.New("the browser left")

func (x *exchange) relay(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := x.outgoing()
	late := watchUpload(out, x.conn.gate.responseTimeout, func() { cancel(errNoAnswer) })
	got, err := x.conn.linkTo(x.req.URL).roundTrip(ctx, out, isWebSocket(x.req.Header))
	if late.stop(); err != nil {
		return err
	}
	defer func() { _ = got.Body.Close() }()
	if failures := x.conn.gate.hooks.Failures; failures != nil {
		failures.Answered(*x.req.URL)
	}
	res := &http.Response{StatusCode: got.Status, Header: got.Fields.Header(), Body: got.Body, ContentLength: -1}
	x.req.answered(res)
	if x.outcome.Status = got.Status; got.Status == http.StatusSwitchingProtocols {
		return x.relaySocket(ctx, got, res.Header)
	}
	if err := x.inspect(got, res); err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if err := x.sendHead(got, res.Header); err != nil {
		return err
	}
	return x.sendBody(got, res.Body)
}

// outgoing is the browser's request, with its headers in their order and spelling, and with the body that was judged.
func (x *exchange) outgoing() *message.Request {
	out, h := *x.sent, maps.Clone(x.req.Header)
	out.Target, out.BeforeWait, out.Inform = sentTarget(x.sent.Target), x.reply.Flush, x.inform
	out.Body = browserBody{x.sent.Body}
	if filled := x.req.filled; filled != nil {
		out.Body, out.Length = bytes.NewReader(filled), int64(len(filled))
	} else if body := x.req.body; body.kept != nil {
		out.Body, out.Length = body.reader(), body.size
	}
	x.askForWholeReply(h)
	if isWebSocket(h) && !x.decision.Unjudged {
		h.Del("Sec-Websocket-Extensions") // A compressed message cannot be read apart from those before it.
	}
	if options, forProxy := h["Proxy-Connection"]; forProxy && h["Connection"] == nil {
		h["Connection"], out.Fields = options, slices.Clone(out.Fields)
		out.Fields[slices.IndexFunc(out.Fields, func(f message.Field) bool { return f.Is("Proxy-Connection") })].Name = "Connection"
	}
	delete(h, "Proxy-Connection")
	delete(h, "Proxy-Authorization")
	if slices.ContainsFunc(out.Fields.List("Connection"), namesHeader) { // A server in between would drop a header that was judged.
		delete(h, "Connection")
	}
	out.Fields = out.Fields.Arrange(h)
	return &out
}

func namesHeader(option string) bool {
	return !strings.EqualFold(option, "keep-alive") && !strings.EqualFold(option, "close") && !strings.EqualFold(option, "upgrade")
}

// inspect fails an answer that the browser must not see, and otherwise puts in the body that it gets.
func (x *exchange) inspect(got *message.Response, res *http.Response) error {
	switch status, browser := res.StatusCode, !x.conn.agent; {
	case browser && x.decision.Write && x.isRepeatedAfter(status):
		return message.Fail("ERR_INVALID_RESPONSE", "the site answered "+http.StatusText(status)+", on which Chromium would send the write again")
	case browser && status == http.StatusProxyAuthRequired && x.conn.tunnel == nil:
		return message.Fail("ERR_UNEXPECTED_PROXY_AUTH", "the site answered as if it were a proxy")
	case !browser && got.Headless: // Another client might find headers in it, with their cookies.
		return message.Fail("ERR_INVALID_HTTP_RESPONSE", "the response has no status line")
	case x.req.scrubber != nil && staysCoded(got):
		return message.Fail("ERR_INVALID_HTTP_RESPONSE", "the reply's Transfer-Encoding cannot be decoded, so a password could not be removed from it")
	}
	if err := x.conn.gate.inspectDownload(x.req, res); err != nil {
		return err
	}
	if x.decision.Write && !x.conn.agent { // Chromium would start the navigation again, with the hints that this names.
		res.Header.Del("Critical-CH")
	}
	return x.filterBody(res)
}

// isRepeatedAfter is true for a status on which Chromium may send the request again by itself.
func (x *exchange) isRepeatedAfter(status int) bool {
	_, http1 := x.reply.(*h1.Reply)
	return status == http.StatusMisdirectedRequest || status == http.StatusRequestTimeout && http1 || status == http.StatusTooEarly && policy.Reads(x.req.Method)
}

// staysCoded is true for a body that is still in a transfer coding when its framing has been taken off.
func staysCoded(got *message.Response) bool {
	codings := slices.DeleteFunc(got.Fields.List("Transfer-Encoding"), func(coding string) bool { return strings.EqualFold(coding, "identity") })
	return len(codings) > 0 && !h1.InChunks(got) || slices.ContainsFunc(codings, func(coding string) bool { return !strings.EqualFold(coding, "chunked") })
}

func (x *exchange) inform(interim *message.Response) {
	// The gate has asked for the body itself, and no switch was asked for. Only Chromium's HTTP/1 is known to read on after both.
	if _, http1 := x.reply.(*h1.Reply); interim.Status > http.StatusSwitchingProtocols || http1 && !x.conn.agent {
		_ = x.sendHead(interim, interim.Fields.Header()) // The final head meets the same error.
	}
}

// clean gives the browser's version of an origin's headers or trailers, which are h by now.
func (x *exchange) clean(original message.Fields, h http.Header) message.Fields {
	for _, name := range gateOnlyHeaders {
		delete(h, name)
	}
	x.req.scrubbing().Header(h)
	x.hideCookies(h)
	fields := original.Arrange(h)
	for i, f := range fields {
		fields[i].Name = x.req.scrubbing().Text(f.Name)
	}
	return fields
}

func (x *exchange) sendHead(got *message.Response, h http.Header) error {
	head := *got
	head.Fields, head.Line = x.clean(got.Fields, h), x.req.scrubbing().Text(got.Line)
	return x.reply.Head(&head)
}

func (x *exchange) sendBody(got *message.Response, body io.Reader) error {
	buffer := message.Buffers.Get().(*message.Buffer)
	defer message.Buffers.Put(buffer)
	for err := error(nil); err != io.EOF; {
		var n, written int
		if n, err = body.Read(buffer[:]); n > 0 {
			var unsent error
			written, unsent = x.reply.Write(buffer[:n])
			if x.outcome.Bytes += int64(written); unsent != nil {
				return errBrowserLeft
			}
		}
		if err != nil && err != io.EOF {
			return err
		}
	}
	var trailer message.Fields
	if len(got.Trailer) > 0 {
		h := got.Trailer.Header()
		h.Del("Set-Cookie")
		trailer = x.clean(got.Trailer, h)
	}
	if x.reply.End(trailer) != nil {
		return errBrowserLeft
	}
	return nil
}
