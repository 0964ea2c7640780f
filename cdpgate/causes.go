package cdpgate

import (
	"context"
	"net/http"
	"slices"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

const (
	causeTimeout = 500 * time.Millisecond // for the browser to mention a request that the network gate already has
	busyTimeout  = 5 * time.Second        // and then for a busy renderer, which mentions nothing until its task ends
	mentionLasts = time.Second            // for a request of the page's that never came to be asked about
	maxCauses    = 4096
)

// causes is the browser's latest requests, from the agent's first script with the breaker armed, or the first that it leaves
// for new documents. The gate's mu guards it.
type causes struct {
	on      bool
	relays  bool // the agent has written with no question, for a host that may pass it on
	left    bool // the agent has left a script for new documents, and nothing says when that runs
	seen    []causedRequest
	changed chan struct{}
}

type causedRequest struct {
	key   string
	cause pagestate.Cause
	at    time.Time
}

// causeKey tells requests apart by address and, if they may have a body, by method.
func causeKey(method, address string) (key string, body bool) {
	if key = pagestate.RequestKey(address); method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions {
		return key, false
	}
	return method + " " + key, true
}

// find is for a request with no body. An address that the page has asked for by itself carries nothing of the agent's.
func (c *causes) find(key string) (found pagestate.Cause) {
	for _, r := range c.seen {
		if r.key == key && (!found.Known || !r.cause.Agent && !r.cause.Relayed) {
			found = r.cause
		}
	}
	return found
}

// take is for a request with a body. Each mention answers once, and of equal requests the worst counts
// and is taken last, since we cannot tell which has reached the network gate.
func (c *causes) take(key string) (worst pagestate.Cause) {
	c.seen = slices.DeleteFunc(c.seen, func(r causedRequest) bool {
		return r.key == key && !r.cause.Agent && time.Since(r.at) > mentionLasts
	})
	spent := -1
	for i, r := range c.seen {
		if r.key != key {
			continue
		}
		if !worst.Agent && (r.cause.Agent || !worst.Relayed) {
			worst = r.cause
		}
		if spent < 0 || !r.cause.Agent {
			spent = i
		}
	}
	if spent >= 0 {
		c.seen = slices.Delete(c.seen, spent, spent+1)
	}
	return worst
}

// followCauses turns Network events on, for the rest of the browser's life.
func (g *Gate) followCauses() {
	var own []*session
	g.mu.Lock()
	first := !g.causes.on
	if first {
		g.causes.on, g.causes.changed = true, make(chan struct{})
		for _, s := range g.sessions {
			if s.client == nil {
				own, s.enabling = append(own, s), true
			}
		}
	}
	g.mu.Unlock()
	for _, s := range own {
		g.link.Send(s.id, "Network.enable", networkEventsOnly, func(m wire.Message) {
			g.mu.Lock()
			defer g.mu.Unlock()
			s.enabling = m.Result(nil) != nil
		})
	}
	if first {
		g.config.Exfiltration.Scripted(causeKeeper{g})
	}
}

// followRelays is for when the agent writes with no question while the breaker is armed.
func (g *Gate) followRelays() {
	g.mu.Lock()
	g.causes.relays = true
	g.mu.Unlock()
	g.followCauses()
}

// leaves is what sends the browser on: a redirect's address, or the page which a navigation replaces or was opened by.
// The caller holds g.mu.
func (g *Gate) leaves(t *tab, p requestEvent) outlets {
	switch {
	case p.Redirect != nil:
		return outlets{address: p.Redirect.URL}
	case t == nil || p.Type != "Document" || p.Frame != t.page.id:
		return outlets{}
	}
	if opener := g.targets[t.page.info.Opener]; opener != nil && opener.tab != nil && !isWeb(t.outlets.address) {
		return opener.tab.outlets
	}
	return t.outlets
}

// noteUnheard is for each new document. Chromium gives it the commands that the old one left unanswered only once it has begun to run.
func (g *Gate) noteUnheard(s *session, top bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s.unheard = s.enabling || s.unheard && !top
}

// noteCause decides whether a request is the agent's.
func (g *Gate) noteCause(t *tab, p requestEvent, byAgent, byPage bool) {
	g.mu.Lock()
	on, from := g.causes.on, g.leaves(t, p)
	g.mu.Unlock()
	if !on {
		return
	}
	unasked := from.address != "" && !g.config.Exfiltration.Crosses(from.address)
	hidden := len(p.Request.Fragment) > 1 && g.config.Exfiltration.Crosses(p.Request.URL)
	g.mu.Lock()
	defer g.mu.Unlock()
	key, body := causeKey(p.Request.Method, p.Request.URL)
	c := pagestate.Cause{Known: true, Agent: byAgent}
	if t != nil {
		o, navigation := t.outlets, p.Type == "Document"
		// The browser names no script for much of what one sets off: an image, a form, a click on a link that it made.
		unexplained := !byPage && (p.Initiator.Type != "parser" || o.restyled) &&
			(time.Since(o.reached) < pagestate.ActWindow || navigation && (o.retargeted || o.edited && len(o.fields) == 0))
		unknown := body || !g.links[linkKey(p.Request.URL)]
		c.Tab, c.Agent = t, (byAgent || unexplained || o.told || from.told || g.supplied[t.page.id].current) && unknown
		relayed := g.causes.relays && navigation && (unasked || o.entrusted && p.Redirect == nil)
		c.Relayed = relayed && unknown
		if navigation && p.Frame == t.page.id {
			t.outlets.tells = hidden && (relayed || byAgent || from.told || o.tells && p.Redirect != nil) && !g.links[linkKey(p.Request.URL+p.Request.Fragment)]
		}
	}
	// A redirect follows a request that was asked about, unless its host needed no question.
	c.Agent = c.Agent && (p.Redirect == nil || unasked)
	g.causes.seen = append(g.causes.seen[max(0, len(g.causes.seen)+1-maxCauses):], causedRequest{key, c, time.Now()})
	close(g.causes.changed)
	g.causes.changed = make(chan struct{})
}

// causeKeeper implements scene.Browser.
type causeKeeper struct{ gate *Gate }

func (k causeKeeper) Ended() bool { return closed(k.gate.Done()) }

func (k causeKeeper) Cause(ctx context.Context, method, address string) pagestate.Cause {
	g := k.gate
	key, body := causeKey(method, address)
	find := g.causes.find
	if body {
		find = g.causes.take
	}
	mentioned := func(ctx context.Context) pagestate.Cause {
		for over := false; ; {
			g.mu.Lock()
			changed, found := g.causes.changed, find(key)
			g.mu.Unlock()
			if found.Known || over {
				return found
			}
			select {
			case <-changed:
			case <-ctx.Done():
				over = true
			}
		}
	}
	soon, cancel := context.WithTimeout(ctx, causeTimeout)
	defer cancel()
	if found := mentioned(soon); found.Known {
		return found
	}
	g.mu.Lock()
	left := g.causes.left
	g.mu.Unlock()
	if about := g.scriptIsAbout(); about || !left || ctx.Err() != nil {
		return pagestate.Cause{Agent: about || left}
	}
	late, giveUp := context.WithTimeout(ctx, busyTimeout)
	defer giveUp()
	busy, stop := context.WithCancel(late)
	defer stop()
	caughtUp := make(chan bool, 1)
	go func() { caughtUp <- g.catchUp(busy); stop() }()
	if found := mentioned(busy); found.Known {
		return found
	}
	return pagestate.Cause{Agent: late.Err() != nil || !<-caughtUp}
}

// catchUp is true once each tab's renderers have answered, and so have sent every event that they held back.
// One that ends instead takes those events with it, and one whose document began unheard never had them.
func (g *Gate) catchUp(ctx context.Context) bool {
	var own []*session
	tabs := g.tabs()
	g.mu.Lock()
	for _, t := range tabs {
		own = append(own, t.sessions()...)
	}
	g.mu.Unlock()
	for _, s := range own {
		if g.link.Call(ctx, s.id, "Runtime.getIsolateId", nil, nil) != nil {
			return false
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return !slices.ContainsFunc(own, func(s *session) bool { return s.unheard })
}

// scriptIsAbout is true while a script of the agent's runs, which keeps the browser
// from mentioning its requests, or has just run, or while a document of its making shows.
func (g *Gate) scriptIsAbout() bool {
	tabs := g.tabs()
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(tabs, func(t *tab) bool {
		supplied := g.supplied[t.page.id]
		return supplied.current || supplied.next || t.outlets.told || time.Since(t.outlets.reached) < pagestate.ActWindow ||
			slices.ContainsFunc(t.acts, func(a *act) bool { return a.forceful && !a.isInput() })
	})
}
