package mcphttp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/internal/service/token"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
)

const (
	maxRequests    = 32               // of one session at once //limit:mcp-requests
	idleWithRun    = 15 * time.Minute // it holds a browser and a slot //limit:idle-with-run
	idleWithoutRun = 24 * time.Hour   //limit:idle-without-run
	// requestHeader ties a call to its HTTP request: the SDK hands on a request's headers, but not its context.
	requestHeader = "Sallyport-Request"
)

// session is one MCP session over HTTP, with at most one run.
type session struct {
	owner   *Sessions
	pool    *pool.Pool
	token   token.Token
	caller  string
	name    clientName
	offered policy.MCP // as the client was told

	server   *sdk.Server
	handler  http.Handler // its own, which so knows no other session
	closeRun func()
	id       atomic.Pointer[string] // set by initialize
	held     atomic.Bool            // a person has paused or taken over the run
	closing  sync.Once

	mu       sync.Mutex
	requests map[string]context.Context
	calls    int
	used     time.Time
	run      *supervisor.Run
	last     *audit.Event // set when the session ends
}

func newSession(m *Sessions, p *pool.Pool, t token.Token, user string, name clientName) *session {
	base := p.Current()
	s := &session{
		owner: m, pool: p, token: t, name: name, caller: "token " + t.Name, offered: offeredBy(base.Policy),
		requests: map[string]context.Context{}, used: time.Now(),
	}
	if user != "" {
		s.caller += ", sent by " + user // so that commits.self_approval can bar them
	}
	s.server, s.closeRun = mcp.NewServer(mcp.Config{
		Policy: base.Policy, StateDir: base.StateDir, Caller: "token " + t.ID(), Version: m.version,
		Reader: t.Role != token.Author, Start: s.start, Admit: s.spend,
	})
	s.server.AddReceivingMiddleware(s.follow)
	// A page that rebinds a name to us has no token, and a proxy on loopback passes on its own Host.
	s.handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.server },
		&sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, Stateless: s.sessionless()})
	return s
}

// offeredBy leaves out the cap, which is read at each call.
func offeredBy(p *policy.Policy) policy.MCP {
	offered := p.MCP
	offered.DailyCap = 0
	return offered
}

func (s *session) outdated(p *policy.Policy) bool {
	return !reflect.DeepEqual(s.offered, offeredBy(p))
}

func (s *session) serve(w http.ResponseWriter, r *http.Request) {
	key := rand.Text()
	s.mu.Lock()
	full := len(s.requests) >= maxRequests
	if !full {
		s.requests[key] = r.Context()
	}
	s.mu.Unlock()
	if full {
		w.Header().Set("Retry-After", "5")
		endpoint.Refuse(w, http.StatusServiceUnavailable, policy.ReasonLimit, "This session has too many requests open. Wait for one to end.")
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.requests, key)
	}()
	r = r.Clone(r.Context())
	r.Header.Set(requestHeader, key)
	r.Header.Del("Authorization")
	out := deadlineWriter{w}
	defer out.renew() // for the end of the stream
	s.handler.ServeHTTP(out, r)
}

// follow learns the session's id, and ends a call whose request has dropped, since its answer could reach nobody.
// Only calls count as use: a client's pings must not keep a browser.
func (s *session) follow(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method != "tools/call" {
			result, err := next(ctx, method, req)
			if method == "initialize" && err == nil {
				s.id.Store(new(req.GetSession().ID()))
			}
			return result, err
		}
		ended := s.runEnded()
		s.mu.Lock()
		request := s.requests[req.GetExtra().Header.Get(requestHeader)]
		s.calls++
		s.mu.Unlock()
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.calls--; !ended {
				s.used = time.Now()
			}
		}()
		if request == nil {
			return nil, context.Canceled
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(request, cancel)()
		return next(ctx, method, req)
	}
}

// spend counts a call against the token's day.
func (s *session) spend() error {
	base, now := s.pool.Current(), token.Now()
	limit := s.token.DailyCap
	if limit == 0 {
		limit = base.Policy.MCP.DailyCap
	}
	err := token.Spend(base.StateDir, s.token, limit, now)
	if err == nil {
		return nil
	}
	d := policy.Decision{
		Reason:  policy.ReasonLimit,
		Message: fmt.Sprintf("The token %q has made its %d calls of the day. The count resets at %s.", s.token.Name, limit, token.Reset(now).Format(time.RFC3339)),
		Fix:     "Wait until then, or ask for a token with a higher --daily-cap.",
	}
	logged := d
	if !errors.Is(err, token.ErrCapReached) {
		d = policy.Decision{Reason: policy.ReasonNotRecorded, Message: "The call could not be counted, so it was not made.", Fix: "Ask the operator to look at the service's log."}
		logged = policy.Decision{Reason: d.Reason, Message: "It could not be counted: " + err.Error()}
	}
	base.Counters.Blocked("cdp", d.Reason)
	s.owner.notices.Blocked("cdp", s.token.Name+"'s MCP call", logged)
	return &drive.Refusal{Reason: d.Reason, Message: d.Message + " " + d.Fix}
}

// idleFor is 0 while a call is under way, or a question or a person holds the run.
func (s *session) idleFor(now time.Time) (idle time.Duration, browsing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	browsing = s.run != nil && s.run.Context().Err() == nil
	if browsing {
		if open, _ := s.run.Queue().Questions(); len(open) > 0 || s.held.Load() {
			s.used = now
		}
	}
	if s.calls > 0 {
		return 0, browsing
	}
	return now.Sub(s.used), browsing
}

// overdue says whether the session must end, and why. stored is its token as the file has it now.
func (s *session) overdue(stored token.Token, now time.Time) (last audit.Event, over bool) {
	retired := s.pool.Retired()
	idle, browsing := s.idleFor(now)
	switch {
	case stored.Digest == "" || stored.Role != s.token.Role || stored.Policy != s.token.Policy:
		return endedRevoked, true
	case stored.Expired(now):
		return endedExpired, true
	case retired, !browsing && s.outdated(s.pool.Current().Policy):
		return endedByReload, true
	}
	return endedIdle, idle >= idleWithoutRun || (browsing || s.runEnded()) && idle >= idleWithRun
}

// close returns when the run's record is whole and its slot is free.
func (s *session) close(last audit.Event) {
	s.closing.Do(func() {
		s.owner.remove(s)
		s.mu.Lock()
		s.last = &last
		r := s.run
		s.mu.Unlock()
		if r != nil && last.Reason != "" {
			r.Halt(last)
		}
		s.closeRun()
		for open := range s.server.Sessions() {
			_ = open.Close() // Its client may have gone.
		}
	})
}
