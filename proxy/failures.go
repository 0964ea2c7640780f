package proxy

import (
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/text/weburl"
)

const (
	maxFailures = 1024
	failureLife = 5 * time.Second
)

// failures remembers why requests have just failed. Through a proxy, the browser itself sees only a broken connection.
type failures struct {
	any       atomic.Bool
	mu        sync.Mutex
	byAddress map[string]namedFailure
}

type namedFailure struct {
	name string
	at   time.Time
}

func (all *failures) note(u *url.URL, name string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byAddress == nil || len(all.byAddress) >= maxFailures {
		all.byAddress = map[string]namedFailure{}
	}
	all.byAddress[addressKey(u)] = namedFailure{name, time.Now()}
	all.any.Store(true)
}

func (all *failures) forget(u *url.URL) {
	if all.any.Load() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byAddress, addressKey(u))
		all.any.Store(len(all.byAddress) > 0)
	}
}

// addressKey is short, though an address may not be.
func addressKey(u *url.URL) string {
	const enough = 2048
	text := u.String()
	return strings.Clone(text[:min(len(text), enough)])
}

// FailureOf returns the name that plain Chromium would give the failure which a request for an address has just met,
// such as ERR_CONNECTION_REFUSED, or "".
func (g *Gate) FailureOf(address string) string {
	u, err := weburl.Parse(address)
	if err != nil || !g.failures.any.Load() {
		return ""
	}
	g.failures.mu.Lock()
	defer g.failures.mu.Unlock()
	if f := g.failures.byAddress[addressKey(u)]; time.Since(f.at) < failureLife {
		return f.name
	}
	return ""
}
