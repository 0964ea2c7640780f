package arbiter

import (
	"context"
	"net/url"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Refusal is all that code outside the core can say of a request or a press. It has no verdict, so it cannot allow.
// A nil *Refusal is no objection.
type Refusal struct {
	Reason       policy.Reason
	Message, Fix string
	Rule         string
	Write        bool
}

// Decision is the refusal as the gates take it.
func (r Refusal) Decision() policy.Decision {
	return policy.Decision{Verdict: policy.Refuse, Reason: r.Reason, Message: r.Message, Fix: r.Fix, Rule: r.Rule, Write: r.Write}
}

// Guard is one feature's hooks, of which any may be nil. It can watch, label, refuse, and ask through Request.Ask.
type Guard struct {
	// Request sees every request first.
	Request requestHook
	// Decoded sees a write that the policy does not simply allow or refuse.
	Decoded requestHook
	// AllowedUnasked sees a request that a rule or a standing answer would let out.
	AllowedUnasked requestHook
	// RefusedUnasked hears of a request that the policy or a standing answer refuses.
	RefusedUnasked func(context.Context, *Request, policy.Decision)
	// Decided hears the last word on a request, before it leaves.
	Decided func(*Request, policy.Decision)
	// Ended hears that a request which was allowed is over.
	Ended func(id uint64)
	// MayConnect can keep a declared origin from being connected to ahead of a request.
	MayConnect func(*url.URL) bool

	// Press sees every press first.
	Press func(pagestate.Press) *Refusal
	// Submitted hears that a press is taken for a commit, and PressDecided what came of any press.
	Submitted    func()
	PressDecided func(pagestate.Press, pagestate.PressDecision)
	// SignedIn hears that a sign-in goes to a host. byHand is for that of a person who has taken over.
	SignedIn func(tab pagestate.Tab, host string, byHand bool)
	// Loaded hears that a tab shows a new document.
	Loaded func(tab pagestate.Tab, url string)

	// Label adds to a question before it opens. Closed hears of its end.
	Label  func(approval.Question, *Labels)
	Closed func(approval.Question, approval.Outcome, approval.Answer)
}

type requestHook = func(context.Context, *Request) *Refusal

// Labels are what a guard may add to a question. It cannot change what the question shows of the write.
type Labels struct {
	Findings      []approval.Finding
	Picture       string
	Earlier       *approval.Earlier
	Fields, Facts []approval.Change // one for each of the question's
}

// Waits arranges how a write waits for its answer. It has no say in that answer.
type Waits interface {
	// Begin may refuse a write for lack of room. secret is for one that takes a credential, and alone for any sign-in.
	Begin(ctx context.Context, r *Request, secret, alone bool) (Wait, *Refusal)
}

// Wait has the fields of an approval.Commit that bear on time and order.
type Wait struct {
	Wanted     context.Context    // ends when the question is no longer wanted
	From       *pagestate.Mention // what the question gives as the write's context
	Background bool
	Group      string
	Gather     func()
	HoldEnds   <-chan time.Time
	Left       <-chan struct{}
	End        func(approval.Result, policy.Decision) (betterFix string)
	Close      func() // comes last, whatever happens
}

// Credentials finds the placeholders of stored credentials. Where it finds one, a person is asked, whatever the policy allows.
type Credentials interface {
	// ToFill returns what approving a press would fill into its page, or nil. Filling hears of that approval.
	ToFill(dom.Reading) *pagestate.Fill
	Filling(*pagestate.Fill)
	// InPress returns nil unless a press hands in placeholders. posts is true for a form whose POST can be predicted.
	InPress(p pagestate.Press, posts bool) *SecretPress
	// Expects says whether a request's host has a credential, and whether a sign-in there is under way.
	Expects(*Request) (host, signIn bool)
	// InWrite returns nil unless a decoded request is such a sign-in.
	InWrite(context.Context, *Request) *SecretWrite
}

// objection returns the first refusal that the guards give at one of their hooks.
func (a *Arbiter) objection(ctx context.Context, r *outgoing, hook func(*Guard) requestHook) *policy.Decision {
	for i := range a.guards {
		if check := hook(&a.guards[i]); check != nil {
			if refusal := check(ctx, r.copy()); refusal != nil {
				return new(refusal.Decision())
			}
		}
	}
	return nil
}

func (a *Arbiter) tellRefusedUnasked(ctx context.Context, r *outgoing, d policy.Decision) *policy.Decision {
	for _, g := range a.guards {
		if g.RefusedUnasked != nil {
			g.RefusedUnasked(ctx, r.copy(), d)
		}
	}
	return &d
}

func (a *Arbiter) tellDecided(r *outgoing, d policy.Decision) {
	for _, g := range a.guards {
		if g.Decided != nil {
			g.Decided(r.copy(), d)
		}
	}
}

func (a *Arbiter) tellSubmitted() {
	for _, g := range a.guards {
		if g.Submitted != nil {
			g.Submitted()
		}
	}
}

func (a *Arbiter) tellSignedIn(tab pagestate.Tab, host string, byHand bool) {
	for _, g := range a.guards {
		if g.SignedIn != nil {
			g.SignedIn(tab, host, byHand)
		}
	}
}

func (a *Arbiter) label(q *approval.Question) {
	l := Labels{Fields: make([]approval.Change, len(q.Fields)), Facts: make([]approval.Change, len(q.Facts))}
	for _, g := range a.guards {
		if g.Label != nil {
			g.Label(cloneQuestion(*q), &l)
		}
	}
	q.Findings, q.Picture, q.Earlier = l.Findings, l.Picture, l.Earlier
	for i := range q.Fields {
		q.Fields[i].Change = l.Fields[i]
	}
	for i := range q.Facts {
		q.Facts[i].Change = l.Facts[i]
	}
}
