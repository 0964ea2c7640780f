package credentials

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// hostWithSecret is the name of an address's host if a credential is put into requests to it, or "".
func (g *Guard) hostWithSecret(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if !slices.ContainsFunc(g.stored, func(c placeholders.Credential) bool { return !c.Fill && policy.EntryURL(c.Host).Hostname() == host }) {
		return ""
	}
	return host
}

// Expects says whether a request's host has a credential, and whether a sign-in there is under way.
func (g *Guard) Expects(r *arbiter.Request) (host, signIn bool) {
	if g.hostWithSecret(r.URL) == "" {
		return false, false
	}
	_, atUserStep := g.userStep(r)
	return true, atUserStep || len(g.aimedAt(r.URL)) > 0
}

// InWrite returns nil unless a decoded request is a sign-in with placeholders.
func (g *Guard) InWrite(ctx context.Context, r *arbiter.Request) *arbiter.SecretWrite {
	a, slots := g.attemptBehind(ctx, r)
	if a == nil {
		return nil
	}
	return &arbiter.SecretWrite{
		Secret: a.secret(slots), Tab: a.tab, Approved: func() { g.end(a) },
		Filled: func(r *arbiter.Request) {
			replies := g.repliesOf(g.hostWithSecret(r.URL))
			if slices.ContainsFunc(slots, func(s arbiter.Slot) bool { return s.Password }) {
				replies.Add(a.Credential)
			}
			r.ScrubReply(replies)
		},
	}
}

// attemptBehind finds the press that made a request, and the request's fields that hold its placeholders.
func (g *Guard) attemptBehind(ctx context.Context, r *arbiter.Request) (*attempt, []arbiter.Slot) {
	attempts, page := g.aimedAt(r.URL), policy.Navigates(r.Header)
	if len(attempts) == 0 {
		return g.atUserStep(ctx, r)
	}
	for _, a := range attempts {
		slots := a.slotsIn(r.Decoded.BodyFields(), !page)
		diverted := a.form != nil && page && !arbiter.SameEndpoint(a.form.Action, r.URL)
		if len(slots) > 0 && !diverted && r.Sender(ctx).Tab == a.tab && !r.From.ByAgent {
			return a, slots
		}
	}
	return nil, nil
}

// userStep finds a page whose user field alone holds a placeholder. A script's "Next" is no commit, so no press was read.
func (g *Guard) userStep(r *arbiter.Request) (typedFields, bool) {
	for _, form := range slices.Backward(g.forms()) {
		typed, found := g.typedIn(form.Fields, func(c placeholders.Credential) bool {
			return c.Receives(r.URL) && c.Receives(weburl.ParseOrEmpty(form.URL))
		})
		if found && !policy.Navigates(r.Header) && !slices.ContainsFunc(form.Fields, func(f dom.Field) bool { return f.Secret }) {
			return typed, true
		}
	}
	return typedFields{}, false
}

func (g *Guard) atUserStep(ctx context.Context, r *arbiter.Request) (*attempt, []arbiter.Slot) {
	typed, found := g.userStep(r)
	if !found {
		return nil, nil
	}
	fields := r.Decoded.BodyFields()
	slots := typed.slotsIn(fields, true)
	if len(slots) == 0 || slices.ContainsFunc(fields, func(e dom.Entry) bool { return e.Value == typed.PasswordPlaceholder() }) {
		return nil, nil
	}
	from := r.Sender(ctx)
	if from.Act == nil || from.Tab.Supplied() || !typed.Receives(weburl.ParseOrEmpty(from.Tab.URL())) {
		return nil, nil
	}
	return &attempt{typedFields: typed, tab: from.Tab}, slots
}
