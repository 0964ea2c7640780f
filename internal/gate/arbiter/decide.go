package arbiter

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
	"sallyport/proxy"
)

// stages are the steps by which a request, or a WebSocket message, is decided once the policy has judged it.
// The first that returns a decision ends the list. No request is allowed anywhere else.
//
// On a WebSocket that was allowed here, three things pass without coming back: control frames, the keep-alives of
// payload.IsKeepAlive, and every message if a rule allows the whole socket. See proxy/socket.go.
var stages = []func(*Arbiter, context.Context, *outgoing) *policy.Decision{
	(*Arbiter).refuseByGuard,        // a budget is spent, or the like
	(*Arbiter).treatPressAsWrite,    // the GET of a press that commits is a write
	(*Arbiter).decideSecretSignIn,   // allows a sign-in that gets a stored credential, or its repeat, if a person approves it
	(*Arbiter).followPolicy,         // allows a read, and a write that a rule or commits.mode allows
	(*Arbiter).decodeWrite,          // from here on it is a write that needs a person
	(*Arbiter).allowRepeat,          // allows an approved write that its site asks for again
	(*Arbiter).allowByPermit,        // allows what a press earned: see the grounds in permit.go
	(*Arbiter).followStandingAnswer, // allows an operation that a person approved for the rest of the run
	(*Arbiter).refuseUnasked,        // a dry run, or a report of the browser's own
	(*Arbiter).allowSingleSignOn,    // allows the form that passes on a person who has taken over
	(*Arbiter).askPerson,            // allows if a person approves
}

// Decide judges one request or WebSocket message. Nothing is allowed that is not in the record.
func (a *Arbiter) Decide(ctx context.Context, sent *proxy.Request) policy.Decision {
	r := &outgoing{Request: sent, arbiter: a, judged: a.config.Policy.JudgeRequest(sent.Request)}
	var d policy.Decision
	for _, stage := range stages {
		if decided := stage(a, ctx, r); decided != nil {
			d = *decided
			break
		}
	}
	r.settleSender()
	if d.Verdict == policy.Allow && !r.AwaitTurn(ctx) {
		d = socketClosed.Decision()
	}
	if d.Verdict == policy.Allow && r.secret != nil {
		d = a.putInSecret(r)
	}
	record := func(d policy.Decision) error { return a.config.Journal.Request(r.copy(), d, r.PassTurn) }
	if d = recorded(d, record); d.Verdict == policy.Allow && !r.AwaitTurn(ctx) { // No guard may take it for delivered.
		d = recorded(socketClosed.Decision(), record)
	}
	if d.Verdict == policy.Allow {
		a.sockets.open(sent, d.Unjudged)
		a.expectRepeat(r, d)
	}
	a.tellDecided(r, d)
	return d
}

var socketClosed = Refusal{
	Reason: policy.ReasonWebSocket, Write: true,
	Message: "Its WebSocket closed before the message could leave.", Fix: "Look at the page again before you retry.",
}

func allowWrite(rule string) *policy.Decision {
	return &policy.Decision{Verdict: policy.Allow, Rule: rule, Write: true}
}

func (a *Arbiter) refuseByGuard(ctx context.Context, r *outgoing) *policy.Decision {
	return a.objection(ctx, r, func(g *Guard) requestHook { return g.Request })
}

// treatPressAsWrite has a read judged again, as a write, if it may be the work of a press which commits.
func (a *Arbiter) treatPressAsWrite(ctx context.Context, r *outgoing) *policy.Decision {
	page, dest := policy.Navigates(r.Header), r.Header.Get("Sec-Fetch-Dest")
	scripts := dest == "empty" || dest == "" && r.URL.Scheme == "http" && r.Header.Get("Upgrade") == "" // Plain http may not say.
	if r.judged.Verdict != policy.Allow || r.judged.Write ||
		!policy.Reads(r.Method) || r.Method == http.MethodOptions || !page && !r.FromAgent && !scripts {
		return nil
	}
	if r.from == nil || !r.from.Commits() { // A guard may have claimed the browser's word already.
		r.from = cmp.Or(a.config.Senders.FindFirst(ctx, r.Method, r.URL.String(), page), r.from)
	}
	if r.pressed = r.from != nil && r.from.Commits() || page && a.permits.expect(r.Request.Request); r.pressed {
		r.judged = a.config.Policy.JudgeRequest(r.facts())
	}
	return nil
}

// decideSecretSignIn takes the request of a sign-in with placeholders, whatever rule, mode or standing answer would let it out.
func (a *Arbiter) decideSecretSignIn(ctx context.Context, r *outgoing) *policy.Decision {
	if r.judged.Verdict == policy.Refuse || a.asksNobody() || IsBeacon(r.Header) ||
		!slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		return nil
	}
	if host, signIn := a.config.Credentials.Expects(r.copy()); !host || !signIn && !a.repeats.any() {
		return nil
	}
	if body, err := r.Spool(); err != nil {
		return new(TooLargeToHold(err).Decision())
	} else if body.Size() > maxSignInBody {
		return nil
	}
	if refusal := r.decode(ctx); refusal != nil {
		return new(refusal.Decision())
	}
	if d := a.allowRepeat(ctx, r); d != nil {
		return d
	}
	signIn := a.secretInWrite(ctx, r)
	if signIn == nil {
		return nil
	}
	d, form := allowWrite(r.judged.Rule), a.approvedForm(signIn.Tab)
	if form != nil {
		r.Question = form.question
	}
	if form == nil || !a.spendApprovedForm(ctx, r, form, signIn.Slots) {
		d = a.hold(ctx, r, &signIn.Secret)
	}
	if d.Verdict == policy.Allow {
		a.secretForms.drop(func(p *permit) bool { return p == form })
		signIn.Approved()
		r.secret = &approvedSecret{signIn, r.judged.Rule}
	}
	return d
}

