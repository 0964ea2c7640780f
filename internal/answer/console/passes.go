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
	CodeLife    = 5 * time.Minute
	sessionLife = 12 * time.Hour

	maxPassesEach = 32   // of one person in one role; the oldest gives way
	maxPasses     = 4096 // of one role, so that viewers cannot keep approvers out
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

// pass is a sign-in code or a session.
type pass struct {
	grant
	expires time.Time
	valid   context.Context // ends when the pass does
	revoke  context.CancelFunc

	used   bool   // of a code; guarded by its passes
	cookie digest // a session's second secret
	signOn grant  // what the proxy vouched for when the session was made
}

// The clock of a timer stands still while a laptop sleeps, so the wall clock is asked too.
func (p *pass) ended() bool { return p.valid.Err() != nil || time.Now().Round(0).After(p.expires) }

// passes keeps passes by the digest of their secret.
type passes struct {
	life time.Duration

	mu  sync.Mutex
	all map[digest]*pass
}

func (ps *passes) add(fresh *pass) (secret string, err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.all == nil {
		ps.all = map[digest]*pass{}
	}
	// An ended pass stays until its room is needed, so that a link can say what became of it.
	maps.DeleteFunc(ps.all, func(_ digest, p *pass) bool { return len(ps.all) >= maxPasses && p.ended() })
	var oldest *pass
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
	if own >= maxPassesEach {
		oldest.revoke()
	} else if inRole >= maxPasses {
		return "", errTooMany
	}
	secret, fresh.expires = rand.Text(), time.Now().Add(ps.life)
	fresh.valid, fresh.revoke = context.WithDeadline(context.Background(), fresh.expires)
	ps.all[digestOf(secret)] = fresh
	return secret, nil
}

func (ps *passes) find(secret string) *pass {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.all[digestOf(secret)]; p != nil && !p.ended() {
		return p
	}
	return nil
}

// spend finds a code for one caller only, or says why not.
func (ps *passes) spend(secret string) (*pass, error) {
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
