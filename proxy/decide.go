package proxy

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"sallyport/internal/payload"
	"sallyport/policy"
)

func (g *Gate) newRequest(method string, u *url.URL, h http.Header) *Request {
	return &Request{Request: policy.Request{Method: method, URL: u, Header: h}, ID: g.lastID.Add(1)}
}

// handle serves every request, inside a tunnel or not. It holds the only call of forward.
func (g *Gate) handle(w http.ResponseWriter, r *http.Request) {
	if !g.enter() {
		panic(http.ErrAbortHandler)
	}
	defer g.busy.Done()
	growStack(len(r.Method))
	conn := r.Context().Value(browserConnKey{}).(*browserConn)
	conn.unhandled.Store(false)
	if r.Method == http.MethodConnect && conn.tunnel == nil {
		g.front.ServeHTTP(keepEarlyBytes{w}, r)
		return
	}

	u, fault := address(r, conn.tunnel)
	req := g.newRequest(r.Method, u, r.Header)
	if conn.agent {
		g.signIn(req)
	}
	if fault != nil {
		g.refuse(w, req, *fault)
		return
	}
	if to := g.httpsRedirect(req); to != "" {
		g.arbiter.Redirected(req, to)
		w.Header().Set("Location", to)
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}

	req.body = &body{spool: g.spool, source: r.Body, length: r.ContentLength}
	defer req.body.release()
	ctx, done, fault := g.prepare(r.Context(), req)
	if fault != nil && r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // the browser took its request back
	} else if fault != nil {
		g.refuse(w, req, *fault)
		return
	}
	defer done()
	defer req.answered(nil)
	r = r.WithContext(ctx)
	d := g.arbiter.Decide(ctx, req)
	if d.Verdict != policy.Allow {
		writeRefusal(w, req, d)
		return
	}
	if fault := g.overrule(req); fault != nil {
		g.refuse(w, req, *fault)
		return
	}
	g.forward(w, r, req, d)
}

// prepare makes a request ready for its decision, and gives it a context that Narrow can end.
func (g *Gate) prepare(parent context.Context, req *Request) (ctx context.Context, done func(), refused *policy.Decision) {
	if fault := g.readAhead(parent, req); fault != nil {
		return nil, nil, fault
	}
	return g.trackRequest(parent, req)
}

func (g *Gate) refuse(w http.ResponseWriter, req *Request, d policy.Decision) {
	g.arbiter.Refused(req, d)
	writeRefusal(w, req, d)
}

// address works out the one URL that is judged and fetched, and whether the request is fit to
// be judged. Inside a tunnel the host always comes from the CONNECT.
func address(r *http.Request, tunnel *authority) (*url.URL, *policy.Decision) {
	scheme := r.URL.Scheme
	if tunnel != nil && scheme == "" {
		scheme = "https"
	}
	named, ok := parseAuthority(r.Host, defaultPorts[scheme])
	var u *url.URL
	switch {
	case tunnel != nil:
		u = tunnel.locate("https", r)
		if !ok || named != *tunnel || scheme != "https" || r.TLS == nil || !tunnel.agreesWithSNI(r.TLS.ServerName) {
			return u, new(hostMismatch())
		}
	case ok && defaultPorts[scheme] != "":
		u = named.locate(scheme, r)
	default:
		return &url.URL{Path: r.URL.Path}, new(badRequest("it does not name an http or https address"))
	}
	if !hasPlainTarget(r) {
		return u, new(badRequest("its target is not a path"))
	}
	if r.Method == payload.Message {
		return u, new(badRequest("its method is the policy's name for a WebSocket message"))
	}
	if len(r.Header["Upgrade"]) > 0 && (!isWebSocket(r.Header) || r.Method != http.MethodGet) {
		return u, new(badRequest("it asks to switch to a protocol that the gate cannot judge"))
	}
	return u, nil
}

// httpsRedirect is where a plain http navigation to a declared host should go instead, or "".
func (g *Gate) httpsRedirect(req *Request) string {
	if req.URL.Scheme != "http" || req.URL.Port() != "" ||
		(req.Method != http.MethodGet && req.Method != http.MethodHead) ||
		!isNavigation(req.Header) || !g.policy.Declares(req.URL.Hostname()) {
		return ""
	}
	to := *req.URL
	to.Scheme = "https"
	return to.String()
}

// readAhead reads a body that the policy must see. It also reads any short one, so that a query
// can be repeated on a stale connection and half a form is never sent.
func (g *Gate) readAhead(ctx context.Context, req *Request) *policy.Decision {
	if req.body.length == 0 {
		return nil
	}
	if !g.policy.NeedsBody(req.Request) {
		if req.body.length > 0 && req.body.length <= memoryBody {
			return bodyFault(req.body.keep())
		}
		return nil
	}
	err := req.body.keep()
	if err == nil {
		req.Body = make([]byte, min(req.body.size, policy.MaxQueryBody+1)) // one more tells the policy that it is cut
		_, err = io.ReadFull(req.body.reader(), req.Body)
	}
	if err == nil {
		req.Content, err = req.Decode(ctx)
	}
	return bodyFault(err)
}

// overrule holds what no Arbiter can allow.
func (g *Gate) overrule(req *Request) *policy.Decision {
	switch {
	case req.URL.Scheme != "https":
		return new(notHTTPS())
	case !g.policy.Declares(req.URL.Hostname()):
		return new(notDeclared())
	}
	return bodyFault(req.body.failure())
}

// growStack gives a request's goroutine the stack that it will need, in one cheap step while the stack is shallow.
//
//go:noinline
func growStack(at int) byte {
	var frame [12 << 10]byte
	return frame[at%len(frame)]
}
