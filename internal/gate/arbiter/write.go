package arbiter

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// write is a request, decoded.
type write struct {
	policy.Request
	*payload.Payload
	asked      policy.Decision // what the policy says of it
	operations []policy.Operation
}

func newWrite(facts policy.Request, asked policy.Decision) *write {
	return &write{Request: facts, Payload: facts.Content, asked: asked, operations: facts.Operations()}
}

// facts is a request with what only the arbiter knows of it.
func (a *Arbiter) facts(r *outgoing) policy.Request {
	facts := r.Request.Request
	facts.Pressed = r.pressed
	facts.Typed = func(value string) bool { return a.typing.is(value) || a.secrets.unspoken(value) != value }
	return facts
}

// decode reads a request for a decision.
func (a *Arbiter) decode(ctx context.Context, r *outgoing, asked policy.Decision) (_ *write, refused *policy.Decision) {
	if r.write != nil {
		return r.write, nil
	}
	facts := a.facts(r)
	var err error
	if facts.Content, err = r.Decode(ctx); err != nil {
		return nil, new(tooLargeToHold(err))
	}
	r.write = newWrite(facts, asked)
	return r.write, nil
}

// decideWrite takes a write that the policy would ask about, or refuses as a dry run. It reads from top to bottom:
// a write leaves only by an answer that a person gave, or by a permit.
func (a *Arbiter) decideWrite(ctx context.Context, r *outgoing, asked policy.Decision) policy.Decision {
	w, refused := a.decode(ctx, r, asked)
	if refused != nil {
		return *refused
	}
	if a.persisted.noteTexts(w.Payload); asked.WantsText && a.persisted.askForText(w.Payload) {
		return textWanted
	}
	if asked.Verdict != policy.Ask && asked.Reason != policy.ReasonDryRun {
		return asked
	}
	if d, repeated := a.repeat(r); repeated {
		return d
	}
	if !a.Policy.ReadOnly {
		if p := a.spendPermit(ctx, r); p != nil && p.person != "" {
			return a.sentByHand(r, p.tab, p.rule)
		} else if p != nil {
			if r.question = p.question; !p.byStanding {
				return policy.Decision{Verdict: policy.Allow, Rule: p.rule, Write: true}
			}
		}
	}
	if d, answered := a.byStandingAnswer(ctx, r); answered {
		return d
	}
	from := a.sender(ctx, r)
	switch {
	case asked.Verdict != policy.Ask:
		a.tellOfDryRun(from, w)
		return asked
	case isBrowserReport(w.Header) && !r.FromAgent:
		return policy.Decision{
			Reason: policy.ReasonBackgroundWrite, Write: true,
			Message: "The browser made this report or link ping by itself, so nobody was asked.", Fix: a.shown(policy.Suggest(w.operations)),
		}
	case !r.FromAgent && a.signsOn(w, from.Tab):
		return a.sentByHand(r, from.Tab, asked.Rule)
	}
	a.hideDerived(w, from)
	d := a.hold(ctx, r, nil)
	if d.Verdict == policy.Allow && (a.carriesPassword(w) || signsIn(from)) {
		a.signedIn(from.Tab, w.URL.Hostname())
	}
	return d
}

func (a *Arbiter) tellOfDryRun(from *pagestate.Mention, w *write) {
	if !a.lanes.isAgents(from, w, a.typing.in(w.Payload).waiting) {
		a.lanes.noteOwn(w)
		return
	}
	if a.Pressed(); from.Tab != nil && !navigates(w.Header) {
		from.Tab.Banner(dryRunBanner(w.asked))
	}
}

// explainRefusal sees that work which the policy refuses is not lost in silence: the press hears of it, and the record of typed values.
func (a *Arbiter) explainRefusal(ctx context.Context, r *outgoing, d policy.Decision) {
	if !d.Write {
		return
	}
	if a.typing.any() {
		_, _ = a.decode(ctx, r, d) // It is refused either way.
	}
	if from := a.sender(ctx, r); from.Commits() && !navigates(r.Header) && !isBeacon(r.Header) {
		from.Tab.Hold()(a.ending(r, d))
	}
}

func tooLargeToHold(err error) policy.Decision {
	return policy.Decision{
		Reason: policy.ReasonLimit, Write: true,
		Message: "The request could not be held for a decision: " + err.Error() + ".", Fix: "Send less at once, or give it an allow rule.",
	}
}

func navigates(h http.Header) bool { return policy.Navigates(h) }

// isBeacon is true for what a page sends with no wish for an answer.
func isBeacon(h http.Header) bool { return h.Get("Sec-Fetch-Mode") == "no-cors" || isBrowserReport(h) }

// isBrowserReport goes by what no script can set: a Sec- header, or a type that a request without CORS may not have.
func isBrowserReport(h http.Header) bool {
	kind, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	mode := h.Get("Sec-Fetch-Mode")
	return h.Get("Sec-Fetch-Dest") == "report" ||
		(mode == "no-cors" || mode == "") && slices.Contains([]string{"text/ping", "application/reports+json", "application/csp-report"}, kind)
}

func (a *Arbiter) carriesPassword(w *write) bool {
	return slices.ContainsFunc(w.Fields, func(e dom.Entry) bool { return payload.IsSecret(e.Name) || a.secrets.scrub(e.Value) != e.Value })
}

// signsIn is true for the first write of a sign-in's press.
func signsIn(from *pagestate.Mention) bool {
	return from.First && from.Act.Pressed != nil && from.Act.Pressed.Control.SignIn
}
