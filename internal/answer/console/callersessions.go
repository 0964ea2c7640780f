package console

import (
	"maps"
	"net/http"
	"sync"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
)

var errBadHub = &refusal{http.StatusForbidden, hub.ReasonBadHub, "The server does not accept this hub.", "Give its --hub-secret-file and the hub's --secret-file the same secret."}

// callerSessions gives a session to a caller who proves who they are with each request: by a hub's word, or by a
// personal token. It is the same session each time, since a take-over belongs to one.
type callerSessions struct {
	logins logins // for its limits

	mu  sync.Mutex
	all map[callerKey]*login
}

type callerKey struct {
	grant
	session string
}

func (v *callerSessions) session(g grant, id string) (*login, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	key := callerKey{g, id}
	if p := v.all[key]; p != nil && !p.ended() {
		return p, nil
	}
	p := &login{grant: g}
	if _, err := v.logins.add(p); err != nil {
		return nil, err
	}
	maps.DeleteFunc(v.all, func(_ callerKey, p *login) bool { return p.ended() })
	v.all[key] = p
	return p, nil
}

// TrustHub sets the secret of the hub that may speak for people, or with "" none.
func (s *Server) TrustHub(secret string) { s.hubSecret.Store(&secret) }

// claimsHub is true also for a wrong secret, which hubSession refuses.
func claimsHub(r *http.Request) bool { return len(r.Header.Values(hub.SecretHeader)) > 0 }

func (s *Server) fromHub(r *http.Request) bool {
	secret := s.hubSecret.Load()
	return secret != nil && *secret != "" && digestOf(*secret).matches(r.Header.Get(hub.SecretHeader))
}

// hubSession is for a request that fromHub has passed. A hub cannot speak for a user of this machine.
func (s *Server) hubSession(r *http.Request) (*login, error) {
	c := hub.CallerOf(r.Header)
	g := grant{control.Person{Name: c.Name, UID: -1, Means: c.Means}, role(c.Role)}
	if !plainIdentity(c.Name) || !plainIdentity(c.Means) || len(c.Session) > maxIdentity || g.role != roleViewer && g.role != roleApprover {
		return nil, badRequest("The hub names no person and role.", "Use the same version of Sallyport for the hub and its servers.")
	}
	return s.callerSessions.session(g, c.Session)
}
