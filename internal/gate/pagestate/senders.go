package pagestate

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// These are guesses. They label a question, add one, or keep an agent waiting. None lets a write out or refuses it.
const (
	// ActWindow is how long after an act a tab's requests count as following from it.
	ActWindow = 2 * time.Second //limit:action-window
	// FollowLasts is how long after an act the browser goes on reporting that tab's requests.
	FollowLasts = 16 * time.Second
	// lagTimeout is for one gate to hear of a request that the other has seen.
	lagTimeout = 2 * time.Second
	// messageLag is the same for a message, which needs no connection first. A keep-alive never comes to be decided.
	messageLag = 500 * time.Millisecond
	// slowButton is how long a page may take to answer a button with a request.
	slowButton = time.Second

	maxMentions = 1024
	maxFrequent = 1024
)

// Act is something that the agent, or a person who has taken over, did in a tab.
type Act struct {
	Tab     Tab
	Pressed *dom.Reading // nil for typing and for script
	Dialog  string       // of a confirm() that was accepted
	// Commits says that the press is named like a commit and nobody was asked. Its first request is held, whatever the method.
	Commits bool
	// Waits says that its client's next command waits for the writes that follow.
	Waits   bool
	Picture func(context.Context) []byte
}

// Mention is the browser's word that a tab has made a request or sent a message. For one that it does not mention, all is zero.
type Mention struct {
	Tab     Tab
	Act     *Act // nil if it seems to be the page's own
	First   bool // it is the first to follow Act
	Script  bool // a script of the agent's was running
	ByAgent bool // and made the request itself

	method, key string
	at          time.Time
	settled     chan struct{}
	once        sync.Once
}

// Settle says that the request has been let out, refused or held, so that its tab need not wait to hear which.
func (m *Mention) Settle() {
	if m.settled != nil {
		m.once.Do(func() { close(m.settled) })
	}
}

// Senders matches the requests at the network gate with what the browsers say of them. The zero value is ready.
type Senders struct {
	// JudgedSockets counts the open WebSockets whose messages come to be decided.
	JudgedSockets atomic.Int32

	mu       sync.Mutex
	acts     map[Tab]*lastAct
	mentions []*Mention // that no request has claimed
	pending  []*Mention // that follow an act, and may yet be held
	frequent map[string]time.Time
	changed  chan struct{}
}

type lastAct struct {
	*Act
	at, until time.Time
	quiet     bool // no request has followed it yet
}

// holdsFirst lasts longer for a page, which no timer of a site loads.
func (l *lastAct) holdsFirst(page bool) bool {
	return l.Commits && l.quiet && (time.Now().Before(l.until) || page && time.Since(l.at) < FollowLasts)
}

func (s *Senders) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.acts == nil {
		s.acts, s.frequent = map[Tab]*lastAct{}, map[string]time.Time{}
	}
	if change(); s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await calls done under the lock at each change, until it is true or ctx ends.