// followPolicy leaves to the later stages a write that the policy would ask about, or refuses only as a dry run.
func (a *Arbiter) followPolicy(ctx context.Context, r *outgoing) *policy.Decision {
	switch {
	case r.judged.Verdict == policy.Allow:
		return a.allowUnasked(ctx, r, r.judged)
	case r.needsPerson() || r.judged.WantsText:
		return nil
	}
	return a.tellRefusedUnasked(ctx, r, r.judged)
}

// allowUnasked gives the guards their say on what a rule or a standing answer allows.
func (a *Arbiter) allowUnasked(ctx context.Context, r *outgoing, allowed policy.Decision) *policy.Decision {
	if refused := a.objection(ctx, r, func(g *Guard) requestHook { return g.AllowedUnasked }); refused != nil {
		return refused
	}
	return &allowed
}

func (a *Arbiter) decodeWrite(ctx context.Context, r *outgoing) *policy.Decision {
	if refusal := r.decode(ctx); refusal != nil {
		return new(refusal.Decision())
	}
	if refused := a.objection(ctx, r, func(g *Guard) requestHook { return g.Decoded }); refused != nil || r.needsPerson() {
		return refused
	}
	return &r.judged // It is refused, and came this far only so that a guard could ask for its query's text.
}

func (a *Arbiter) allowRepeat(_ context.Context, r *outgoing) *policy.Decision {
	expected, found := a.repeats.spend(r.write)
	if !found {
		return nil
	}
	r.Question, r.ByHand, r.secret, r.hops = expected.grounds.Question, expected.grounds.ByHand, expected.secret, expected.hops
	return allowWrite(expected.rule)
}

func (a *Arbiter) allowByPermit(ctx context.Context, r *outgoing) *policy.Decision {
	if a.config.Policy.ReadOnly {
		return nil
	}
	p := a.spendPermit(ctx, r)
	switch {
	case p == nil:
		return nil
	case p.byHand:
		return a.allowByHand(r, p.tab, p.rule)
	}
	if r.Question = p.question; p.byStanding { // Only that answer can let it out, and it may have been taken back.
		return nil
	}
	return allowWrite(p.rule)
}

func (a *Arbiter) followStandingAnswer(ctx context.Context, r *outgoing) *policy.Decision {
	result, answered := a.Answers.of(r.write)
	if !answered {
		return nil
	}
	if r.Question != "" { // The answer has settled a question that showed this write.
		result.ID = r.Question
	}
	d := a.followAnswer(ctx, r, result)
	if result.Outcome != approval.Approved {
		return a.tellRefusedUnasked(ctx, r, *d)
	}
	return d
}

// followAnswer allows a write only if its wait ended in an approval.
func (a *Arbiter) followAnswer(ctx context.Context, r *outgoing, result approval.Result) *policy.Decision {
	d := a.conclude(r.judged.Rule, result)
	if r.answeredBy(result); d.Verdict == policy.Allow && result.Answer.Standing != "" {
		return a.allowUnasked(ctx, r, d)
	}
	return &d
}

func (a *Arbiter) refuseUnasked(ctx context.Context, r *outgoing) *policy.Decision {
	switch {
	case r.judged.Verdict != policy.Ask:
		return a.tellRefusedUnasked(ctx, r, r.judged)
	case isBrowserReport(r.Header) && !r.FromAgent:
		return &policy.Decision{
			Reason: policy.ReasonBackgroundWrite, Write: true,
			Message: "The browser made this report or link ping by itself, so nobody was asked.",
			Fix:     a.shown(a.config.Policy.Suggest(r.write.RuleOperations)),
		}
	}
	return nil
}

func (a *Arbiter) allowSingleSignOn(ctx context.Context, r *outgoing) *policy.Decision {
	if tab := r.sender(ctx).Tab; !r.FromAgent && a.person.signsOn(r.write, tab) {
		return a.allowByHand(r, tab, r.judged.Rule)
	}
	return nil
}

// allowByHand allows a write that is the sign-in of a person who has taken over.
func (a *Arbiter) allowByHand(r *outgoing, tab pagestate.Tab, rule string) *policy.Decision {
	r.ByHand = true
	a.tellSignedIn(tab, r.URL.Hostname(), true)
	return allowWrite(rule)
}

func (a *Arbiter) askPerson(ctx context.Context, r *outgoing) *policy.Decision {
	from := r.sender(ctx)
	a.hideDerived(r.write, from)
	d := a.hold(ctx, r, nil)
	if d.Verdict == policy.Allow && (a.carriesPassword(r.write) || signsIn(from)) {
		a.tellSignedIn(from.Tab, r.URL.Hostname(), false)
	}
	return d
}
