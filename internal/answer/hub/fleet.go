package hub

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/text/plaintext"
)

const (
	// MaxServers bounds the addresses that are given, and those of each Service.
	MaxServers = 128 //limit:hub-servers
	lookupTime = 5 * time.Second
)

// Config says where the servers are.
type Config struct {
	Servers  []*url.URL // each is one server
	Services []*url.URL // each address of the host is a server
	Resolver *net.Resolver
	Interval time.Duration // between a server's probes, and between a Service's look-ups
	Report   func(State)   // hears of each change
}

// Trust is what a reload replaces.
type Trust struct {
	Secret string
	Roots  *x509.CertPool // nil for the system's
}

// Fleet is the servers of a hub.
type Fleet struct {
	config        Config
	trust         atomic.Pointer[Trust]
	duplicateWait time.Duration // for another server to show a question of the same id

	mu          sync.Mutex
	servers     map[*server]bool
	changed     chan struct{}
	serverByRun map[string]*server // by run, where it was found
}

// Start watches the servers until ctx ends.
func Start(ctx context.Context, c Config, t Trust) *Fleet {
	f := &Fleet{config: c, duplicateWait: 200 * time.Millisecond, servers: map[*server]bool{}, changed: make(chan struct{}), serverByRun: map[string]*server{}}
	f.Trust(t)
	for _, base := range c.Servers {
		go f.add(ctx, base, base.Host, nil).watch()
	}
	for _, base := range c.Services {
		unresolved := f.add(ctx, base, base.Host, notResolved(errors.New("no answer yet")))
		go f.track(ctx, base, unresolved)
	}
	return f
}

// Trust holds for calls and connections from now on.
func (f *Fleet) Trust(t Trust) { f.trust.Store(&t) }

func (f *Fleet) add(ctx context.Context, base *url.URL, address string, problem *Problem) *server {
	s := &server{name: address, fleet: f, consoleConn: newConsoleConn(base, address, func() *x509.CertPool { return f.trust.Load().Roots })}
	s.listed, s.remove = context.WithCancelCause(ctx)
	s.set(problem)
	f.change(func() { f.servers[s] = true })
	return s
}

func (f *Fleet) drop(s *server) {
	f.change(func() {
		delete(f.servers, s)
		maps.DeleteFunc(f.serverByRun, func(_ string, home *server) bool { return home == s })
	})
	s.remove(errRemoved)
}

func (f *Fleet) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
	close(f.changed)
	f.changed = make(chan struct{})
}

// list also returns a channel that closes when a server comes, goes or is slow.
func (f *Fleet) list() ([]*server, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Keys(f.servers), func(x, y *server) int { return cmp.Compare(x.name, y.name) }), f.changed
}

// track keeps a server for each address of a Service. While the name fails, the last ones stay,
// and unresolved stands for those that may be missing: a server of that name that is down.
func (f *Fleet) track(ctx context.Context, base *url.URL, unresolved *server) {
	pods := map[string]*server{}
	for failing := false; ; {
		addresses, err := f.lookUp(ctx, base)
		if ctx.Err() != nil {
			return
		}
		switch {
		case err == nil:
			f.match(ctx, base, pods, addresses)
			if unresolved != nil {
				f.drop(unresolved)
				unresolved = nil
			}
		case unresolved == nil:
			unresolved = f.add(ctx, base, base.Host, notResolved(err))
		default:
			unresolved.set(notResolved(err))
		}
		if err != nil && !failing {
			f.config.Report(stateOf(base.Host, notResolved(err)))
		} else if err == nil && failing {
			f.config.Report(stateOf(base.Host, nil))
		}
		if failing = err != nil; !sleep(ctx, f.config.Interval) {
			return
		}
	}
}

func (f *Fleet) match(ctx context.Context, base *url.URL, pods map[string]*server, addresses []string) {
	for _, address := range addresses {
		if pods[address] == nil {
			pods[address] = f.add(ctx, base, address, nil)
			go pods[address].watch()
		}
	}
	for address, s := range pods {
		if !slices.Contains(addresses, address) {
			delete(pods, address)
			f.drop(s)
			f.config.Report(stateOf(address, errRemoved))
		}
	}
}

// lookUp takes one family of addresses, since a dual-stack Service lists each pod in both.
func (f *Fleet) lookUp(ctx context.Context, base *url.URL) (addresses []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	found, err := f.config.Resolver.LookupNetIP(ctx, "ip", base.Hostname())
	hasV4 := slices.ContainsFunc(found, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	for _, ip := range found {
		if ip = ip.Unmap(); ip.Is4() == hasV4 {
			addresses = append(addresses, net.JoinHostPort(ip.String(), base.Port()))
		}
	}
	if len(addresses) > MaxServers {
		return nil, fmt.Errorf("it has %d addresses, and a hub takes %d", len(addresses), MaxServers)
	}
	return addresses, err
}

func notResolved(err error) *Problem {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(dns.Err)
	}
	return &Problem{http.StatusBadGateway, "not_resolved", "The name gives no servers: " + plaintext.Line(err.Error(), maxText) + ".", "Check the Service's name, and that it has pods."}
}
