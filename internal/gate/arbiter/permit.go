package arbiter

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/publicsuffix"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

const (
	permitLasts  = 15 * time.Second
	maxPermits   = 256
	maxRuleSends = 256 // different writes that one approved press may make under its rule
)

// permit lets out the request that a press's question showed, or those that its rule names.
type permit struct {
	tab      pagestate.Tab
	read     dom.Reading
	rule     string // the rule that allowed it, or asked about it
	question string // "" unless a person approved it
	person   string // who signs in by hand, which stands for an approval
	code     string // that they typed, if there was no press
	// byStanding says that a standing answer settled the question. Only that answer can let the write out.
	byStanding bool
	issued     time.Time
	sent       map[string]bool // fingerprints
	filling    filling
}

func (p *permit) approved() bool { return p.question != "" || p.person != "" }

// issue starts a permit's life, and returns the way to end it.
func (a *Arbiter) issue(p *permit) (revoke func()) {
	p.issued, p.sent = time.Now(), map[string]bool{}
	a.dropPermits(func(old *permit) bool {
		return time.Since(old.issued) > permitLasts || old.tab == p.tab && old.approved()
	})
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

func (a *Arbiter) livePermits() []*permit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.permits), func(p *permit) bool { return time.Since(p.issued) > permitLasts })
}

// permitExpects is true for a page at the address of a link or GET form that was approved.
func (a *Arbiter) permitExpects(r policy.Request) bool {
	return slices.ContainsFunc(a.livePermits(), func(p *permit) bool {
		method, address := p.read.Predicted()
		return p.question != "" && method == r.Method && sameEndpoint(address, r)
	})
}

// spendPermit returns the permit that lets a write out, or nil.
func (a *Arbiter) spendPermit(ctx context.Context, r *outgoing) *permit {
	for _, p := range slices.Backward(a.livePermits()) {
		c := a.covers(p, r.write)
		if c == uncovered || c != asShown && !p.sentBy(a.sender(ctx, r), c) {
			continue
		}
		if a.spend(p, r.write, c != byRule) {
			p.filling.noteSent()
			return p
		}
	}
	return nil
}

// sentBy is false for a write of another tab or of the agent's own script, which then asks.
func (p *permit) sentBy(from *pagestate.Mention, c cover) bool {
	return from.Tab == p.tab && !from.ByAgent &&
		(c != asStep || from.Act != nil && from.Act.Pressed != nil && from.Act.Pressed.Document == p.read.Document && from.Act.Pressed.Element == p.read.Element)
}

func (a *Arbiter) spend(p *permit, w *write, last bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.permits, p)
	if i < 0 || p.sent[w.Fingerprint()] {
		return false
	}
	if p.approved() {
		p.sent[w.Fingerprint()] = true
	}
	if last || len(p.sent) >= maxRuleSends {
		a.permits = slices.Delete(a.permits, i, i+1)
	}
	return true
}

// cover is the ground on which a permit lets a write out.
type cover int

const (
	uncovered cover = iota
	asShown         // it is the form or link that was read
	byRule          // the rule's request names it; more may follow
	asSignIn        // it holds what a person typed, or let us fill in
	asStep          // commits.pass_steps passes the step that made it
)

func coverIf(holds bool, c cover) cover {
	if holds {
		return c
	}
	return uncovered
}

func (a *Arbiter) covers(p *permit, w *write) cover {
	named, hasRequest := a.Policy.RuleNames(p.rule, w.Request)
	method, address := p.read.Predicted()
	form := p.read.Form
	asRead := form == nil && method == w.Method && pagestate.RequestKey(address) == pagestate.RequestKey(w.URL.String()) && navigates(w.Header) ||
		payload.MatchesForm(p.read, w.Head(), *w.Payload) || p.filling.matches(p.read, w)
	switch {
	case p.filling.excludes(w), p.question == "" && w.asked.Rule != "": // An ask rule wants its question.
		return uncovered
	case p.code != "":
		return coverIf(p.carriesCode(w), asSignIn)
	case asRead && (p.approved() || p.rule == "" || method == http.MethodGet):
		return asShown
	case !p.approved() && p.rule != "":
		return coverIf(named, byRule)
	case p.filling.byScript(p.read, w):
		return asSignIn
	case p.person != "" && !navigates(w.Header):
		return coverIf(p.carriesTyped(w), asSignIn)
	case form != nil && (navigates(w.Header) || form.Method == http.MethodPost && sameEndpoint(form.Action, w.Request)):
		return uncovered // It is that form, with other content.
	case payload.Contradicts(p.read, *w.Payload):
		return uncovered
	case hasRequest:
		return coverIf(named, byRule)
	default:
		return coverIf(!p.approved() && p.staysOnSite(w), asStep)
	}
}

func (p *permit) staysOnSite(w *write) bool {
	host := parsed(p.read.URL).Hostname()
	return host != "" && site(w.URL.Hostname()) == site(host) && !isBeacon(w.Header)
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
