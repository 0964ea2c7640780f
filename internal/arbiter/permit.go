package arbiter

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/publicsuffix"

	"sallyport/internal/payload"
	"sallyport/internal/scene"
	"sallyport/policy"
)

const (
	permitLasts = 15 * time.Second
	// promptly is how soon after the press a write that the page also makes by itself counts as the press's.
	promptly     = time.Second
	maxPermits   = 256
	maxRuleSends = 256 // different writes that one approved press may make under its rule
)

// permit lets out what one press was allowed to send, from its own tab and document.
type permit struct {
	tab      scene.Tab
	read     scene.Reading
	rule     string // the rule that allowed it, or asked about it
	question string // "" unless a person approved it
	issued   time.Time
	sent     map[string]bool // fingerprints
}

// write is a request that neither reads nor has a rule of its own.
type write struct {
	policy.Request
	payload.Payload
	asked     policy.Decision
	recurring bool // the page also makes it by itself
}

// issue starts a permit's life, and returns the way to end it.
func (a *Arbiter) issue(ctx context.Context, p *permit) (revoke func()) {
	p.tab.Trace(ctx, permitLasts+time.Second)
	p.issued, p.sent = time.Now(), map[string]bool{}
	a.dropPermits(func(old *permit) bool { return time.Since(old.issued) > permitLasts })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.permits = append(a.permits[max(0, len(a.permits)+1-maxPermits):], p)
	return func() { a.dropPermits(func(other *permit) bool { return other == p }) }
}

func (a *Arbiter) dropPermits(drop func(*permit) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.permits = slices.DeleteFunc(a.permits, drop)
}

// spendPermit returns the permit that lets a write out, or nil.
func (a *Arbiter) spendPermit(ctx context.Context, w write) *permit {
	a.mu.Lock()
	permits := slices.Clone(a.permits)
	a.mu.Unlock()
	own := map[scene.Tab]bool{} // Sent answers once for each request.
	for _, p := range slices.Backward(permits) {
		covered, last := a.covers(p, w)
		if !covered {
			continue
		}
		if _, asked := own[p.tab]; !asked {
			own[p.tab] = p.tab.Sent(ctx, w.Method, w.URL.String())
		}
		if own[p.tab] && a.spend(p, w, last) {
			return p
		}
	}
	return nil
}

func (a *Arbiter) spend(p *permit, w write, last bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.permits, p)
	if i < 0 || p.sent[w.Fingerprint()] {
		return false
	}
	if p.question != "" {
		p.sent[w.Fingerprint()] = true
	}
	if last || len(p.sent) >= maxRuleSends {
		a.permits = slices.Delete(a.permits, i, i+1)
	}
	return true
}

// covers says whether a write is one that the press stood for, and whether it is the last such.
func (a *Arbiter) covers(p *permit, w write) (covered, last bool) {
	named, hasRequest := a.Policy.RuleNames(p.rule, w.Request)
	age, form := time.Since(p.issued), p.read.Form
	switch {
	case age > permitLasts:
		return false, false
	case p.question == "" && w.asked.Rule != "": // An ask rule gives way only to a person.
		return false, false
	case p.question == "" && p.rule != "":
		return named, false
	case form != nil && payload.MatchesForm(p.read, w.Request, w.Payload):
		return true, true
	case form != nil && (navigates(w.Header) || form.Method == http.MethodPost && sameEndpoint(form.Action, w.Request)):
		return false, false // It is that form, with other content.
	case payload.Contradicts(p.read, w.Payload):
		return false, false
	case hasRequest:
		return named, false
	case form != nil && form.NamesAction:
		return false, false
	default:
		incidental := isBeacon(w.Header) || w.recurring && age > promptly
		return !incidental && site(w.URL.Hostname()) == site(pressFacts(p.read).URL.Hostname()), true
	}
}

func sameEndpoint(action string, r policy.Request) bool {
	u := parsed(action)
	return u.Hostname() == r.URL.Hostname() && u.Path == r.URL.Path
}

// site is a host's registrable domain.
func site(host string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}
