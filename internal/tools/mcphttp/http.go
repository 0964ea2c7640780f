package mcphttp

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
	"sallyport/internal/service/pool"
	"sallyport/internal/service/token"
	"sallyport/policy"
)

const (
	maxBody       = 1 << 20 //limit:mcp-body
	writeTimeout  = 30 * time.Second
	sessionHeader = "Mcp-Session-Id"
)

// Serve is the route of MCP's streamable HTTP.
func (m *Sessions) Serve(w http.ResponseWriter, r *http.Request, v endpoint.MCPRequest) {
	p, t, admitted := m.admit(w, v)
	if !admitted {
		return
	}
	// Progress goes with its call's answer and nothing is sent unasked, so GET has no stream to offer.
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		endpoint.Refuse(w, http.StatusMethodNotAllowed, policy.ReasonBadRequest, "This is MCP's streamable HTTP. Send each message as a POST.")
		return
	}
	body, taken := takeBody(w, r)
	if !taken {
		return
	}
	id := r.Header.Get(sessionHeader)
	s := m.find(id, p, t)
	switch {
	case isSessionless(r):
		name, connects := clientOf(r, body)
		if connects {
			m.endNamed(p, t, func(s *session) bool { return s.name == name && s.runEnded() })
		}
		m.serveOpened(w, r, p, t, v.User(), name)
	case r.Method == http.MethodDelete && id == "" && m.endNamed(p, t, func(s *session) bool { return s.name.session == sessionInAddress(r) }):
		w.WriteHeader(http.StatusNoContent)
	case s == nil && (id != "" || r.Method == http.MethodDelete):
		endpoint.Refuse(w, http.StatusNotFound, policy.ReasonNotAdmitted, "This token has no such session, or it has ended. Start a new one. Behind a load balancer, keep a client with one service.")
	case r.Method == http.MethodDelete:
		s.close(endedByClient)
		w.WriteHeader(http.StatusNoContent)
	case s != nil:
		s.serve(w, r)
	default:
		m.serveOpened(w, r, p, t, v.User(), clientName{})
	}
}

func (m *Sessions) serveOpened(w http.ResponseWriter, r *http.Request, p *pool.Pool, t token.Token, user string, name clientName) {
	s, err := m.open(p, t, user, name)
	switch {
	case errors.Is(err, errTooManySessions):
		p.Current().Counters.Blocked("cdp", policy.ReasonLimit)
		w.Header().Set("Retry-After", "5")
		endpoint.Refuse(w, http.StatusServiceUnavailable, policy.ReasonLimit, fmt.Sprintf("This token has %d sessions in use. End one, then try again.", maxSessions))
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
func (m *Sessions) admit(w http.ResponseWriter, v endpoint.MCPRequest) (p *pool.Pool, t token.Token, admitted bool) {
	tokens, digest := m.readTokens(), token.Digest(v.Bearer)
	at := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Digest == digest && !t.Personal() })
	if at >= 0 {
		t = tokens[at]
	}
	p = m.pools.Find(v.Policy)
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
		p.Current().Counters.Blocked("cdp", refusal.Reason)
	}
	m.notices.Blocked("cdp", "an MCP request", refusal)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sallyport"`)
	}
	w.Header().Set("Connection", "close")
	endpoint.Refuse(w, status, refusal.Reason, refusal.Message+" "+refusal.Fix)
	return nil, t, false
}

// takeBody reads the body under the endpoint's deadline, and then lifts that: a held call may wait long.
func takeBody(w http.ResponseWriter, r *http.Request) (body []byte, taken bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		endpoint.Refuse(w, http.StatusRequestEntityTooLarge, policy.ReasonLimit, fmt.Sprintf("A message has at most %d MiB. Send less at once.", maxBody>>20))
		return nil, false
	}
	if err != nil {
		endpoint.Refuse(w, http.StatusBadRequest, policy.ReasonBadRequest, "The body did not arrive in time. Send it again.")
		return nil, false
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // It fails only if the client has gone.
	w.Header().Del("Connection")
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, true
}

// deadlineWriter gives up on a client that has stopped reading, which would else keep its session from ending.
type deadlineWriter struct{ http.ResponseWriter }

func (w deadlineWriter) Write(data []byte) (int, error) {
	w.renew()
	return w.ResponseWriter.Write(data)
}

func (w deadlineWriter) renew() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// Unwrap lets the SDK flush each event.
func (w deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
