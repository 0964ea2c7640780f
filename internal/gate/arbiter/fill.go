package arbiter

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const minDerived = 12 // characters

// fillFor returns what approving a press would fill in, or nil. One press takes one credential.
func (a *Arbiter) fillFor(r dom.Reading) *pagestate.Fill {
	if !r.Control.SignIn || r.Supplied {
		return nil
	}
	for _, c := range a.Credentials {
		if !c.Fill || !c.Receives(parsed(r.URL)) || !keepsTo(c, r.Form) {
			continue
		}
		if fields := fillFields(c, r.Fields); len(fields) > 0 {
			return &pagestate.Fill{Credential: c, Fields: fields}
		}
	}
	return nil
}

// keepsTo is false for a form that sends to another host, or in an address. One that names no action is left to a script.
func keepsTo(c placeholders.Credential, form *dom.Form) bool {
	return form == nil || c.Receives(parsed(form.Action)) && (form.Method == http.MethodPost || !form.NamesAction)
}

func fillFields(c placeholders.Credential, fields []dom.Field) (found []pagestate.FillField) {
	for _, f := range fields {
		password := f.Type == "password" && f.Value == c.PasswordPlaceholder()
		user := c.User != "" && slices.Contains([]string{"text", "email", "tel"}, f.Type) && slices.Contains(c.UserPlaceholders(), f.Value)
		if password || user {
			found = append(found, pagestate.FillField{Name: f.Name, Label: cmp.Or(f.Label, f.Name), Placeholder: f.Value, Password: password})
		}
	}
	return found
}

// weighFilled asks a person about a press that needs a fill, whatever rule or mode would allow it. d is what the policy says of it.
func (a *Arbiter) weighFilled(ctx context.Context, p pagestate.Press, d policy.Decision) (_ pagestate.PressDecision, taken bool) {
	if a.fillFor(p.Reading) == nil || p.Unprompted || d.Verdict == policy.Refuse || a.asksNobody() ||
		p.Form != nil && p.Form.Method == http.MethodPost && a.refusesForm(p.Reading) {
		return pagestate.PressDecision{}, false
	}
	a.Pressed()
	result := a.askAboutSealedPress(ctx, p, d, &signInAttempt{})
	if result.Outcome == approval.Joined {
		return pagestate.PressDecision{Joined: true}, true
	}
	return a.rule(p, a.conclude(d, result), result.ID), true
}

// describeFill says which secret would go into which fields of which page.
func (a *Arbiter) describeFill(q *approval.Question, r dom.Reading) {
	fill := a.fillFor(r)
	if fill == nil {
		return
	}
	q.Summary += fmt.Sprintf(", filling in the secret %q", fill.Credential.Name)
	for _, f := range fill.Fields {
		part := "user name"
		if f.Password {
			part = "password"
		}
		q.Warnings = append(q.Warnings, fmt.Sprintf("The %s of the secret %q goes into the field %q of %s, where scripts can read it.",
			part, fill.Credential.Name, plaintext.Line(a.shown(f.Label), maxShownName), a.address(r.URL)))
	}
}

// filling is the part of a permit whose press is filled. The zero value is for any other.
type filling struct {
	*pagestate.Fill
	sent func()
}

// grantFill lets a permit expect the real values, if a person has approved a press that takes them.
func (a *Arbiter) grantFill(p *permit) *pagestate.Fill {
	fill := a.fillFor(p.read)
	if fill == nil || p.question == "" {
		return nil
	}
	a.secrets.noteFilled(fill.Credential.Name, fill.Credential.Password)
	if len(fill.Credential.Password) >= minScrubbed {
		a.filled.Store(fill.Credential.Name, placeholders.NewScrubber(fill.Credential.Password))
	}
	sent := make(chan struct{})
	fill.Sent = sent
	p.filling = filling{fill, sync.OnceFunc(func() { close(sent) })}
	p.read = withUser(p.read, fill)
	return fill
}

