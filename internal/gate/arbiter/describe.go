package arbiter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/text/plaintext"
)

func (a *Arbiter) shown(text string) string { return a.config.Passwords.Shown(text) }

func (a *Arbiter) address(url string) string { return a.config.Passwords.Address(url) }

func (a *Arbiter) field(entry dom.Entry, secret bool) approval.Field {
	f := a.config.Passwords.Field(entry, secret)
	f.Typed = a.config.HoldsTyped(entry.Value)
	return f
}

// takePicture returns nil if there is no way to take one.
func takePicture(picture func(context.Context) []byte) []byte {
	if picture == nil {
		return nil
	}
	return picture(context.Background())
}

// describeSecret makes a question say which secret goes into which fields of its request, if any does.
func (a *Arbiter) describeSecret(q *approval.Question, s Secret) {
	if len(s.Slots) == 0 {
		return
	}
	var places []string
	for _, slot := range s.Slots {
		name := a.shown(slot.Name)
		places = append(places, fmt.Sprintf("its %s in the field %q", slot.Part(), plaintext.Line(name, mask.MaxName)))
		if i := slices.IndexFunc(q.Fields, func(f approval.Field) bool { return f.Name == name }); i >= 0 {
			q.Fields[i].Value = fmt.Sprintf("(the %s of the secret %q)", slot.Part(), s.Name)
		}
	}
	q.Kind, q.Summary = approval.KindSignIn, fmt.Sprintf("Sign in to %s with the secret %q: %s %s gets %s",
		s.Host, s.Name, q.Request.Method, plaintext.Line(q.Request.URL, mask.MaxName), strings.Join(places, " and "))
	if q.Control != nil {
		q.Summary += fmt.Sprintf(", on pressing %q", plaintext.Line(q.Control.Name, mask.MaxName))
	}
}

// describeFill says which secret would go into which fields of which page.
func (a *Arbiter) describeFill(q *approval.Question, r dom.Reading) {
	fill := a.toFill(r)
	if fill == nil {
		return
	}
	q.Summary += fmt.Sprintf(", filling in the secret %q", fill.Secret)
	for _, f := range fill.Fields {
		q.Warnings = append(q.Warnings, fmt.Sprintf("The %s of the secret %q goes into the field %q of %s, where scripts can read it.",
			Slot{Password: f.Password}.Part(), fill.Secret, plaintext.Line(a.shown(f.Label), mask.MaxName), a.address(r.URL)))
	}
}