func (s *Senders) await(ctx context.Context, done func() bool) bool {
	for {
		s.mu.Lock()
		finished := done()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		if finished || ctx.Err() != nil {
			return finished
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Begin notes an act. Typing and script do not displace a press that has made no request yet.
func (s *Senders) Begin(act *Act) {
	s.update(func() {
		now := time.Now()
		maps.DeleteFunc(s.acts, func(_ Tab, l *lastAct) bool { return now.Sub(l.at) > FollowLasts && now.After(l.until) })
		if l := s.acts[act.Tab]; act.Pressed == nil && l != nil && l.Pressed != nil && l.quiet && now.Before(l.until) {
			return
		}
		s.acts[act.Tab] = &lastAct{Act: act, at: now, until: now.Add(ActWindow), quiet: true}
	})
}

// Extend makes what a tab sends for a while yet follow from its last act.
func (s *Senders) Extend(tab Tab, d time.Duration) {
	s.update(func() {
		if l, now := s.acts[tab], time.Now(); l != nil && now.Add(d).After(l.until) {
			l.at, l.until = now, now.Add(d)
		}
	})
}

// Current returns the act that a tab's requests now follow from, or nil.
func (s *Senders) Current(tab Tab) *Act {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.acts[tab]; l != nil && time.Now().Before(l.until) {
		return l.Act
	}
	return nil
}

// End says that nothing more follows from a tab's last act.
func (s *Senders) End(tab Tab) { s.update(func() { delete(s.acts, tab) }) }

// Shape is equal for a page's repeats of a request, whatever ids their paths hold.
func Shape(method string, u *url.URL) string {
	parts := strings.Split(u.Path, "/")
	return method + " " + u.Host + strings.Join(slices.DeleteFunc(parts, payload.IsID), "/")
}

// Mention notes a request, whose Tab, Script and ByAgent are set. kind is the browser's word for it,
// and busy says that the tab is still handling input.
func (s *Senders) Mention(m *Mention, method, address, kind string, busy bool) {
	m.method, m.key, m.at, m.settled = method, mentionKey(method, address), time.Now(), make(chan struct{})
	u, err := weburl.Parse(address)
	if method == payload.Message { // The browser does not say where it goes.
		u = &url.URL{}
	} else if err != nil {
		return
	}
	shape, page := Shape(method, u), kind == "Document"
	writes := !policy.Reads(method) || payload.Marked(u) != ""
	s.update(func() {
		// Neither a beacon nor a stream of the page's own may hide the press's request.
		aside := kind == "Ping" || m.at.Sub(s.frequent[shape]) < slowButton && !page
		if l := s.acts[m.Tab]; l != nil && (busy || m.at.Before(l.until) || l.holdsFirst(page)) {
			m.Act, m.First = l.Act, l.quiet && (writes || !aside)
			l.quiet = l.quiet && aside
		}
		if len(s.frequent) >= maxFrequent {
			clear(s.frequent)
		}
		if aside || !m.First {
			s.frequent[shape] = m.at
		}
		if writes = writes || m.Commits(); writes || page {
			s.mentions = append(s.mentions[max(0, len(s.mentions)+1-maxMentions):], m)
		}
		if writes && (m.Act != nil || m.Script) && (method != payload.Message || s.JudgedSockets.Load() > 0) {
			s.pending = append(slices.DeleteFunc(s.pending[max(0, len(s.pending)+1-maxMentions):], (*Mention).isSettled), m)
		}
	})
}

// Commits is true for the first request of a press that is named like a commit.
func (m *Mention) Commits() bool { return m.First && m.Act.Commits }

func (m *Mention) isSettled() bool {
	select {
	case <-m.settled:
		return true
	default:
		return time.Now().After(m.due())
	}
}

func (m *Mention) due() time.Time {
	if m.method == payload.Message {
		return m.at.Add(messageLag)
	}
	return m.at.Add(lagTimeout)
}

// mentionKey has no address for a message, of whose socket the browser may not have spoken.
func mentionKey(method, address string) string {
	if method == payload.Message {
		return ""
	}
	return RequestKey(address)
}

// Forget drops the mention of a request that has ended.
func (s *Senders) Forget(m *Mention) {
	m.Settle()
	s.update(func() { s.mentions = slices.DeleteFunc(s.mentions, func(other *Mention) bool { return other == m }) })
}

// take claims the oldest mention of a request. Of equal requests we cannot tell which has come, so the worst counts.
func (s *Senders) take(method, key string) (found *Mention) {
	s.mentions = slices.DeleteFunc(s.mentions, func(m *Mention) bool {
		switch {
		case time.Since(m.at) > FollowLasts || m.method == payload.Message && time.Since(m.at) > lagTimeout:
			return true
		case m.method != method || m.key != key:
			return false
		case found == nil:
			found = m
			return true
		}
		found.ByAgent = found.ByAgent || m.ByAgent
		return false
	})
	return found
}

// Find claims a write's mention, once the tabs that were acted in have said all that they have to say.
func (s *Senders) Find(ctx context.Context, method, address string, page bool) *Mention {
	if m, _ := s.find(ctx, method, address, page && method == http.MethodPost, func(*lastAct) bool { return true }); m != nil {
		return m
	}
	return &Mention{}
}

// FindFirst claims a read's mention, or returns nil. It waits only while the read could be one that Commits.
func (s *Senders) FindFirst(ctx context.Context, method, address string, page bool) *Mention {
	m, unheard := s.find(ctx, method, address, false, func(l *lastAct) bool { return l.holdsFirst(page) })
	if m == nil && unheard != nil { // Its page may be too busy to say.
		return &Mention{Tab: unheard.Tab, Act: unheard, First: true}
	}
	return m
}

// find waits for a mention from the tabs whose acts count. If one of them does not answer, it returns that one's act.
// A form's post is mentioned by a tab that answers nothing until its next page, so for that only time will tell.
func (s *Senders) find(ctx context.Context, method, address string, posted bool, counts func(*lastAct) bool) (found *Mention, unheard *Act) {
	key := mentionKey(method, address)
	var acts []*Act
	s.mu.Lock()
	found = s.take(method, key)
	for _, l := range s.acts {
		if time.Since(l.at) < FollowLasts && counts(l) {
			acts = append(acts, l.Act)
		}
	}
	s.mu.Unlock()
	if found != nil || len(acts) == 0 && !posted {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	silent := make(chan *Act, 1)
	go func() {
		defer close(silent)
		for _, act := range acts {
			if !act.Tab.CatchUp(ctx) {
				silent <- act
				return
			}
		}
		if !posted {
			cancel()
		}
	}()
	if s.await(ctx, func() bool { found = s.take(method, key); return found != nil }) {
		return found, nil
	}
	return nil, <-silent
}

// Unsettled is true if a request that follows an act in the tab may yet be held.
func (s *Senders) Unsettled(tab Tab) bool { return len(s.unsettled(tab)) > 0 }

func (s *Senders) unsettled(tab Tab) (all []*Mention) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.pending {
		if m.Tab == tab && !m.isSettled() {
			all = append(all, m)
		}
	}
	return all
}

// AwaitSettled waits for the requests that a tab has made so far to be let out, refused or held.
func (s *Senders) AwaitSettled(ctx context.Context, tab Tab) {
	for _, m := range s.unsettled(tab) {
		select {
		case <-m.settled:
		case <-time.After(time.Until(m.due())):
		case <-ctx.Done():
			return
		}
	}
}

// AwaitFirst gives a button that has just been pressed the time to make its request.
func (s *Senders) AwaitFirst(ctx context.Context, tab Tab) {
	s.mu.Lock()
	l := s.acts[tab]
	var deadline time.Time
	if l != nil && l.Pressed != nil && (l.Commits || l.Pressed.Control.Role == "button") {
		deadline = l.at.Add(slowButton)
	}
	s.mu.Unlock()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.await(ctx, func() bool { return l == nil || !l.quiet || s.acts[tab] != l })
}

// RequestKey is equal for the spellings of an address that make the same request.
func RequestKey(address string) string {
	u, err := weburl.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	return u.Host + u.Path + "?" + u.RawQuery
}
