package arbiter

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/placeholders"
	"sallyport/policy"
	"sallyport/proxy"
)

// maxSignInBody is the longest body that receives a secret.
const maxSignInBody = 1 << 20

var cannotUnseal = policy.Decision{
	Reason: policy.ReasonBadRequest, Write: true,
	Message: "The secret cannot be written in this request's encoding, so nothing was sent.",
	Fix:     "Check the stored secret, or set fill: true on the credential.",
}

// sealedHost is the name of a request's host if that has a sealed credential, or "".
func (a *Arbiter) sealedHost(r *proxy.Request) string {
	host := strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	if !slices.ContainsFunc(a.Credentials, func(c placeholders.Credential) bool { return !c.Fill && policy.EntryURL(c.Host).Hostname() == host }) {
		return ""
	}
	return host
}

// scrubReplies has every reply of a credential's host scrubbed.
func (a *Arbiter) scrubReplies(r *proxy.Request) {
	if host := a.sealedHost(r); host != "" {
		r.ScrubReply(a.sealing.repliesOf(host))
	}
}

// decideSealed takes the request of a sign-in with placeholders, whatever rule, mode or standing answer would let it out.
// d is what the policy says of the request.
func (a *Arbiter) decideSealed(ctx context.Context, r *outgoing, d policy.Decision) (_ policy.Decision, taken bool) {
	if d.Verdict == policy.Refuse || a.sealedHost(r.Request) == "" || a.asksNobody() || isBeacon(r.Header) ||
		!slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		return d, false
	}
	attempts := a.sealing.aimedAt(r.URL)
	userStep, atUserStep := a.userStep(r.Request)
	if len(attempts) == 0 && !atUserStep && !a.repeats.any() {
		return d, false
	}
	body, err := r.Spool()
	if err != nil {
		return tooLargeToHold(err), true
	}
	if body.Size() > maxSignInBody {
		return d, false
	}
	w, refused := a.decode(ctx, r, d)
	if refused != nil {
		return *refused, true
	}
	if repeated, is := a.repeat(r); is {
		return repeated, true
	}
	attempt, slots, approved := a.attemptBehind(ctx, attempts, r)
	if attempt == nil && len(attempts) == 0 && atUserStep {
		attempt, slots = a.atUserStep(ctx, userStep, r)
	}
	if attempt == nil {
		return d, false
	}
	decision := policy.Decision{Verdict: policy.Allow, Rule: d.Rule, Write: true}
	if r.question = attempt.question; !approved {
		decision = a.hold(ctx, r, func(q approval.Question) approval.Question { return a.namingSecret(q, attempt.Credential, slots) })
	}
	if decision.Verdict == policy.Allow {
		a.sealing.end(attempt)
		r.unseal = func(r *outgoing) policy.Decision { return a.unseal(r, w.asked.Rule, attempt, slots) }
	}
	return decision, true
}

// attemptBehind finds the press that made a request, and spends its approval if the request is the form that was shown.
func (a *Arbiter) attemptBehind(ctx context.Context, attempts []*signInAttempt, r *outgoing) (_ *signInAttempt, _ []sealedSlot, approved bool) {
	w := r.write
	for _, attempt := range attempts {
		slots := attempt.slotsIn(w.BodyFields(), !navigates(w.Header))
		sameSlot := func(a, b sealedSlot) bool { return a.Password == b.Password && payload.SameName(a.Name, b.Name) }
		shown := attempt.question != "" && payload.MatchesForm(attempt.read, w.Head(), *w.Payload) && slices.EqualFunc(slots, attempt.slots, sameSlot)
		diverted := attempt.read.Form != nil && navigates(w.Header) && !sameEndpoint(attempt.read.Form.Action, w.Request)
		if len(slots) == 0 || diverted {
			continue
		}
		if from := a.sender(ctx, r); from.Tab == attempt.tab && !from.ByAgent && (!shown || a.sealing.end(attempt)) {
			return attempt, slots, shown
		}
	}
	return nil, nil, false
}

// userStep finds a page whose user field alone holds a placeholder. A script's "Next" is no commit, so no press was read.
func (a *Arbiter) userStep(r *proxy.Request) (typedFields, bool) {
	for _, form := range slices.Backward(a.Forms()) {
		typed, found := a.typedIn(form.Fields, func(c placeholders.Credential) bool { return c.Receives(r.URL) && c.Receives(parsed(form.URL)) })
		if found && !navigates(r.Header) && !slices.ContainsFunc(form.Fields, func(f dom.Field) bool { return f.Secret }) {
			return typed, true
		}
	}
	return typedFields{}, false
}

func (a *Arbiter) atUserStep(ctx context.Context, typed typedFields, r *outgoing) (*signInAttempt, []sealedSlot) {
	w := r.write
	slots := typed.slotsIn(w.BodyFields(), true)
	if len(slots) == 0 || slices.ContainsFunc(w.BodyFields(), func(e dom.Entry) bool { return e.Value == typed.PasswordPlaceholder() }) {
		return nil, nil
	}
	from := a.sender(ctx, r)
	tab := from.Tab
	if from.Act == nil || tab.Supplied() || !typed.Receives(parsed(tab.URL())) {
		return nil, nil
	}
	return &signInAttempt{typedFields: typed, tab: tab}, slots
}

// unseal puts the real values into an approved request, once the record says so.
func (a *Arbiter) unseal(r *outgoing, rule string, attempt *signInAttempt, slots []sealedSlot) policy.Decision {
	sealed, err := r.Spool()
	var body []byte
	if err == nil {
		body, err = io.ReadAll(sealed)
	}
	if err != nil {
		return tooLargeToHold(err)
	}
	var fields []any
	for _, slot := range slots {
		var replaced bool
		if body, replaced = payload.Replace(r.Head(), body, slot.Index, attempt.valueFor(slot)); !replaced {
			return cannotUnseal
		}
		fields = append(fields, map[string]any{"name": a.shown(slot.Name), "receives": partOf(slot)})
	}
	if _, err := a.Record.Commit(a.secrets.scrubbed(audit.Event{
		Type: "secret_used", Layer: layerNetwork, Method: r.Method, URL: r.URL.String(),
		Detail: map[string]any{"name": attempt.Name, "fields": fields, "request": r.ID, "question": r.question},
	})); err != nil {
		return notRecorded
	}
	replies := a.sealing.repliesOf(a.sealedHost(r.Request))
	if slices.ContainsFunc(slots, func(s sealedSlot) bool { return s.Password }) {
		replies.Add(attempt.Credential)
	}
	r.ScrubReply(replies)
	r.Fill(body)
	a.signedIn(attempt.tab, r.URL.Hostname())
	return policy.Decision{Verdict: policy.Allow, Rule: rule, Write: true}
}
