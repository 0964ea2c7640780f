// Package mcphttp serves MCP's streamable HTTP at a service: it admits tokens, and keeps their sessions.
package mcphttp

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/internal/service/token"
	"sallyport/policy"
)

const (
	maxSessions = 64 // of one token //limit:token-sessions
	sweepEvery  = 250 * time.Millisecond
)

var errTooManySessions = errors.New("the token has too many sessions")

// Sessions holds a service's MCP sessions.
type Sessions struct {
	pools   *pool.Set
	notices *notice.Printer
	version string
	tokens  *token.Store

	mu       sync.Mutex
	sessions map[*session]bool
	sweeping bool
	trouble  string // with the token file, as last logged
}

// New returns sessions that run in these pools, for the tokens of a state folder. version is ours, as clients are told it.
func New(pools *pool.Set, notices *notice.Printer, stateDir, version string) *Sessions {
	return &Sessions{pools: pools, notices: notices, version: version, tokens: token.NewStore(stateDir), sessions: map[*session]bool{}}
}

// readTokens gives none if the file cannot be trusted, and says so once.
func (m *Sessions) readTokens() []token.Token {
	tokens, err := m.tokens.List()
	var trouble string
	if err != nil {
		tokens, trouble = nil, err.Error()
	}
	m.mu.Lock()
	fresh := trouble != "" && trouble != m.trouble
	m.trouble = trouble
	m.mu.Unlock()
	if fresh {
		m.notices.Warn("no MCP client is admitted: %s", trouble)
	}
	return tokens
}

// find returns a session only to the token that opened it.
func (m *Sessions) find(id string, p *pool.Pool, t token.Token) *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	for s := range m.sessions {
		if own := s.id.Load(); s.token.Digest == t.Digest && s.pool == p && own != nil && *own == id {
			return s
		}
	}
	return nil
}

// open returns a new session, or the one that has this name.
func (m *Sessions) open(p *pool.Pool, t token.Token, user string, name clientName) (*session, error) {
	draining := m.pools.Draining()
	m.mu.Lock()
	defer m.mu.Unlock()
	switch found := m.named(p, t, func(s *session) bool { return s.name == name }); {
	case len(found) > 0:
		return found[0], nil
	case draining:
		p.Current().Counters.Blocked("sandbox", policy.ReasonDraining)
		return nil, endpoint.ErrDraining
	case !m.makeRoom(t):
		return nil, errTooManySessions
	}
	s := newSession(m, p, t, user, name)
	m.sessions[s] = true
	if !m.sweeping {
		m.sweeping = true
		go m.sweep()
	}
	return s, nil
}

// makeRoom lets the longest unused session without a browser lapse, since many clients leave without a word. It needs mu.
func (m *Sessions) makeRoom(t token.Token) bool {
	var oldest *session
	var longest time.Duration
	count, now := 0, time.Now()
	for s := range m.sessions {
		if s.token.Digest != t.Digest {
			continue
		}
		count++
		if idle, browsing := s.idleFor(now); !browsing && idle > longest && (s.id.Load() != nil || s.sessionless()) {
			oldest, longest = s, idle
		}
	}
	if count >= maxSessions && oldest != nil {
		delete(m.sessions, oldest)
		go oldest.close(endedIdle)
		count--
	}
	return count < maxSessions
}

func (m *Sessions) remove(s *session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, s)
}

// sweep ends the sessions that may not go on. It runs while there are any.
func (m *Sessions) sweep() {
	for {
		time.Sleep(sweepEvery)
		m.mu.Lock()
		sessions := slices.Collect(maps.Keys(m.sessions)) // Before the tokens are read, so that none has a newer one.
		m.sweeping = len(sessions) > 0
		m.mu.Unlock()
		if len(sessions) == 0 {
			return
		}
		valid, now := map[string]token.Token{}, token.Now()
		for _, t := range m.readTokens() {
			valid[t.Digest] = t
		}
		for _, s := range sessions {
			if last, over := s.overdue(valid[s.token.Digest], now); over {
				m.remove(s)
				go s.close(last)
			}
		}
	}
}

// The last lines of a session's run. One with a reason halts the run at once.
var (
	endedByClient = audit.Event{}
	endedIdle     = audit.Event{Message: "The MCP session was idle for too long."}
	endedRevoked  = audit.Event{Reason: string(policy.ReasonStopped), Message: "The run's token was revoked, or can no longer be read."}
	endedExpired  = audit.Event{Reason: string(policy.ReasonStopped), Message: "The run's token expired."}
	endedByReload = audit.Event{Reason: string(policy.ReasonStopped), Message: "A reload removed or changed the run's policy."}
)
