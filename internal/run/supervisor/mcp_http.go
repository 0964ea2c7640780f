package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/token"
	"sallyport/policy"
)

const (
	maxToolBody      = 1 << 20
	toolWriteTimeout = 30 * time.Second
	sessionHeader    = "Mcp-Session-Id"
)

// serveMCP is the route of MCP's streamable HTTP.
func (d *toolDesk) serveMCP(w http.ResponseWriter, r *http.Request, v endpoint.MCPVisit) {
	p, t, admitted := d.admit(w, v)
	if !admitted {
		return
	}
	// Progress goes with its call's answer and nothing is sent unasked, so GET has no stream to offer.
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		turnAway(w, http.StatusMethodNotAllowed, policy.ReasonBadRequest, "This is MCP's streamable HTTP. Send each message as a POST.")
		return
	}
	body, taken := takeBody(w, r)
	if !taken {
		return
	}
	id := r.Header.Get(sessionHeader)
	s := d.find(id, p, t)
	switch {
	case isSessionless(r):
		name, connects := clientOf(r, body)
		if connects {
			d.endNamed(p, t, func(s *toolSession) bool { return s.name == name && s.spent() })
		}
		d.serveOpened(w, r, p, t, v.User(), name)
	case r.Method == http.MethodDelete && id == "" && d.endNamed(p, t, func(s *toolSession) bool { return s.name.session == sessionInAddress(r) }):
		w.WriteHeader(http.StatusNoContent)
	case s == nil && (id != "" || r.Method == http.MethodDelete):
		turnAway(w, http.StatusNotFound, policy.ReasonNotAdmitted, "This token has no such session, or it has ended. Start a new one. Behind a load balancer, keep a client with one service.")
	case r.Method == http.MethodDelete:
		s.close(endedByClient)
		w.WriteHeader(http.StatusNoContent)
	case s != nil:
		s.serve(w, r)
	default:
		d.serveOpened(w, r, p, t, v.User(), clientName{})
	}
}

func (d *toolDesk) serveOpened(w http.ResponseWriter, r *http.Request, p *pool, t token.Token, user string, name clientName) {
	s, err := d.open(p, t, user, name)
	switch {
	case errors.Is(err, errTooManySessions):
		p.current.Load().Counters.Blocked("cdp", policy.ReasonLimit)
		w.Header().Set("Retry-After", "5")
		turnAway(w, http.StatusServiceUnavailable, policy.ReasonLimit, fmt.Sprintf("This token has %d sessions in use. End one, then try again.", maxToolSessions))
	case err != nil:
		endpoint.Fail(w, err)
	default:
		s.serve(w, r)
		if s.id.Load() == nil && !s.sessionless() { // It was no initialize, so nothing can name the session again.
			s.close(endedByClient)
		}
	}
}

// admit tells nothing of the policies to a peer without a token.
func (d *toolDesk) admit(w http.ResponseWriter, v endpoint.MCPVisit) (p *pool, t token.Token, admitted bool) {
	tokens, digest := d.readTokens(), token.Digest(v.Bearer)
	at := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Digest == digest && !t.Personal() })
	if at >= 0 {
		t = tokens[at]
	}
	d.service.mu.Lock()
	p = d.service.pools[v.Policy]
	d.service.mu.Unlock()
	status, refusal := http.StatusUnauthorized, policy.Decision{Reason: policy.ReasonNotAdmitted}
	switch {
	case at < 0:
		refusal.Message = "No valid MCP token was sent."
		refusal.Fix = "Make one with `sallyport token create`, and send it in the header Authorization: Bearer TOKEN."
	case t.Expired(token.Now()):
		refusal.Message, refusal.Fix = "The token has expired.", "Ask for a new one."
	case t.Policy != v.Policy:
		status = http.StatusForbidden
		refusal.Message, refusal.Fix = fmt.Sprintf("The token opens only the policy %q.", t.Policy), "Use /p/"+url.PathEscape(t.Policy)+"/mcp."
	case p == nil:
		status = http.StatusNotFound
		refusal.Message, refusal.Fix = fmt.Sprintf("No policy named %q is served here.", t.Policy), "Ask for a token of one that is."
	default:
		return p, t, true
	}
	if p != nil {
		p.current.Load().Counters.Blocked("cdp", refusal.Reason)
	}
	d.service.notices.Blocked("cdp", "an MCP request", refusal)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sallyport"`)
	}
	w.Header().Set("Connection", "close")
	turnAway(w, status, refusal.Reason, refusal.Message+" "+refusal.Fix)
	return nil, t, false
}

// takeBody reads the body under the endpoint's deadline, and then lifts that: a held call may wait long.
func takeBody(w http.ResponseWriter, r *http.Request) (body []byte, taken bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxToolBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		turnAway(w, http.StatusRequestEntityTooLarge, policy.ReasonLimit, fmt.Sprintf("A message has at most %d MiB. Send less at once.", maxToolBody>>20))
		return nil, false
	}
	if err != nil {
		turnAway(w, http.StatusBadRequest, policy.ReasonBadRequest, "The body did not arrive in time. Send it again.")
		return nil, false
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // It fails only if the client has gone.
	w.Header().Del("Connection")
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, true
}

// promptWriter gives up on a client that has stopped reading, which would else keep its session from ending.
type promptWriter struct{ http.ResponseWriter }

func (w promptWriter) Write(data []byte) (int, error) {
	w.renew()
	return w.ResponseWriter.Write(data)
}

func (w promptWriter) renew() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(toolWriteTimeout))
}

// Unwrap lets the SDK flush each event.
func (w promptWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
