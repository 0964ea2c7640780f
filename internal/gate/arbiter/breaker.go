package arbiter

import (
	"cmp"
	"crypto/sha256"
	"net/netip"
	"strings"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	// signInLands is how long after a sign-in the pages that follow belong to the same site.
	signInLands = 15 * time.Second
	maxPlaces   = 4096    // hosts; past that the breaker is simply alarmed
	maxOpened   = 100_000 // addresses that need no second question
)

// breaker knows whether a run holds something private and has read a page from somewhere else.
// From then on it is armed, and asks about what the agent writes for a host that private data would cross to.
type breaker struct {
	mu        sync.Mutex
	secret    bool              // the run has held something private
	held      holdings          // what it may still hold
	learnt    map[string]bool   // hosts and ".domains" whose private content the agent may have seen
	read      map[string]bool   // hosts whose pages were shown
	contacted map[string]bool   // hosts that a request was let out to
	joined    map[string]string // hosts that a sign-in passed through, to the host where it began
	signIn    signIn
	alarmed   bool
	armed     bool
	opened    map[[sha256.Size]byte]bool
	fetched   map[[sha256.Size]byte]bool // addresses that a GET was let out to
	browsers  []pagestate.Browser
}

type signIn struct {
	tab   pagestate.Tab
	host  string
	until time.Time
}

func (b *breaker) init() {
	b.held, b.joined, b.opened = holdings{}, map[string]string{}, map[[sha256.Size]byte]bool{}
	b.fetched = map[[sha256.Size]byte]bool{}
	b.learnt, b.read, b.contacted = map[string]bool{}, map[string]bool{}, map[string]bool{}
}

// hostName is the form in which the breaker compares hosts. Like a cookie, it takes no notice of ports.
// It is "" for one that cannot be told.
func hostName(host string) string {
	if name, err := policy.NormalHost(host); err == nil {
		return name
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.String()
	}
	return ""
}

func hostOf(address string) string { return hostName(parsed(address).Hostname()) }

// GuardActive reports whether what could carry private data to another host waits for a person.
func (a *Arbiter) GuardActive() bool {
	a.breaker.mu.Lock()
	defer a.breaker.mu.Unlock()
	return a.breaker.armed
}

// Private reports whether the run has held something private, or has been alarmed.
func (a *Arbiter) Private() bool {
	a.breaker.mu.Lock()
	defer a.breaker.mu.Unlock()
	return a.breaker.secret || a.breaker.alarmed
}

// nameIsKnown is true for a host whose name the agent cannot have made up. The caller holds the breaker's mu.
func (a *Arbiter) nameIsKnown(host string) bool {
	return a.breaker.contacted[host] || a.Policy.Names(host)
}

// knows is nameIsKnown for a caller without the lock.
func (a *Arbiter) knows(host string) bool {
	a.breaker.mu.Lock()
	defer a.breaker.mu.Unlock()
	return a.nameIsKnown(host)
}

// AgentNavigated says that the agent goes somewhere by itself, so the next page is no part of a sign-in.
func (a *Arbiter) AgentNavigated() { a.updateBreaker(func(b *breaker) { b.signIn = signIn{} }) }

// Alarm arms the breaker for the rest of the run, whatever it holds, and for every host.
func (a *Arbiter) Alarm() { a.updateBreaker(func(b *breaker) { b.alarmed = true }) }

func (a *Arbiter) signedIn(tab pagestate.Tab, host string) {
	host = hostName(host)
	a.updateBreaker(func(b *breaker) {
		b.keep(host)
		b.signIn = signIn{tab, b.place(host), time.Now().Add(signInLands)}
	})
}

// visited notes a page that a tab shows, or with no tab that the agent has fetched. The block page of an undeclared host is ours, not that host's.
func (a *Arbiter) visited(tab pagestate.Tab, address string) {
	host := hostOf(address)
	if !a.Policy.Declares(host) {
		return
	}
	if tab != nil && !tab.Supplied() {
		a.opened(address)
	}
	byPerson := a.inCharge() != ""
	a.updateBreaker(func(b *breaker) {
		// Single sign-on begins on one host and lands on another. A page that the agent opens is no part of it.
		if s := b.signIn; tab != nil && s.tab == tab && time.Now().Before(s.until) && b.place(host) != s.host && !b.held.own(host) {
			b.joined[host] = s.host
			b.keep(host)
		}
		if unknown := b.held[anyHost]; byPerson || unknown != nil && unknown.live() { // Nothing says which of these pages is signed in.
			b.keep(host)
		}
		if b.held.use(host) {
			b.add(b.learnt, host)
		}
		b.add(b.read, host)
	})
}

// add puts a host into one of the breaker's sets, or sounds the alarm if that is full.
func (b *breaker) add(set map[string]bool, host string) {
	if len(set) < maxPlaces {
		set[host] = true
	}
	b.alarmed = b.alarmed || !set[host]
}

func (b *breaker) place(host string) string {
	if first, joined := b.joined[host]; joined {
		return first
	}
	return host
}

// exposed is true if some page that was read is from elsewhere than something private.
// It looks no further than the first such page, so its cost does not grow with a run's hosts.
func (b *breaker) exposed() bool {
	if !b.held.any() {
		return false
	}
	var only string
	for host := range b.read {
		if only = cmp.Or(only, b.place(host)); b.place(host) != only || !b.held.own(host) {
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
func (b *breaker) open(address string, allow bool) bool { return b.note(b.opened, address, allow) }

// note says whether a set of addresses had one, and may add it.
func (b *breaker) note(set map[[sha256.Size]byte]bool, address string, add bool) bool {
	key := sha256.Sum256([]byte(address))
	b.mu.Lock()
	defer b.mu.Unlock()
	was := set[key]
	if add && len(set) < maxOpened {
		set[key] = true
	}
	return was
}