// judge is the policy's decision, unless a page has put a filled password into an address.
// From there it would go on to histories, logs and other hosts.
func (a *Arbiter) judge(r policy.Request) policy.Decision {
	d := a.Policy.JudgeRequest(r)
	for _, scrubber := range a.filled.Range {
		if addresses := r.URL.String() + " " + r.Header.Get("Referer"); scrubber.(*placeholders.Scrubber).Text(addresses) != addresses {
			return policy.Decision{
				Reason: policy.ReasonExfiltration, Write: d.Write,
				Message: "The page put a filled password into an address.", Fix: "This site cannot be used with credentials[].fill.",
			}
		}
	}
	return d
}

// withUser is a reading as it will be once the user name is filled in.
func withUser(r dom.Reading, fill *pagestate.Fill) dom.Reading {
	user := fill.Credential.User
	takesUser := func(name, value string) bool {
		return slices.ContainsFunc(fill.Fields, func(f pagestate.FillField) bool { return !f.Password && f.Name == name && f.Placeholder == value })
	}
	r.Fields = slices.Clone(r.Fields)
	for i, f := range r.Fields {
		if takesUser(f.Name, f.Value) {
			r.Fields[i].Value, r.Fields[i].Values = user, []string{user}
		}
	}
	return withEntries(r, func(e dom.Entry) string {
		if takesUser(e.Name, e.Value) {
			return user
		}
		return e.Value
	})
}

func withEntries(r dom.Reading, value func(dom.Entry) string) dom.Reading {
	if r.Form != nil {
		form := *r.Form
		form.Entries = slices.Clone(form.Entries)
		for i, e := range form.Entries {
			form.Entries[i].Value = value(e)
		}
		r.Form = &form
	}
	return r
}

// matches is MatchesForm for a page that hashes: it may put what it likes into the
// password's field, and into hidden fields that were empty.
func (f filling) matches(r dom.Reading, w *write) bool {
	if f.Fill == nil {
		return false
	}
	return payload.MatchesForm(withEntries(r, func(e dom.Entry) string {
		shown := slices.ContainsFunc(r.Fields, func(field dom.Field) bool { return field.Name == e.Name && field.Type != "hidden" })
		password := slices.ContainsFunc(f.Fields, func(field pagestate.FillField) bool { return field.Password && field.Name == e.Name })
		sent := slices.IndexFunc(w.Fields, func(other dom.Entry) bool { return other.Name == e.Name })
		if sent >= 0 && (password || !shown && e.Value == "") {
			return w.Fields[sent].Value
		}
		return e.Value
	}), w.Head(), *w.Payload)
}

// byScript is true for a script's post that holds nothing but what the question showed, and the password in some form.
func (f filling) byScript(r dom.Reading, w *write) bool {
	if f.Fill == nil || w.Method != http.MethodPost || navigates(w.Header) || r.Form != nil && r.Form.NamesAction && !sameEndpoint(r.Form.Action, w.Request) {
		return false
	}
	secret := func(e dom.Entry) bool { return payload.IsSecret(e.Name) || e.Value == f.Credential.Password }
	unseen := func(e dom.Entry) bool {
		return !secret(e) && !payload.IsToken(e.Name) && !slices.ContainsFunc(r.Fields, func(field dom.Field) bool { return field.Value == e.Value })
	}
	return slices.ContainsFunc(w.Fields, secret) && !slices.ContainsFunc(w.Fields, unseen) && !w.Partial && len(w.Attachments) == 0
}

// hideDerived keeps out of questions and the record what a filled page may have made of the secret, such as its hash.
func (a *Arbiter) hideDerived(w *write, from *pagestate.Mention) {
	if from.Act == nil || from.Act.Pressed == nil || a.fillFor(*from.Act.Pressed) == nil {
		return
	}
	var derived []string
	for _, e := range w.Fields {
		shown := slices.ContainsFunc(from.Act.Pressed.Fields, func(f dom.Field) bool { return f.Value == e.Value })
		if !shown && len(e.Value) >= minDerived {
			derived = append(derived, e.Value)
		}
	}
	a.secrets.note(fmt.Sprint("derived ", w.Fingerprint()), derived)
}

// excludes is true for a write to any host but the credential's.
func (f filling) excludes(w *write) bool { return f.Fill != nil && !f.Credential.Receives(w.URL) }

func (f filling) noteSent() {
	if f.Fill != nil {
		f.sent()
	}
}
