package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"sync"
	"time"

	"sallyport/internal/answer/control"
)

const (
	// CodeLife is how long a sign-in link works.
	CodeLife    = 5 * time.Minute //limit:link-life
	sessionLife = 12 * time.Hour  //limit:session-life

	maxLoginsEach = 32   // of one person in one role; the oldest gives way //limit:sessions-each
	maxLogins     = 4096 // of one role, so that viewers cannot keep approvers out
)

type role string

const (
	roleViewer   role = "viewer"
	roleApprover role = "approver"
)

// grant is a person in a role.
type grant struct {
	person control.Person
	role   role
}

// digest stands for a secret. The time that a look-up by digest takes says nothing of the secret.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func (d digest) matches(secret string) bool {
	offered := digestOf(secret)
	return subtle.ConstantTimeCompare(d[:], offered[:]) == 1
}

// login is a sign-in code or a session.
type login struct {
	grant
	expires time.Time
	valid   context.Context // ends when the login does
	revoke  context.CancelFunc

	used   bool   // of a code; guarded by its logins
	cookie digest // a session's second secret
	signOn grant  // what the proxy vouched for when the session was made
}

// The clock of a timer stands still while a laptop sleeps, so the wall clock is asked too.
func (p *login) ended() bool { return p.valid.Err() != nil || time.Now().Round(0).After(p.expires) }

// logins keeps each by the digest of their secret.
type logins struct {
	life time.Duration

	mu  sync.Mutex
	all map[digest]*login
}

func (ps *logins) add(fresh *login) (secret string, err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.all == nil {
		ps.all = map[digest]*login{}
	}
	// An ended login stays until its room is needed, so that a link can say what became of it.
	maps.DeleteFunc(ps.all, func(_ digest, p *login) bool { return len(ps.all) >= maxLogins && p.ended() })
	var oldest *login
	own, inRole := 0, 0
	for _, p := range ps.all {
		if p.role != fresh.role || p.ended() {
			continue
		}
		if inRole++; p.grant == fresh.grant {
			if own++; oldest == nil || p.expires.Before(oldest.expires) {
				oldest = p
			}
		}
	}
	if own >= maxLoginsEach {
		oldest.revoke()
	} else if inRole >= maxLogins {
		return "", errTooMany
	}
	secret, fresh.expires = rand.Text(), time.Now().Add(ps.life)
	fresh.valid, fresh.revoke = context.WithDeadline(context.Background(), fresh.expires)
	ps.all[digestOf(secret)] = fresh
	return secret, nil
}

func (ps *logins) find(secret string) *login {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.all[digestOf(secret)]; p != nil && !p.ended() {
		return p
	}
	return nil
}

// spend finds a code for one caller only, or says why not.
func (ps *logins) spend(secret string) (*login, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.all[digestOf(secret)]
	switch {
	case p == nil:
		return nil, errBadCode
	case p.used:
		return nil, errUsedCode
	case p.ended():
		return nil, errExpiredCode
	}
	p.used = true
	p.revoke()
	return p, nil
}
