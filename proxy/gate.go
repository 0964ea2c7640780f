// Package proxy is the network gate: the browser's only way out. It ends TLS, has every
// request decided, and passes on what is allowed unchanged.
package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elazarl/goproxy"
	"golang.org/x/net/netutil"

	"sallyport/internal/quickio"
	"sallyport/internal/standin"
	"sallyport/policy"
)

const (
	maxConnections = 1024            // for each listener; more wait to be accepted
	maxHeaderBytes = 2<<20 + 256<<10 // Chromium's longest URL, and headers
	headerTimeout  = time.Minute
	idleTimeout    = 5 * time.Minute
	closeTimeout   = 5 * time.Second

	// The connection's window exceeds those of all its streams together, so that held
	// uploads cannot stall other requests.
	maxStreams       = 250
	streamWindow     = 128 << 10
	connectionWindow = 32 << 20
	maxFrame         = 64 << 10
)

// Config is what a Gate needs.
type Config struct {
	Policy  *policy.Policy
	Arbiter Arbiter
	// SpoolDir holds large request bodies, as unlinked files. "" is the system's temporary folder.
	SpoolDir string
	// EditPage, if set, may change each HTML page that a tab loads.
	EditPage PageEditor
	// StandIns is the key of the cookies that the agent's own requests carry. Without it, none opens.
	StandIns *standin.Key
}

// Gate is the network gate of one run.
type Gate struct {
	policy   *policy.Policy
	arbiter  Arbiter
	editPage PageEditor
	identity *identity
	upstream *upstream
	spool    *spool
	front    *goproxy.ProxyHttpServer
	server   *http.Server // serves the browser's connections, and again the tunnels inside them
	tunnels  *tunnelListener
	lastID   atomic.Uint64

	narrowing  narrowing
	posted     postedPages
	unanswered sync.Map // a channel for each write under way, which closes at its answer

	authority *identity // for the agent's own clients
	standIns  *standin.Key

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
	roots, err := trustedRoots(c.Policy.Upstream.CAFile)
	if err != nil {
		return nil, err
	}
	g := &Gate{policy: c.Policy, arbiter: c.Arbiter, editPage: c.EditPage, identity: key.identity, spool: newSpool(c.SpoolDir)}
	if g.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	g.standIns = cmp.Or(c.StandIns, standin.NewKey(nil))
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.upstream = newUpstream(newDialer(g.ctx, c.Policy, roots))
	g.front = newFront(g.openTunnel)
	g.tunnels = newTunnelListener(g.ctx)
	// No read or write timeout: either would cut held requests and streams.
	g.server = &http.Server{
		Handler:                      http.HandlerFunc(g.handle),
		BaseContext:                  func(net.Listener) context.Context { return g.ctx },
		ConnContext:                  withBrowserConn,
		ConnState:                    g.watchForGarbage,
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     quietLog,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          maxStreams,
			MaxReceiveBufferPerStream:     streamWindow,
			MaxReceiveBufferPerConnection: connectionWindow,
			MaxReadFrameSize:              maxFrame,
		},
	}
	go func() { _ = g.server.Serve(g.tunnels) }() // fails only when the gate closes
	return g, nil
}

// Check reports what would keep New from making a gate for p.
func Check(p *policy.Policy) error {
	_, err := trustedRoots(p.Upstream.CAFile)
	return err
}

// SPKI is the value for Chromium's --ignore-certificate-errors-spki-list.
func (g *Gate) SPKI() string { return g.identity.spki }

// Serve accepts the browser's proxy connections, and returns nil when l or the gate closes.
// It may run on several listeners at once. It closes l.
func (g *Gate) Serve(l net.Listener) error { return g.ServeWith(l, &Key{g.identity}) }

// ServeWith is Serve for a browser that trusts key, and not the gate's own.
func (g *Gate) ServeWith(l net.Listener, key *Key) error {
	err := g.server.Serve(browserListener{netutil.LimitListener(quickio.Listener(l), maxConnections), g.ctx, key.identity})
	if errors.Is(err, http.ErrServerClosed) || errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// Close ends every request, tunnel and WebSocket, and waits until the Arbiter has heard of them.
func (g *Gate) Close() error {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	_ = g.server.Close() // a listener's owner may have closed it already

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

// quietLog keeps net/http's remarks, which quote peers, off the terminal. The Arbiter hears
// of those failures anyway; only a panic would otherwise go unseen.
var quietLog = log.New(panicsOnly{}, "", 0)

type panicsOnly struct{}

func (panicsOnly) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("http: panic")) || bytes.HasPrefix(line, []byte("http2: panic")) {
		log.Printf("sallyport: the network gate dropped a request: %q", line)
	}
	return len(line), nil
}
