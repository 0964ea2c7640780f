package arbiter

import (
	"context"
	"io"
	"net/http"
	"slices"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// maxSignInBody is the longest body that receives a secret.
const maxSignInBody = 1 << 20 //limit:sign-in-body

// Secret is a stored credential, with the fields of a sign-in that hold its placeholders. A question names both,
// and only those fields are changed.
type Secret struct {
	Name, Host string
	Slots      []Slot
	Value      func(Slot) string
}

// Slot is a request's field that receives a real value.
type Slot struct {
	Index    int
	Name     string
	Password bool // else the user name
}

// Part says in words what the field receives.
func (s Slot) Part() string {
	if s.Password {
		return "password"
	}
	return "user name"
}

// SecretPress is a press that hands in placeholders. It has slots only if it is a form that posts.
type SecretPress struct {
	Secret
	// Passed hears that the press goes through.
	Passed func() (revoke func())
}

// SecretWrite is a request that hands in placeholders.
type SecretWrite struct {
	Secret
	Tab pagestate.Tab
	// Approved hears that it may have the secret, and Filled that it, or a repeat of it, now has.
	Approved func()
	Filled   func(*Request)
}

type approvedSecret struct {
	*SecretWrite
	rule string
}

// approvedForm returns the approval that a tab's last press with a secret got, or nil.
func (a *Arbiter) approvedForm(tab pagestate.Tab) *permit {
	for _, form := range a.secretForms.live() {
		if form.tab == tab && form.approved() {
			return form
		}
	}
	return nil
}

// spendApprovedForm is true, once, if a form's question showed this very request with these slots.
func (a *Arbiter) spendApprovedForm(ctx context.Context, r *outgoing, form *permit, slots []Slot) bool {
	same := func(a, b Slot) bool { return a.Password == b.Password && payload.SameName(a.Name, b.Name) }
	return payload.MatchesForm(form.read, r.Head(), *r.write.Payload) && slices.EqualFunc(slots, form.slots, same) &&
		form.sentBy(r.sender(ctx), asShown) && a.secretForms.spend(form, r.write, true)
}

// secretInWrite returns nil unless a decoded request hands in placeholders, in fields that it has under those names.
func (a *Arbiter) secretInWrite(ctx context.Context, r *outgoing) *SecretWrite {
	signIn := cloneOf(a.config.Credentials.InWrite(ctx, r.copy()))
	if signIn == nil {
		return nil
	}
	signIn.Slots = slices.Clone(signIn.Slots)
	fields := r.write.BodyFields()
	if slices.ContainsFunc(signIn.Slots, func(s Slot) bool { return s.Index < 0 || s.Index >= len(fields) || fields[s.Index].Name != s.Name }) {
		return nil
	}
	return signIn
}

func postsForm(p pagestate.Press) bool {
	return p.Form != nil && p.Form.Method == http.MethodPost && p.Predictable()
}

// secretIn returns nil unless a press hands in placeholders. d is what the policy says of it.
func (a *Arbiter) secretIn(p pagestate.Press, d policy.Decision) *SecretPress {
	if p.Dialog || p.Unprompted || pressFacts(p.Reading).Supplied || d.Verdict == policy.Refuse && d.Reason != policy.ReasonDryRun {
		return nil
	}
	secret := a.config.Credentials.InPress(clonePress(p), postsForm(p))
	// A form that names no action and no method is a script's, and so is one that a script hears.
	scripted := (p.Form == nil || !p.Form.NamesAction || !p.Predictable()) && p.Control.Href == ""
	if secret == nil || postsForm(p) && a.refusesForm(p.Reading) || !postsForm(p) && !scripted {
		return nil
	}
	return secret
}

var secretInDryRun = Refusal{
	Reason: policy.ReasonDryRun, Write: true,
	Message: "A sign-in with a stored credential needs a person's approval, and this is a dry run.",
	Fix:     "Run without --dry-run and --read-only, and with commits.mode ask or allow.",
}

// judgeSecretPress asks about a form that posts. Any other press goes through, and its request asks.
func (a *Arbiter) judgeSecretPress(ctx context.Context, p pagestate.Press, d policy.Decision, secret *SecretPress) pagestate.PressDecision {
	question := ""
	switch {
	case a.asksNobody():
		return a.concludePress(p, secretInDryRun.Decision(), &permit{})
	case postsForm(p) || d.Verdict == policy.Ask && d.Rule != "":
		result := a.awaitPress(ctx, p, d, &secret.Secret)
		if result.Outcome == approval.Joined {
			return pagestate.PressDecision{Joined: true}
		}
		if question = result.ID; result.Outcome != approval.Approved {
			return a.concludePress(p, a.conclude(d.Rule, result), &permit{question: question})
		}
	}
	// It gets no ordinary permit, and nobody is signed in until the request leaves.
	p.Control.SignIn = false
	decision := a.concludePress(p, policy.Decision{Verdict: policy.Allow, Rule: d.Rule}, &permit{question: question})
	if decision.Verdict == policy.Allow {
		form := &permit{tab: p.Tab, read: p.Reading, slots: slices.Clone(secret.Slots)}
		if postsForm(p) {
			form.question = question
		}
		endForm, endAttempt := a.secretForms.issue(form), secret.Passed()
		decision.Unasked, decision.Revoke = question == "", func() { endForm(); endAttempt() }
	}
	return decision
}

var secretDoesNotFit = Refusal{
	Reason: policy.ReasonBadRequest, Write: true,
	Message: "The secret cannot be written in this request's encoding, so nothing was sent.",
	Fix:     "Check the stored secret, or set fill: true on the credential.",
}

// putInSecret puts the real values into an approved request, once the record says so.
func (a *Arbiter) putInSecret(r *outgoing) policy.Decision {
	spooled, err := r.Spool()
	var body []byte
	if err == nil {
		body, err = io.ReadAll(spooled)
	}
	if err != nil {
		return TooLargeToHold(err).Decision()
	}
	for _, slot := range r.secret.Slots {
		var replaced bool
		if body, replaced = payload.Replace(r.Head(), body, slot.Index, r.secret.Value(slot)); !replaced {
			return secretDoesNotFit.Decision()
		}
	}
	if a.config.Journal.SecretUsed(r.copy(), r.secret.Secret) != nil {
		return NotRecorded().Decision()
	}
	r.Fill(body)
	r.secret.Filled(r.copy())
	a.tellSignedIn(r.secret.Tab, r.URL.Hostname(), false)
	return *allowWrite(r.secret.rule)
}
