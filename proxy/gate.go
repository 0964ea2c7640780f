// Package proxy is the network gate: the browser's only way out. It ends TLS, has every
// request decided, and passes on what is allowed unchanged.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elazarl/goproxy"

	"sallyport/policy"
	"sallyport/proxy/hook"
	"sallyport/proxy/internal/origintls"
)

const (
	maxConnections = 1024 // for each listener; more wait to be accepted //limit:browser-connections
	headerTimeout  = time.Minute
	idleTimeout    = 5 * time.Minute
	closeTimeout   = 5 * time.Second
)

// Config is what a Gate needs.
type Config struct {
	Policy  *policy.Policy
	Arbiter Arbiter
	// SpoolDir holds large request bodies, as unlinked files. "" is the system's temporary folder.
	SpoolDir string
	Hooks    hook.Set
	// What the policy's files hold: PEM that is trusted beside the system's roots, and certificates by host as in a URL.
	Authorities        []byte
	ClientCertificates map[string]*tls.Certificate
}

// Gate is the network gate of one run.
type Gate struct {
	policy   *policy.Policy
	arbiter  Arbiter
	hooks    hook.Set
	identity *identity
	upstream *upstream
	spool    *spool
	connects *goproxy.ProxyHttpServer
	lastID   atomic.Uint64

	responseTimeout time.Duration

	restriction restriction
	redirects   redirects
	unanswered  sync.Map // a channel for each write under way, which closes at its answer

	authority *identity // for the agent's own clients

	ctx    context.Context // ends at Close, and every request and connection with it
	cancel context.CancelFunc
	mu     sync.RWMutex // orders Close against busy.Add
	busy   sync.WaitGroup
}

// New makes a gate with a fresh key. The caller must Close it.
func New(c Config) (*Gate, error) {
	if c.Policy == nil || c.Arbiter == nil {
		return nil, errors.New("the network gate needs a policy and an arbiter")
	}
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	roots := trustedRoots(c.Authorities)
	g := &Gate{policy: c.Policy, arbiter: c.Arbiter, hooks: c.Hooks, identity: key.identity, spool: newSpool(c.SpoolDir)}
	if g.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.upstream = &upstream{dialer: newDialer(g.ctx, c.Policy, roots), tls: origintls.NewClient(roots, g.fetchIssuer), certificates: c.ClientCertificates}
	g.connects, g.responseTimeout = newConnectHandler(), responseTimeout
	return g, nil
}

// SPKI is the value for Chromium's --ignore-certificate-errors-spki-list.
func (g *Gate) SPKI() string { return g.identity.spki }

// Close ends every request, tunnel and WebSocket, and waits until the Arbiter has heard of them.
func (g *Gate) Close() error {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()

	idle := make(chan struct{})
	go func() { g.busy.Wait(); close(idle) }()
	select {
	case <-idle:
		return nil
	case <-time.After(closeTimeout):
		return fmt.Errorf("the network gate closed, but a request was still being decided after %v", closeTimeout)
	}
}

// enter reports whether the gate is open. If so, Close waits for a call of g.busy.Done.
func (g *Gate) enter() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.busy.Add(1)
	return true
}
