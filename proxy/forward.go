package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"time"

	"sallyport/policy"
)

const (
	// flushInterval is the longest that a byte waits in the gate. A short response ends
	// sooner, and so is written once.
	flushInterval = 5 * time.Millisecond
)

// gateOnlyHeaders are never taken from an origin. Alt-Svc would point the browser at another
// port or at QUIC.
var gateOnlyHeaders = [...]string{reasonHeader, backgroundHeader, "Alt-Svc"}

// exchange is one allowed request on its way to the origin and back.
type exchange struct {
	http.ResponseWriter
	req     *Request
	write   bool
	editor  PageEditor // nil unless this is a page to edit
	posted  *postedPages
	outcome Outcome
	buffers copyBuffers

	judged *Gate // nil unless this opens a WebSocket whose messages are judged
	socket *socket
}

func (g *Gate) forward(w http.ResponseWriter, r *http.Request, req *Request, d policy.Decision) {
	x := &exchange{ResponseWriter: w, req: req, write: d.Write, editor: g.editorFor(req), posted: &g.posted}
	if isWebSocket(req.Header) && !d.Unjudged {
		x.judged = g
	}
	start, returned := time.Now(), false
	var refused *refusedError
	// ReverseProxy panics to reset a response that broke off, so the report is deferred.
	defer func() {
		if x.socket != nil {
			x.socket.end()
			x.socket.running.Wait()
		}
		if refused != nil {
			return
		}
		failed := !returned || x.outcome.Err != nil
		originsFault := x.outcome.Err != nil && r.Context().Err() == nil
		if failed && !originsFault {
			x.outcome.Err = context.Canceled
		}
		x.outcome.Duration = time.Since(start)
		g.arbiter.Finished(req, x.outcome)
		if !returned && x.outcome.Status != 0 {
			// A browser that has seen no response at all may send the request again.
			_ = http.NewResponseController(w).Flush()
		}
	}()

	relay := httputil.ReverseProxy{
		Rewrite:        x.rewrite,
		Transport:      g.upstream,
		ModifyResponse: x.inspect,
		FlushInterval:  flushInterval,
		BufferPool:     &x.buffers,
		ErrorLog:       quietLog,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			err = req.replies.Error(err)
			x.outcome.Err = err
			switch {
			case errors.As(err, &refused):
				g.refuse(w, req, refused.Decision)
			case r.Context().Err() != nil:
				panic(http.ErrAbortHandler)
			default:
				x.outcome.Status = http.StatusBadGateway
				writeRefusal(w, req, upstreamFailure(err, d.Write))
			}
		},
	}
	outgoing := r
	if d.Write {
		var done func()
		outgoing, done = g.linger(r, req)
		defer done()
	}
	relay.ServeHTTP(x, outgoing)
	returned = true
	if refused == nil && x.outcome.Err == nil {
		for _, name := range append(gateOnlyHeaders[:], "Set-Cookie") { // as trailers
			delete(w.Header(), name)
			delete(w.Header(), http.TrailerPrefix+name)
		}
	}
}

// rewrite aims the request at the URL that was judged, and undoes ReverseProxy's tidying.
func (x *exchange) rewrite(p *httputil.ProxyRequest) {
	out, body := p.Out, x.req.body
	*out.URL = *x.req.URL
	out.URL.Opaque = verbatimPath(p.In.URL.RawPath)
	out.Host = out.URL.Host
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := p.In.Header[name]; ok {
			out.Header[name] = values
		}
	}
	out.Trailer = nil // they arrive after the decision
	if body.kept != nil {
		out.Body, out.ContentLength, out.TransferEncoding = nil, body.size, nil
		if body.size > 0 {
			out.Body = io.NopCloser(body.reader())
			out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.reader()), nil }
		}
	}
	x.req.applySeal(out)
	if x.judged != nil {
		out.Header.Del("Sec-Websocket-Extensions") // A compressed message cannot be read apart from those before it.
	}
	if x.editor != nil {
		askForWholePage(out.Header)
	}
	if x.write {
		p.Out = sendOnce(out)
	} else if _, ok := out.Header["Idempotency-Key"]; !ok && out.Method == http.MethodPost {
		out.Header["Idempotency-Key"] = nil // not sent: it lets net/http repeat a query on a stale connection
	}
}

func (x *exchange) inspect(res *http.Response) error {
	x.req.answered(res)
	for _, name := range gateOnlyHeaders {
		delete(res.Header, name)
		delete(res.Trailer, name)
	}
	if x.write && res.StatusCode == http.StatusMisdirectedRequest {
		return errors.New("the site answered 421 Misdirected Request") // Chromium would send the write again by itself.
	}
	if res.StatusCode == http.StatusSwitchingProtocols {
		if !isWebSocket(x.req.Header) || !isWebSocket(res.Header) {
			return errors.New("the site switched to a protocol that was not asked for")
		}
		x.outcome.Status = res.StatusCode
		x.req.replies.Header(res.Header)
		x.req.hideCookies(res.Header)
		if origin, writable := res.Body.(io.ReadWriteCloser); writable && x.judged != nil { // ReverseProxy refuses any other.
			x.socket = x.judged.judgeSocket(res.Request.Context(), x.req, res, origin)
			res.Body = x.socket
		}
		return nil
	}
	if err := x.req.replies.Body(res); err != nil {
		return err
	}
	if x.editor != nil {
		if err := x.editPage(res); err != nil {
			return err
		}
	}
	x.posted.keep(x.req, res)
	// ReverseProxy flushes after every write when the length is unknown, as it is for most
	// compressed files. It reads this field for nothing else, and still flushes events at once.
	res.ContentLength = max(res.ContentLength, 0)
	res.Body, x.buffers.large = originBody{res.Body, x}, res.ContentLength >= largeResponse
	return nil
}

func (x *exchange) WriteHeader(status int) {
	h := x.Header()
	x.req.replies.Header(h)
	x.req.hideCookies(h)
	if status < http.StatusOK {
		for _, name := range gateOnlyHeaders {
			delete(h, name)
		}
	} else {
		x.outcome.Status = status
		for _, name := range [...]string{"Content-Type", "Content-Length", "Date"} {
			if _, ok := h[name]; !ok {
				h[name] = nil // stops net/http from inventing one
			}
		}
	}
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (int, error) {
	n, err := x.ResponseWriter.Write(p)
	x.outcome.Bytes += int64(n)
	return n, err
}

func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// originBody notes why a response broke off.
type originBody struct {
	io.ReadCloser
	x *exchange
}

func (b originBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		b.x.outcome.Err = err
	}
	return n, err
}
