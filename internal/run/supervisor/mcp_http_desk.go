package supervisor

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/token"
	"sallyport/policy"
)

const (
	maxToolSessions = 64 // of one token
	sweepEvery      = 250 * time.Millisecond
)

var errTooManySessions = errors.New("the token has too many sessions")

// toolDesk holds a service's MCP sessions.
type toolDesk struct {
	service *Service
	tokens  *token.Store

	mu       sync.Mutex
	sessions map[*toolSession]bool
	sweeping bool
	trouble  string // with the token file, as last logged
}

func newToolDesk(s *Service) *toolDesk {
	return &toolDesk{service: s, tokens: token.NewStore(s.config.StateDir), sessions: map[*toolSession]bool{}}
}

// readTokens gives none if the file cannot be trusted, and says so once.
func (d *toolDesk) readTokens() []token.Token {
	tokens, err := d.tokens.List()
	var trouble string
	if err != nil {
		tokens, trouble = nil, err.Error()
	}
	d.mu.Lock()
	fresh := trouble != "" && trouble != d.trouble
	d.trouble = trouble
	d.mu.Unlock()
	if fresh {
		d.service.notices.Warn("no MCP client is admitted: %s", trouble)
	}
	return tokens
}

// find returns a session only to the token that opened it.
func (d *toolDesk) find(id string, p *pool, t token.Token) *toolSession {
	d.mu.Lock()
	defer d.mu.Unlock()
	for s := range d.sessions {
		if own := s.id.Load(); s.token.Digest == t.Digest && s.pool == p && own != nil && *own == id {
			return s
		}
	}
	return nil
}

// open returns a new session, or the one that has this name.
func (d *toolDesk) open(p *pool, t token.Token, user string, name clientName) (*toolSession, error) {
	p.mu.Lock()
	draining := p.draining
	p.mu.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	switch found := d.named(p, t, func(s *toolSession) bool { return s.name == name }); {
	case len(found) > 0:
		return found[0], nil
	case draining:
		p.current.Load().Counters.Blocked("sandbox", policy.ReasonDraining)
		return nil, endpoint.ErrDraining
	case !d.makeRoom(t):
		return nil, errTooManySessions
	}
	s := newToolSession(d, p, t, user, name)
	d.sessions[s] = true
	if !d.sweeping {
		d.sweeping = true
		go d.sweep()
	}
	return s, nil
}

// makeRoom lets the longest unused session without a browser lapse, since many clients leave without a word. It needs mu.
func (d *toolDesk) makeRoom(t token.Token) bool {
	var oldest *toolSession
	var longest time.Duration
	count, now := 0, time.Now()
	for s := range d.sessions {
		if s.token.Digest != t.Digest {
			continue
		}
		count++
		if idle, browsing := s.idleFor(now); !browsing && idle > longest && (s.id.Load() != nil || s.sessionless()) {
			oldest, longest = s, idle
		}
	}
	if count >= maxToolSessions && oldest != nil {
		delete(d.sessions, oldest)
		go oldest.close(endedIdle)
		count--
	}
	return count < maxToolSessions
}

func (d *toolDesk) remove(s *toolSession) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sessions, s)
}

// sweep ends the sessions that may not go on. It runs while there are any.
func (d *toolDesk) sweep() {
	for {
		time.Sleep(sweepEvery)
		d.mu.Lock()
		sessions := slices.Collect(maps.Keys(d.sessions)) // Before the tokens are read, so that none has a newer one.
		d.sweeping = len(sessions) > 0
		d.mu.Unlock()
		if len(sessions) == 0 {
			return
		}
		valid, now := map[string]token.Token{}, token.Now()
		for _, t := range d.readTokens() {
			valid[t.Digest] = t
		}
		for _, s := range sessions {
			if last, over := s.overdue(valid[s.token.Digest], now); over {
				d.remove(s)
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
