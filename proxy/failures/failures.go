// Package failures names the failures of allowed requests, says what to do about them, and remembers the latest.
package failures

import (
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/text/weburl"
	"sallyport/proxy/hook"
)

const (
	maxFailures = 1024
	failureLife = 5 * time.Second
)

// Recent remembers why requests have just failed. Through a proxy, the browser itself sees only a broken connection.
type Recent struct {
	any       atomic.Bool
	mu        sync.Mutex
	byAddress map[string]namedFailure
}

type namedFailure struct {
	name string
	at   time.Time
}

// Failed implements [hook.Failures].
func (all *Recent) Failed(at url.URL, f hook.Failure) (fix string) {
	f.Name = exactName(f)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byAddress == nil || len(all.byAddress) >= maxFailures {
		all.byAddress = map[string]namedFailure{}
	}
	all.byAddress[addressKey(&at)] = namedFailure{f.Name, time.Now()}
	all.any.Store(true)
	return fixFor(f)
}

// Answered implements [hook.Failures].
func (all *Recent) Answered(at url.URL) {
	if all.any.Load() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byAddress, addressKey(&at))
		all.any.Store(len(all.byAddress) > 0)
	}
}

// addressKey is short, though an address may not be.
func addressKey(u *url.URL) string {
	const enough = 2048
	text := u.String()
	return strings.Clone(text[:min(len(text), enough)])
}

// Name returns the name that plain Chromium would give the failure which a request for an address has just met,
// such as ERR_CONNECTION_REFUSED, or "".
func (all *Recent) Name(address string) string {
	u, err := weburl.Parse(address)
	if err != nil || !all.any.Load() {
		return ""
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := all.byAddress[addressKey(u)]; time.Since(f.at) < failureLife {
		return f.name
	}
	return ""
}
