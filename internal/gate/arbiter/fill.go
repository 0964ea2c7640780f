package arbiter

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// needsFill is true for a press that a person must approve, whatever rule or mode allows it. d is what the policy says of it.
func (a *Arbiter) needsFill(p pagestate.Press, d policy.Decision) bool {
	return a.toFill(p.Reading) != nil && !p.Unprompted && d.Verdict != policy.Refuse && !a.asksNobody() &&
		(p.Form == nil || p.Form.Method != http.MethodPost || !a.refusesForm(p.Reading))
}

// filling is the part of a permit whose press is filled. The zero value is for any other.
type filling struct {
	*pagestate.Fill
	sent func()
}

// grantFill lets a permit expect the real values, if a person has approved a press that takes them.
func (a *Arbiter) grantFill(p *permit) *pagestate.Fill {
	fill := a.toFill(p.read)
	if fill == nil || p.question == "" {
		return nil
	}
	a.config.Passwords.Keep(fill.Secret, fill.Password)
	a.config.Credentials.Filling(fill)
	sent := make(chan struct{})
	fill.Sent = sent
	p.filling = filling{fill, sync.OnceFunc(func() { close(sent) })}
	p.read = withUser(p.read, fill)
	return fill
}

// withUser is a reading as it will be once the user name is filled in.
func withUser(r dom.Reading, fill *pagestate.Fill) dom.Reading {
	user := fill.User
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
	if f.Fill == nil || w.Method != http.MethodPost || policy.Navigates(w.Header) || r.Form != nil && r.Form.NamesAction && !SameEndpoint(r.Form.Action, w.URL) {
		return false
	}
	secret := func(e dom.Entry) bool { return payload.IsSecret(e.Name) || e.Value == f.Password }
	unseen := func(e dom.Entry) bool {
		return !secret(e) && !payload.IsToken(e.Name) && !slices.ContainsFunc(r.Fields, func(field dom.Field) bool { return field.Value == e.Value })
	}
	return slices.ContainsFunc(w.Fields, secret) && !slices.ContainsFunc(w.Fields, unseen) && !w.Partial && len(w.Attachments) == 0
}

// hideDerived keeps out of questions and the record what a filled page may have made of the secret, such as its hash.
func (a *Arbiter) hideDerived(w *write, from *pagestate.Mention) {
	if from.Act == nil || from.Act.Pressed == nil || a.toFill(*from.Act.Pressed) == nil {
		return
	}
	var derived []string
	for _, e := range w.Fields {
		shown := slices.ContainsFunc(from.Act.Pressed.Fields, func(f dom.Field) bool { return f.Value == e.Value })
		if !shown && len(e.Value) >= mask.MinDerived {
			derived = append(derived, e.Value)
		}
	}
	a.config.Passwords.Read(fmt.Sprint("derived ", w.Fingerprint()), derived)
}

// excludes is true for a write to any host but the credential's.
func (f filling) excludes(w *write) bool { return f.Fill != nil && !f.Receives(w.URL) }

func (f filling) noteSent() {
	if f.Fill != nil {
		f.sent()
	}
}

func (a *Arbiter) toFill(r dom.Reading) *pagestate.Fill {
	return a.config.Credentials.ToFill(cloneReading(r))
}
