package budget

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sallyport/internal/gate/arbiter"
	"sallyport/policy"
)

const (
	// sendsWithin is how long after a script call a request that it names is taken for its own.
	sendsWithin = 2 * time.Second
	maxScripts  = 16
	maxOpened   = 64
)

var sends = regexp.MustCompile(`(\b|\\n)(fetch|send|ajax|post|put|patch)\(`)

// scripts tells the agent's requests from the page's by what the agent last ran and opened.
// Asking the browser would be surer, and would slow every page.
type scripts struct {
	mu     sync.Mutex
	recent []script
	opened []key
}

type script struct {
	text []byte
	at   time.Time
}

// ScriptRuns keeps a script for a moment if it calls a function that sends.
func (g *Guard) ScriptRuns(text []byte) {
	if !sends.Match(text) {
		return
	}
	s := &g.scripts
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = append(s.recent[max(0, len(s.recent)-maxScripts+1):], script{bytes.Clone(text), time.Now()})
}

func (s *scripts) opens(k key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened[max(0, len(s.opened)-maxOpened+1):], k)
}

func (s *scripts) hasOpened(k key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.opened, k)
}

// name is true if a script that has just run holds the last part of the address.
func (s *scripts) name(u *url.URL) bool {
	last := path.Base("/" + u.Path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.DeleteFunc(s.recent, func(c script) bool { return time.Since(c.at) > sendsWithin })
	return slices.ContainsFunc(s.recent, func(c script) bool { return endsAddress(c.text, last) })
}

// endsAddress finds a segment at the end of a quoted address, and not in a name such as console.log.
func endsAddress(script []byte, segment string) bool {
	const quotes = "'\"`"
	for at := 0; ; at++ {
		i := bytes.Index(script[at:], []byte(segment))
		if at += i; i < 0 {
			return false
		}
		after := bytes.TrimPrefix(script[at+len(segment):], []byte("/"))
		if at > 0 && strings.IndexByte(quotes+"/", script[at-1]) >= 0 && len(after) > 0 && strings.IndexByte(quotes+`?#\`, after[0]) >= 0 {
			return true
		}
	}
}

// checkRequest counts a request that the agent's script makes again after its refusal. Past a limit nothing leaves.
func (g *Guard) checkRequest(ctx context.Context, r *arbiter.Request) *arbiter.Refusal {
	k, scripted := g.requestKey(ctx, r)
	if !scripted {
		return refusalOf(g.meter.standing())
	}
	g.counted.Store(r, k)
	return refusalOf(g.meter.try(k))
}

// requestDecided notes how a request of the agent's script, or an address that it opened, has fared.
func (g *Guard) requestDecided(r *arbiter.Request, d policy.Decision) {
	if k, scripted := g.counted.LoadAndDelete(r); scripted {
		g.meter.settle(k.(key), stands(d))
	}
	if r.Method != http.MethodGet || !policy.Navigates(r.Header) {
		return
	}
	if k := addressKey(r.URL.String()); g.scripts.hasOpened(k) {
		g.meter.settle(k, stands(d))
	}
}

func (g *Guard) requestKey(ctx context.Context, r *arbiter.Request) (k key, scripted bool) {
	if policy.Navigates(r.Header) || !g.scripts.name(r.URL) {
		return k, false
	}
	// What the policy lets out goes on streaming, unread.
	if r.Method == http.MethodGet || r.Judged.Verdict == policy.Allow {
		return keyOf("request", r.Method, r.URL.String()), true
	}
	content, err := r.Peek(ctx)
	if err != nil { // The arbiter refuses it.
		return k, false
	}
	return keyOf("request", content.Fingerprint()), true
}
