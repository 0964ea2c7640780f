// Package exfiltration asks a person before private data could cross to another host.
//
// The guard becomes active once a run holds something private and has read a page from somewhere else, or once a page
// seems to give the agent orders. From then on it asks about the addresses, text and requests that the agent writes for such a host.
//
// It narrows this channel and does not close it. Besides the gaps that docs/policy.md lists, these get through:
//   - The agent's choice of keys that enter no text, or of which characters to percent-escape in an address that asks nothing.
//   - Text that a script puts into another field of a page on which one field was approved.
//   - Text that the private host passes on in a link or a background request, if it is under 6 bytes and names no host.
//   - The fragment of a frame's address, or one that a script sets on an open page.
//   - Text given to a prompt(), an address rewritten with Fetch.continueRequest, and a style that loads over 2 s after it was
//     set.
//   - A script of the agent's that claims the page's address, hides its words, or hands its data to the page's own code.
//     Workers, and scripts that the agent installs for every new document, are recognized by their address alone.
//   - A request that such an installed script sends while its page is being left or closed. The browser does not say who made
//     it, and asking would also hold what ordinary pages send as they close.
package exfiltration

import (
	"cmp"
	"context"
	"crypto/sha256"
	"net/netip"
	"strings"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/record/journal"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	// signInLands is how long after a sign-in the pages that follow belong to the same site.
	signInLands = 15 * time.Second
	maxPlaces   = 4096    // hosts; past that the guard is simply alarmed //limit:known-hosts
	maxOpened   = 100_000 // addresses that need no second question //limit:known-addresses
)

// Asker is what the guard may ask of the arbiter.
type Asker interface {
	Ask(context.Context, arbiter.GuardQuestion) approval.Result
	InCharge() string
}

// Config is what a Guard needs.
type Config struct {
	Policy    *policy.Policy
	Arbiter   Asker
	Answers   func(host string) []arbiter.HostAnswer
	Journal   *journal.Journal
	Passwords *mask.Passwords
}

// Guard is the exfiltration guard of one run.
type Guard struct {
	config  Config
	state   knowledge
	written written
}

// New returns a guard that is not active.
func New(c Config) *Guard {
	return &Guard{config: c, state: knowledge{
		held: logins{}, joined: map[string]string{}, opened: map[[sha256.Size]byte]bool{}, fetched: map[[sha256.Size]byte]bool{},
		learnt: map[string]bool{}, read: map[string]bool{}, contacted: map[string]bool{},
	}}
}

// Hooks returns what the arbiter must tell it.
func (g *Guard) Hooks() arbiter.Guard {
	return arbiter.Guard{AllowedUnasked: g.check, Decided: g.decided, MayConnect: g.mayConnect, SignedIn: g.signedIn, Loaded: g.Visited}
}

// knowledge is what a run holds that is private, and where it has been.
type knowledge struct {
	mu        sync.Mutex
	secret    bool              // the run has held something private
	held      logins            // what it may still hold
	learnt    map[string]bool   // hosts and ".domains" whose private content the agent may have seen
	read      map[string]bool   // hosts whose pages were shown
	contacted map[string]bool   // hosts that a request was let out to
	joined    map[string]string // hosts that a sign-in passed through, to the host where it began
	signIn    signIn
	home      string // the host on which a take-over began; "" if the guard was active by then
	alarmed   bool
	active    bool
	opened    map[[sha256.Size]byte]bool
	fetched   map[[sha256.Size]byte]bool // addresses that a GET was let out to
	browsers  []pagewatch.Browser
}

type signIn struct {
	tab   pagestate.Tab
	host  string
	until time.Time
}

// hostName is the form in which the guard compares hosts. Like a cookie, it takes no notice of ports.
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

func hostOf(address string) string { return hostName(weburl.ParseOrEmpty(address).Hostname()) }

