package arbiter

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/scene"
)

const (
	// signInLands is how long after a sign-in the pages that follow belong to the same site.
	signInLands = 15 * time.Second
	maxPlaces   = 4096    // hosts; past that the breaker is simply armed
	maxOpened   = 100_000 // addresses that need no second question
)

// breaker knows whether a run holds something private and has read a page from somewhere else.
// From then on, whatever the agent writes into an address or a field could carry it out.
type breaker struct {
	mu       sync.Mutex
	secret   bool              // the run holds something private
	private  []string          // hosts, and cookie domains with a leading dot, that it came from; "" is any host
	read     map[string]bool   // hosts whose pages were shown
	joined   map[string]string // hosts that a sign-in passed through, to the host where it began
	signIn   signIn
	alarmed  bool
	armed    bool
	opened   map[[sha256.Size]byte]bool
	browsers []scene.Browser
}

type signIn struct {
	tab   scene.Tab
	host  string
	until time.Time
}

// Armed reports whether addresses and typed text wait for a person.
func (a *Arbiter) Armed() bool {
	a.breaker.mu.Lock()
	defer a.breaker.mu.Unlock()
	return a.breaker.armed
}

// Private reports whether the run holds something private, or has been alarmed.
func (a *Arbiter) Private() bool {
	a.breaker.mu.Lock()
	defer a.breaker.mu.Unlock()
	return a.breaker.secret || a.breaker.alarmed
}

// Confide notes that the run now holds something private from a host or a ".domain".
// An empty host stands for any, as in a kept profile.
func (a *Arbiter) Confide(host string) {
	a.updateBreaker(func(b *breaker) {
		if !b.armed { // Or the agent could disarm it by setting a cookie for the other host.
			b.confide(host)
		}
	})
}

// Strayed says that the agent goes somewhere by itself, so the next page is no part of a sign-in.
func (a *Arbiter) Strayed() { a.updateBreaker(func(b *breaker) { b.signIn = signIn{} }) }

// Alarm arms the breaker for the rest of the run, whatever it holds.
func (a *Arbiter) Alarm() { a.updateBreaker(func(b *breaker) { b.alarmed = true }) }

func (b *breaker) confide(host string) {
	if b.secret = true; !slices.Contains(b.private, host) && len(b.private) < maxPlaces {
		b.private = append(b.private, host)
	}
}

func (a *Arbiter) signedIn(tab scene.Tab, host string) {
	a.updateBreaker(func(b *breaker) {
		b.confide(host)
		b.signIn = signIn{tab, b.place(host), time.Now().Add(signInLands)}
	})
}

// visited notes a page that a tab shows, or with no tab that the agent has fetched. The block page of an undeclared host is ours, not that host's.
func (a *Arbiter) visited(tab scene.Tab, address string) {
	host := parsed(address).Hostname()
	if !a.Policy.Declares(host) {
		return
	}
	if tab != nil && !tab.Supplied() {
		a.opened(address)
	}
	a.updateBreaker(func(b *breaker) {
		if b.alarmed = b.alarmed || len(b.read) >= maxPlaces; b.alarmed {
			return
		}
		// Single sign-on begins on one host and lands on another. A page that the agent opens is no part of it.
		if s := b.signIn; tab != nil && s.tab == tab && time.Now().Before(s.until) && b.place(host) != s.host && !b.isPrivate(host) {
			b.joined[host] = s.host
			b.confide(host)
		}
		if len(b.read) == 0 && slices.Contains(b.private, "") {
			b.confide(host)
		}
		b.read[host] = true
	})
}

func (b *breaker) place(host string) string {
	if first, joined := b.joined[host]; joined {
		return first
	}
	return host
}

func (b *breaker) isPrivate(host string) bool {
	return slices.ContainsFunc(b.private, func(p string) bool {
		return p == host || strings.HasPrefix(p, ".") && strings.HasSuffix("."+host, p)
	})
}

// exposed is true if some page that was read is from elsewhere than something private.
// It looks no further than the first such page, so its cost does not grow with a run's hosts.
func (b *breaker) exposed() bool {
	if !b.secret {
		return false
	}
	var only string
	for host := range b.read {
		if only = cmp.Or(only, b.place(host)); b.place(host) != only || !b.isPrivate(host) {
			return true
		}
	}
	return false
}

func (a *Arbiter) updateBreaker(change func(*breaker)) {
	b := &a.breaker
	b.mu.Lock()
	change(b)
	was := b.armed
	b.armed = b.alarmed || b.exposed()
	changed, armed := b.armed != was, b.armed
	b.mu.Unlock()
	if changed {
		a.record(audit.Event{Type: "breaker", Detail: map[string]any{"armed": armed}})
	}
}

// open notes that an address may be opened, and says whether it already could.
func (b *breaker) open(address string, allow bool) bool {
	key := sha256.Sum256([]byte(address))
	b.mu.Lock()
	defer b.mu.Unlock()
	was := b.opened[key]
	if allow && len(b.opened) < maxOpened {
		b.opened[key] = true
	}
	return was
}
