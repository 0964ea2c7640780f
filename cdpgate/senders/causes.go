package senders

import (
	"context"
	"net/http"
	"slices"
	"time"

	"sallyport/cdpgate/internal/frames"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
)

const (
	causeTimeout = 500 * time.Millisecond // for the browser to mention a request that the network gate already has
	busyTimeout  = 5 * time.Second        // and then for a busy renderer, which mentions nothing until its task ends
	mentionLasts = time.Second            // for a request of the page's that never came to be asked about
	maxCauses    = 4096
)

// Labeller knows what the agent has done to the pages, which a request's stack does not show.
type Labeller interface {
	// Label says whether a request carries something of the agent's. It runs on the link's goroutine.
	Label(Request) pagewatch.Cause
	// ScriptIsAbout is true while a script of the agent's runs or has just run, or a document of its making shows.
	ScriptIsAbout() bool
	// ScriptWasLeft is true once the agent has left a script for new documents, since nothing says when that runs.
	ScriptWasLeft() bool
}

// causes is the browser's latest requests since FollowAll.
type causes struct {
	seen    []causedRequest
	changed chan struct{}
}

type causedRequest struct {
	key   string
	cause pagewatch.Cause
	at    time.Time
}

// causeKey tells requests apart by address and, if they may have a body, by method.
func causeKey(method, address string) (key string, body bool) {
	if key = pagestate.RequestKey(address); !mayHaveBody(method) {
		return key, false
	}
	return method + " " + key, true
}

func mayHaveBody(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// MayHaveBody is true for a request that can carry more than its address.
func (r Request) MayHaveBody() bool { return mayHaveBody(r.Request.Method) }

// find is for a request with no body. An address that the page has asked for by itself carries nothing of the agent's.
func (c *causes) find(key string) (found pagewatch.Cause) {
	for _, r := range c.seen {
		if r.key == key && (!found.Known || !r.cause.Agent && !r.cause.Relayed) {
			found = r.cause
		}
	}
	return found
}

// take is for a request with a body. Each mention answers once, and of equal requests the worst counts
// and is taken last, since we cannot tell which has reached the network gate.
func (c *causes) take(key string) (worst pagewatch.Cause) {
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

func (tr *Tracker) currentLabeller() Labeller {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.labeller
}

func (tr *Tracker) noteCause(r Request) {
	l := tr.currentLabeller()
	if l == nil {
		return
	}
	key, _ := causeKey(r.Request.Method, r.Request.URL)
	caused, c := causedRequest{key, l.Label(r), time.Now()}, &tr.causes
	tr.mu.Lock()
	defer tr.mu.Unlock()
	c.seen = append(c.seen[max(0, len(c.seen)+1-maxCauses):], caused)
	close(c.changed)
	c.changed = make(chan struct{})
}

// Ended is true once the browser has gone.
func (tr *Tracker) Ended() bool { return frames.IsClosed(tr.gate.Done()) }

// Cause waits a moment for the browser to mention a request, and otherwise guesses. It needs FollowAll.
func (tr *Tracker) Cause(ctx context.Context, method, address string) pagewatch.Cause {
	soon, cancel := context.WithTimeout(ctx, causeTimeout)
	defer cancel()
	if found := tr.awaitCause(soon, method, address); found.Known {
		return found
	}
	l := tr.currentLabeller()
	if left, about := l.ScriptWasLeft(), l.ScriptIsAbout(); about || !left || ctx.Err() != nil {
		return pagewatch.Cause{Agent: about || left}
	}
	late, giveUp := context.WithTimeout(ctx, busyTimeout)
	defer giveUp()
	busy, stop := context.WithCancel(late)
	defer stop()
	heardAll := make(chan bool, 1)
	go func() { heardAll <- tr.heardAll(busy); stop() }()
	if found := tr.awaitCause(busy, method, address); found.Known {
		return found
	}
	return pagewatch.Cause{Agent: late.Err() != nil || !<-heardAll}
}

func (tr *Tracker) awaitCause(ctx context.Context, method, address string) pagewatch.Cause {
	key, body := causeKey(method, address)
	find := tr.causes.find
	if body {
		find = tr.causes.take
	}
	for over := false; ; {
		tr.mu.Lock()
		changed, found := tr.causes.changed, find(key)
		tr.mu.Unlock()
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
