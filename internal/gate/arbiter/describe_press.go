package arbiter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

func (a *Arbiter) describePress(p pagestate.Press, d policy.Decision) approval.Question {
	show := a.shown
	q := approval.Question{
		Kind: approval.KindPress, Site: cmp.Or(pressFacts(p.Reading).URL.Host, "a blank page"), Page: a.address(p.Page), Title: show(p.Title),
		Supplied: p.Supplied, Rule: d.Rule, Attachments: p.Attachments, Fields: a.pressFields(p.Reading),
		Control: &approval.Control{Role: p.Control.Role, Name: show(p.Control.Name), Context: show(p.Control.Context)},
	}
	name := plaintext.Line(q.Control.Name, mask.MaxName)
	switch {
	case p.Dialog:
		q.Kind, q.Summary = approval.KindDialog, fmt.Sprintf("Answer OK to %q on %s", name, q.Site)
	case p.Control.SignIn:
		q.Kind, q.Summary = approval.KindSignIn, fmt.Sprintf("Sign in to %s with %q", q.Site, name)
	default:
		q.Summary = fmt.Sprintf("Press %q on %s", name, q.Site)
	}
	if p.Form != nil {
		q.Request = &approval.Request{Method: p.Form.Method, URL: a.address(p.Form.Action)}
	} else if strings.HasPrefix(p.Control.Href, "http") {
		q.Request = &approval.Request{Method: "GET", URL: a.address(p.Control.Href)}
	}
	if q.Request != nil {
		if to := weburl.ParseOrEmpty(q.Request.URL).Host; to != "" && to != q.Site {
			q.Summary += ", which sends to " + to
		}
	}
	if p.Supplied {
		q.Summary += ", in a document that the agent supplied"
	}
	if request := a.config.Policy.RuleRequest(d.Rule); request != nil && d.Verdict == policy.Ask {
		q.Warnings = append(q.Warnings, fmt.Sprintf("An approval also lets out, unseen, what the rule %q names: %s.", d.Rule, request))
	}
	a.describeFill(&q, p.Reading)
	for _, fact := range p.Facts {
		if fact.Rule == d.Rule {
			q.Facts = append(q.Facts, approval.Fact{Label: fact.Label, Value: show(fact.Value), Source: factSource(fact)})
			if fact.Matches < 0 {
				q.Warnings = append(q.Warnings, fmt.Sprintf("The fact %q was not read, so a change to it would go unseen: correct its selector in the rule %q.", fact.Label, d.Rule))
			}
		}
	}
	q.Warnings = append(q.Warnings, a.problems(p.Reading)...)
	for _, text := range p.Dialogs {
		q.Warnings = append(q.Warnings, "A dialog is open: "+show(text))
	}
	return q
}

func (a *Arbiter) problems(r dom.Reading) (warnings []string) {
	for _, problem := range r.Problems {
		kind := map[string]string{dom.Invalid: "Validation error", dom.UploadFailed: "Failed upload"}[problem.Kind]
		warnings = append(warnings, a.shown(fmt.Sprintf("%s in %s: %s", kind, cmp.Or(problem.Field, "the form"), problem.Text)))
	}
	return warnings
}

func factSource(f dom.Fact) string {
	switch f.Matches {
	case -1:
		return f.Selector + " (the browser rejects this selector)"
	case 0:
		return f.Selector + " (not found on the page)"
	case 1:
		return f.Selector
	}
	return fmt.Sprintf("%s (found %d times on the page)", f.Selector, f.Matches)
}

// pressFields lists the fields that a person sees, then whatever else the form would send.
func (a *Arbiter) pressFields(r dom.Reading) []approval.Field {
	fields := []approval.Field{}
	explained, secret := map[dom.Entry]int{}, map[string]bool{}
	for _, f := range r.Fields {
		for _, value := range f.Values {
			explained[dom.Entry{Name: f.Name, Value: value}]++
		}
		secret[f.Name] = secret[f.Name] || f.Secret
		field := approval.Field{Label: a.shown(cmp.Or(f.Label, f.Name)), Name: f.Name, Value: a.shown(f.Value), Typed: a.config.HoldsTyped(f.Value)}
		if f.Secret {
			field.Value = mask.Withheld
		} else if strings.HasPrefix(f.Type, "select") || f.Type == "radio" {
			// An option's text is the page's claim. Its value is what is sent.
			if sent := strings.Join(f.Values, ", "); !strings.EqualFold(sent, f.Value) {
				field.Sent = a.shown(sent)
			}
		}
		fields = append(fields, field)
	}
	if r.Form == nil {
		return fields
	}
	for _, entry := range r.Form.Entries {
		if explained[entry]--; explained[entry] < 0 && !payload.IsToken(entry.Name) {
			field := a.field(entry, secret[entry.Name])
			field.Hidden = true
			fields = append(fields, field)
		}
	}
	return fields
}

func passwordsIn(r dom.Reading) []string {
	var values []string
	for _, f := range r.Fields {
		if f.Secret {
			values = slices.Concat(values, f.Values, []string{f.Value})
		}
	}
	return values
}
