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

	"sallyport/policy"
	"sallyport/proxy"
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
func (j *Judge) ScriptRuns(text []byte) {
	if !sends.Match(text) {
		return
	}
	s := &j.scripts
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

// Decide counts a request that the agent's script makes again after its refusal. Past a limit nothing leaves.
func (j *Judge) Decide(ctx context.Context, r *proxy.Request) policy.Decision {
	k, scripted := j.requestKey(ctx, r)
	d := j.meter.standing()
	if scripted {
		d = j.meter.try(k)
	}
	if d.Verdict != policy.Allow {
		j.Arbiter.Refused(r, d)
		return d
	}
	if d = j.Arbiter.Decide(ctx, r); scripted {
		j.meter.settle(k, stands(d))
	}
	j.settleAddress(r, d)
	return d
}

// Refused is for what the network gate refuses by itself.
func (j *Judge) Refused(r *proxy.Request, d policy.Decision) {
	j.settleAddress(r, d)
	j.Arbiter.Refused(r, d)
}

// settleAddress notes how an address that the agent opened has fared.
func (j *Judge) settleAddress(r *proxy.Request, d policy.Decision) {
	if r.Method != http.MethodGet || !navigates(r) {
		return
	}
	if k := addressKey(r.URL.String()); j.scripts.hasOpened(k) {
		j.meter.settle(k, stands(d))
	}
}

func navigates(r *proxy.Request) bool { return policy.Navigates(r.Header) }

func (j *Judge) requestKey(ctx context.Context, r *proxy.Request) (k key, scripted bool) {
	if navigates(r) || !j.scripts.name(r.URL) {
		return k, false
	}
	// What the policy lets out goes on streaming, unread.
	if r.Method == http.MethodGet || j.Policy.JudgeRequest(r.Request).Verdict == policy.Allow {
		return keyOf("request", r.Method, r.URL.String()), true
	}
	content, err := r.Decode(ctx)
	if err != nil { // The arbiter refuses it.
		return k, false
	}
	return keyOf("request", content.Fingerprint()), true
}
