package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"runtime"

	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/message"
)

func (g *Gate) newRequest(method string, u *url.URL, h http.Header) *Request {
	return &Request{Request: policy.Request{Method: method, URL: u, Header: h}, ID: g.lastID.Add(1)}
}

// handle serves every request, inside a tunnel or not. It holds the only call of forward.
func (c *browserConn) handle(browser context.Context, r *message.Request, w message.Reply) {
	g := c.gate
	if !g.enter() {
		return
	}
	defer g.busy.Done()
	defer recoverPanic()
	growStack()

	h := r.Fields.Header()
	u, fault := c.address(r, h)
	req := g.newRequest(r.Method, u, h)
	if req.FromAgent = c.agent; c.agent {
		g.restoreCookies(req)
	}
	if fault != nil {
		g.refuse(w, req, *fault)
		return
	}
	if to := g.httpsRedirect(req); to != "" {
		g.arbiter.Redirected(req, to)
		respond(w, http.StatusTemporaryRedirect, http.Header{"Location": {to}, "Cache-Control": {"no-store"}}, "")
		return
	}

	g.traceDownload(req)
	req.body = &body{spool: g.spool, source: r.Body, length: r.Length}
	defer req.body.release()
	ctx, done, fault := g.prepare(browser, req)
	if fault != nil {
		if browser.Err() == nil && !errors.Is(req.body.failure(), errBodyCutShort) { // Else the browser took its request back.
			g.refuse(w, req, *fault)
		}
		return
	}
	defer done()
	defer req.answered(nil)
	leave := c.countHeld(req, w)
	if leave == nil {
		return
	}
	d := g.arbiter.Decide(ctx, req)
	if leave(); d.Verdict != policy.Allow {
		g.writeRefusal(w, req, d)
		return
	}
	if fault := g.finalCheck(req); fault != nil {
		g.refuse(w, req, *fault)
		return
	}
	(&exchange{conn: c, sent: r, req: req, decision: d, reply: w}).forward(ctx)
}

// growStack gives a new goroutine at once the stack that a request needs. Deep in a decision, each doubling would copy many frames.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// prepare makes a request ready for its decision, and gives it a context that Restrict can end.
func (g *Gate) prepare(parent context.Context, req *Request) (ctx context.Context, done func(), refused *policy.Decision) {
	if fault := g.readAhead(parent, req); fault != nil {
		return nil, nil, fault
	}
	return g.trackRequest(parent, req)
}

// countHeld counts a request that may be held. If it has been sent back, leave is nil.
func (c *browserConn) countHeld(req *Request, w message.Reply) (leave func()) {
	held := c.gate.hooks.HeldWrites
	reply, http1 := w.(*h1.Reply)
	if held == nil || !http1 || !c.secure || c.agent || policy.Reads(req.Method) || c.gate.policy.JudgeRequest(req.Request).Verdict != policy.Ask {
		return func() {}
	}
	leave = held.Enter(req.URL.Host, reply.Reused)
	if leave == nil && reply.Reused { // Chromium takes this for a connection that had timed out.
		w.Break(message.Fail(message.Empty, "sent back"), true)
	} else if leave == nil {
		respond(w, http.StatusMisdirectedRequest, http.Header{"Connection": {"close"}}, "")
	}
	return leave
}

func (g *Gate) refuse(w message.Reply, req *Request, d policy.Decision) {
	g.arbiter.Refused(req, d)
	g.writeRefusal(w, req, d)
}

// address works out the one URL that is judged and fetched, and whether the request is fit to
// be judged. Inside a tunnel the host always comes from the CONNECT.
func (c *browserConn) address(r *message.Request, h http.Header) (*url.URL, *policy.Decision) {
	scheme := r.Scheme
	if c.tunnel != nil && c.secure {
		scheme = "https"
	} else if c.tunnel != nil {
		scheme = "http"
	}
	named, ok := parseAuthority(r.Authority, defaultPorts[scheme])
	var u *url.URL
	switch {
	case c.tunnel != nil:
		u = c.tunnel.locate(scheme, r.Target)
		if !ok || named != *c.tunnel || r.Scheme != "" && r.Scheme != scheme || c.secure && !c.tunnel.agreesWithSNI(c.serverName) {
			return u, new(hostMismatch())
		}
	case ok && defaultPorts[scheme] != "":
		u = named.locate(scheme, r.Target)
	default:
		return &url.URL{}, new(badRequest("it does not name an http or https address"))
	}
	if r.Method == http.MethodConnect || !isPath(r.Target) {
		return u, new(badRequest("its target is not a path"))
	}
	if r.Method == payload.Message {
		return u, new(badRequest("its method is the policy's name for a WebSocket message"))
	}
	if len(h["Upgrade"]) > 0 && (!isWebSocket(h) || r.Method != http.MethodGet || r.Length != 0) {
		return u, new(badRequest("it asks to switch to a protocol that the gate cannot judge"))
	}
	return u, nil
}

// httpsRedirect is where a plain http navigation to a declared host should go instead, or "".
func (g *Gate) httpsRedirect(req *Request) string {
	if req.URL.Scheme != "http" || req.URL.Port() != "" ||
		(req.Method != http.MethodGet && req.Method != http.MethodHead) ||
		!policy.Navigates(req.Header) || g.policy.DeclaresOrigin(req.URL) {
		return ""
	}
	to := *req.URL
	if to.Scheme = "https"; !g.policy.DeclaresOrigin(&to) {
		return ""
	}
	return to.String()
}

// readAhead reads a body that the policy must see. It also reads any short one, so that half a form is never sent.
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

// finalCheck holds what no Arbiter can allow.
func (g *Gate) finalCheck(req *Request) *policy.Decision {
	if !g.policy.DeclaresOrigin(req.URL) {
		return new(notDeclared(req.URL))
	}
	return bodyFault(req.body.failure())
}