// GuardActive reports whether what could carry private data to another host waits for a person.
func (g *Guard) GuardActive() bool {
	g.state.mu.Lock()
	defer g.state.mu.Unlock()
	return g.state.active
}

// Private reports whether the run has held something private, or has been alarmed.
func (g *Guard) Private() bool {
	g.state.mu.Lock()
	defer g.state.mu.Unlock()
	return g.state.secret || g.state.alarmed
}

// nameIsKnown is true for a host whose name the agent cannot have made up. The caller holds the guard's mu.
func (g *Guard) nameIsKnown(host string) bool {
	return g.state.contacted[host] || g.config.Policy.Names(host)
}

// knows is nameIsKnown for a caller without the lock.
func (g *Guard) knows(host string) bool {
	g.state.mu.Lock()
	defer g.state.mu.Unlock()
	return g.nameIsKnown(host)
}

// AgentNavigated says that the agent goes somewhere by itself, so the next page is no part of a sign-in.
func (g *Guard) AgentNavigated() { g.update(func(b *knowledge) { b.signIn = signIn{} }) }

// Alarm makes the guard active for the rest of the run, whatever it holds, and for every host.
func (g *Guard) Alarm() { g.update(func(b *knowledge) { b.alarmed = true }) }

// TakeOver notes the page on which a person begins. The agent may see all that they open.
func (g *Guard) TakeOver(page string) {
	host := hostOf(page)
	g.update(func(b *knowledge) {
		if b.home = host; b.active {
			b.home = ""
		}
	})
	g.MarkPrivate(host)
}

// signedIn counts the host of a person's sign-in, and the host where they began, as one place.
func (g *Guard) signedIn(tab pagestate.Tab, host string, byHand bool) {
	host = hostName(host)
	g.update(func(b *knowledge) {
		if byHand && b.home != "" && b.place(host) != b.place(b.home) {
			b.joined[host] = b.place(b.home)
		}
		b.keep(host)
		b.signIn = signIn{tab, b.place(host), time.Now().Add(signInLands)}
	})
}

// Visited notes a page that a tab shows, or with no tab that the agent has fetched. The block page of an undeclared host is ours, not that host's.
func (g *Guard) Visited(tab pagestate.Tab, address string) {
	host := hostOf(address)
	if !g.config.Policy.Declares(host) {
		return
	}
	if tab != nil && !tab.Supplied() {
		g.opened(address)
	}
	byPerson := g.config.Arbiter.InCharge() != ""
	g.update(func(b *knowledge) {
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

// add puts a host into one of the guard's sets, or sounds the alarm if that is full.
func (b *knowledge) add(set map[string]bool, host string) {
	if len(set) < maxPlaces {
		set[host] = true
	}
	b.alarmed = b.alarmed || !set[host]
}

func (b *knowledge) place(host string) string {
	if first, joined := b.joined[host]; joined {
		return first
	}
	return host
}

// exposed is true if some page that was read is from elsewhere than something private.
// It looks no further than the first such page, so its cost does not grow with a run's hosts.
func (b *knowledge) exposed() bool {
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

func (g *Guard) update(change func(*knowledge)) {
	b := &g.state
	b.mu.Lock()
	change(b)
	was := b.active
	b.active = b.alarmed || b.exposed()
	changed, active := b.active != was, b.active
	b.mu.Unlock()
	if changed {
		g.config.Journal.Add(audit.Event{Type: "breaker", Detail: map[string]any{"armed": active}})
	}
}

// open notes that an address may be opened, and says whether it already could.
func (b *knowledge) open(address string, allow bool) bool { return b.note(b.opened, address, allow) }

// note says whether a set of addresses had one, and may add it.
func (b *knowledge) note(set map[[sha256.Size]byte]bool, address string, add bool) bool {
	key := sha256.Sum256([]byte(address))
	b.mu.Lock()
	defer b.mu.Unlock()
	was := set[key]
	if add && len(set) < maxOpened {
		set[key] = true
	}
	return was
}
