// Package credentials finds the sign-ins in which the agent has typed a stored credential's placeholders.
// The arbiter then asks a person, and puts the real values in.
package credentials

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/weburl"
)

// Guard is what a run knows of its stored credentials.
type Guard struct {
	stored []placeholders.Credential
	forms  func() []dom.FormState
	filled sync.Map // a *placeholders.Scrubber for each password that a page was given

	mu       sync.Mutex
	attempts map[pagestate.Tab]*attempt       // each tab's latest
	replies  map[string]*placeholders.Replies // by host name
}

// attempt is a press that went through while the page's user or password field held a placeholder.
type attempt struct {
	typedFields
	tab  pagestate.Tab
	form *dom.Form
	at   time.Time
}

// New returns the guard of one run. forms gives the latest state of its pages' forms.
func New(stored []placeholders.Credential, forms func() []dom.FormState) *Guard {
	return &Guard{stored: stored, forms: forms, attempts: map[pagestate.Tab]*attempt{}, replies: map[string]*placeholders.Replies{}}
}

// Hooks returns what the arbiter must tell it, beside the calls of arbiter.Credentials.
func (g *Guard) Hooks() arbiter.Guard {
	return arbiter.Guard{
		Request: func(_ context.Context, r *arbiter.Request) *arbiter.Refusal {
			if host := g.hostWithSecret(r.URL); host != "" {
				r.ScrubReply(g.repliesOf(host))
			}
			return g.passwordInAddress(r)
		},
		Loaded: func(tab pagestate.Tab, _ string) { g.drop(func(a *attempt) bool { return a.tab == tab }) },
	}
}

// TakeOver ends the agent's sign-ins.
func (g *Guard) TakeOver() { g.drop(func(*attempt) bool { return true }) }

// typedIn finds the credential whose placeholders the fields hold. One whose password is there comes first.
func (g *Guard) typedIn(fields []dom.Field, fits func(placeholders.Credential) bool) (typed typedFields, found bool) {
	for _, c := range g.stored {
		if t, ok := findTyped(c, fields); ok && !c.Fill && fits(c) && (!found || typed.PasswordField == nil && t.PasswordField != nil) {
			typed, found = t, true
		}
	}
	return typed, found
}

// InPress returns nil unless a press hands in placeholders.
func (g *Guard) InPress(p pagestate.Press, posts bool) *arbiter.SecretPress {
	typed, found := g.typedIn(p.Fields, func(c placeholders.Credential) bool { return !posts || c.Receives(weburl.ParseOrEmpty(p.Form.Action)) })
	var slots []arbiter.Slot
	if found && posts {
		slots = typed.slotsIn(p.Form.Entries, false)
	}
	if !found || posts && len(slots) == 0 || !posts && !p.Control.SignIn && typed.PasswordField != nil {
		return nil
	}
	return &arbiter.SecretPress{Secret: typed.secret(slots), Passed: func() (revoke func()) {
		a := &attempt{typedFields: typed, tab: p.Tab, form: p.Form, at: time.Now()}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.attempts[a.tab] = a
		return func() { g.end(a) }
	}}
}

func (g *Guard) end(a *attempt) { g.drop(func(other *attempt) bool { return other == a }) }

func (g *Guard) drop(drop func(*attempt) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.attempts, func(_ pagestate.Tab, a *attempt) bool { return drop(a) })
}

// aimedAt returns the living attempts whose credential may go to an address.
func (g *Guard) aimedAt(u *url.URL) []*attempt {
	g.drop(func(a *attempt) bool { return time.Since(a.at) > arbiter.PermitLasts })
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(g.attempts)), func(a *attempt) bool { return !a.Receives(u) })
}

func (g *Guard) repliesOf(host string) *placeholders.Replies {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.replies[host] == nil {
		g.replies[host] = &placeholders.Replies{}
	}
	return g.replies[host]
}
