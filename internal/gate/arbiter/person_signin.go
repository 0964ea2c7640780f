package arbiter

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

var (
	userField  = regexp.MustCompile(`(?i)user|login|e-?mail|identifier`)
	firstStep  = regexp.MustCompile(`(?i)^\W*(next|continue|(sign|log) ?[io]n)\W*$`)
	signInName = regexp.MustCompile(`(?i)^\W*(next|continue|verify( (the )?code)?|submit|ok|(sign|log) ?[io]n)?\W*$`)
	codeField  = regexp.MustCompile(`(?i)otp|code|token|pin|2fa|mfa`)
	// The fields of SAML, WS-Federation and OpenID Connect's form_post.
	assertionField = regexp.MustCompile(`^(SAMLResponse|SAMLRequest|SAMLart|wresult|id_token|code)$`)
	signOnField    = regexp.MustCompile(`^(RelayState|SigAlg|Signature|wa|wctx|state|session_state|iss|scope|access_token|token_type|expires_in|client_info)$`)
)

// unmodified is true if a tab shows what its site made.
func unmodified(tab pagestate.Tab) bool { return !tab.Supplied() && !tab.AgentModified() }

// signsIn is true for a press of the person's that needs no question.
func (who *person) signsIn(p pagestate.Press) bool {
	if !p.Person || p.Unprompted || pressFacts(p.Reading).Supplied || !unmodified(p.Tab) {
		return false
	}
	who.mu.Lock()
	typed := who.typedIn[p.Document]
	who.mu.Unlock()
	// A script may activate a control for them, but only where they have typed.
	return p.Control.SignIn && onlySignsIn(p.Reading) && (typed || !p.Scripted) || typed && asksWhoSignsIn(p.Reading)
}

// onlySignsIn tells a sign-in from an order that asks for a password or a code.
func onlySignsIn(r dom.Reading) bool {
	return signInName.MatchString(r.Control.Name) && len(r.Attachments) == 0 && !slices.ContainsFunc(r.Fields, func(f dom.Field) bool {
		about := f.Type + " " + f.Name + " " + f.Label
		return len(f.Value) > 1 && !f.Secret && f.Type != "hidden" && f.Type != "checkbox" && !userField.MatchString(about) && !codeField.MatchString(about)
	})
}

// asksWhoSignsIn recognises the first step of a sign-in, which has a user name and no secret.
func asksWhoSignsIn(r dom.Reading) bool {
	shown := slices.DeleteFunc(slices.Clone(r.Fields), func(f dom.Field) bool { return f.Type == "hidden" || f.Type == "checkbox" })
	return len(shown) == 1 && firstStep.MatchString(r.Control.Name) && userField.MatchString(shown[0].Type+" "+shown[0].Name+" "+shown[0].Label)
}

// carriesCode is true for a write to the field's own site that holds the code, whole or box by box.
func (p *permit) carriesCode(w *write) bool {
	var boxes strings.Builder
	whole := false
	for _, field := range w.Fields {
		if whole = whole || field.Value == p.code; len(field.Value) == 1 {
			boxes.WriteString(field.Value)
		}
	}
	return (whole || strings.Contains(boxes.String(), p.code)) && !w.Partial && len(w.Attachments) == 0 && p.staysOnSite(w)
}

// carriesTyped is true for a script's write to the page's own site that holds the secrets which the person typed, or else their name.
func (p *permit) carriesTyped(w *write) bool {
	typed := slices.DeleteFunc(slices.Clone(p.read.Fields), func(f dom.Field) bool { return f.Value == "" || f.Type == "hidden" || f.Type == "checkbox" })
	if secret := slices.DeleteFunc(slices.Clone(typed), func(f dom.Field) bool { return !f.Secret }); len(secret) > 0 {
		typed = secret
	}
	var joined strings.Builder // of a code's boxes
	for _, f := range typed {
		joined.WriteString(f.Value)
	}
	holds := func(value string) bool {
		return slices.ContainsFunc(w.Fields, func(e dom.Entry) bool { return e.Value == value })
	}
	return len(typed) > 0 && p.staysOnSite(w) && !payload.Contradicts(p.read, *w.Payload) &&
		(holds(joined.String()) || !slices.ContainsFunc(typed, func(f dom.Field) bool { return !holds(f.Value) }))
}

// signsOn is true, once for a document, for the form by which single sign-on passes the person from host to host.
func (who *person) signsOn(w *write, tab pagestate.Tab) bool {
	fields := w.BodyFields()
	asserts := func(e dom.Entry) bool { return assertionField.MatchString(e.Name) }
	other := func(e dom.Entry) bool {
		return !asserts(e) && !signOnField.MatchString(e.Name) && !payload.IsToken(e.Name)
	}
	if tab == nil || w.Method != http.MethodPost || !policy.Navigates(w.Header) || w.Partial || len(w.Attachments) > 0 ||
		!slices.ContainsFunc(fields, asserts) || slices.ContainsFunc(fields, other) || !unmodified(tab) {
		return false
	}
	document := tab.Document()
	who.mu.Lock()
	defer who.mu.Unlock()
	fresh := who.by != "" && who.fresh[document]
	delete(who.fresh, document)
	return fresh
}
