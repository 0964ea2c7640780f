package arbiter

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	// PermitLasts is how long after a press its write may come.
	PermitLasts  = 15 * time.Second //limit:permit
	maxPermits   = 256
	maxRuleSends = 256 // different writes that one approved press may make under its rule
)

// permit lets out the request that a press's question showed, those that its rule names, a sign-in that a person
// made or let us fill in, or the write of a step under commits.pass_steps. covers says which.
type permit struct {
	tab      pagestate.Tab
	read     dom.Reading
	rule     string // the rule that allowed it, or asked about it
	question string // "" unless a person approved it
	byHand   bool   // a person who has taken over signs in, which stands for an approval
	code     string // that they typed, if there was no press
	// byStanding says that a standing answer settled the question. Only that answer can let the write out.
	byStanding bool
	issued     time.Time
	sent       map[string]bool // fingerprints
	filling    filling
	slots      []Slot // of a form that takes a secret
}

func (p *permit) approved() bool { return p.question != "" || p.byHand }

// permits are those that have not been spent, oldest first.
type permits struct {
	mu  sync.Mutex
	all []*permit
}

// issue starts a permit's life, and returns the way to end it. A tab has one approval at a time.
func (ps *permits) issue(p *permit) (revoke func()) {
	p.issued, p.sent = time.Now(), map[string]bool{}
	ps.drop(func(old *permit) bool {
		return time.Since(old.issued) > PermitLasts || old.tab == p.tab && old.approved()
	})
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = append(ps.all[max(0, len(ps.all)+1-maxPermits):], p)
	return func() { ps.drop(func(other *permit) bool { return other == p }) }
}

func (ps *permits) drop(drop func(*permit) bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, drop)
}

func (ps *permits) live() []*permit {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ps.all), func(p *permit) bool { return time.Since(p.issued) > PermitLasts })
}

// expect is true for a page at the address of a link or GET form that was approved.
func (ps *permits) expect(r policy.Request) bool {
	return slices.ContainsFunc(ps.live(), func(p *permit) bool {
		method, address := p.read.Predicted()
		return p.question != "" && method == r.Method && SameEndpoint(address, r.URL)
	})
}

// spend is false if another write has come first. last ends the permit.
func (ps *permits) spend(p *permit, w *write, last bool) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	i := slices.Index(ps.all, p)
	if i < 0 || p.sent[w.Fingerprint()] {
		return false
	}
	if p.approved() {
		p.sent[w.Fingerprint()] = true
	}
	if last || len(p.sent) >= maxRuleSends {
		ps.all = slices.Delete(ps.all, i, i+1)
	}
	return true
}

// spendPermit returns the permit that lets a write out, or nil.
func (a *Arbiter) spendPermit(ctx context.Context, r *outgoing) *permit {
	for _, p := range slices.Backward(a.permits.live()) {
		c := a.covers(p, r.write)
		if c == uncovered || c != asShown && !p.sentBy(r.sender(ctx), c) {
			continue
		}
		if a.permits.spend(p, r.write, c != byRule) {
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
	named, hasRequest := a.config.Policy.RuleNames(p.rule, w.Request)
	method, address := p.read.Predicted()
	form := p.read.Form
	asRead := form == nil && method == w.Method && pagestate.RequestKey(address) == pagestate.RequestKey(w.URL.String()) && policy.Navigates(w.Header) ||
		payload.MatchesForm(p.read, w.Head(), *w.Payload) || p.filling.matches(p.read, w)
	switch {
	case p.filling.excludes(w), p.question == "" && w.judged.Rule != "": // An ask rule wants its question.
		return uncovered
	case p.code != "":
		return coverIf(p.carriesCode(w), asSignIn)
	case asRead && (p.approved() || p.rule == "" || method == http.MethodGet):
		return asShown
	case !p.approved() && p.rule != "":
		return coverIf(named, byRule)
	case p.filling.byScript(p.read, w):
		return asSignIn
	case p.byHand && !policy.Navigates(w.Header):
		return coverIf(p.carriesTyped(w), asSignIn)
	case form != nil && (policy.Navigates(w.Header) || form.Method == http.MethodPost && SameEndpoint(form.Action, w.URL)):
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
	host := weburl.ParseOrEmpty(p.read.URL).Hostname()
	return host != "" && site(w.URL.Hostname()) == site(host) && !IsBeacon(w.Header)
}

// SameEndpoint is true if a form's action has the host and path of an address.
func SameEndpoint(action string, to *url.URL) bool {
	u := weburl.ParseOrEmpty(action)
	return u.Hostname() == to.Hostname() && u.Path == to.Path
}

// site is a host's registrable domain.
func site(host string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}
