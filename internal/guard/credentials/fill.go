package credentials

import (
	"cmp"
	"net/http"
	"slices"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// ToFill returns what approving a press would fill in, or nil. One press takes one credential.
func (g *Guard) ToFill(r dom.Reading) *pagestate.Fill {
	if !r.Control.SignIn || r.Supplied {
		return nil
	}
	for _, c := range g.stored {
		if !c.Fill || !c.Receives(weburl.ParseOrEmpty(r.URL)) || !keepsTo(c, r.Form) {
			continue
		}
		if fields := fillFields(c, r.Fields); len(fields) > 0 {
			return &pagestate.Fill{Secret: c.Name, Origin: c.Origin(), User: c.User, Password: c.Password, Receives: c.Receives, Fields: fields}
		}
	}
	return nil
}

// keepsTo is false for a form that sends to another host, or in an address. One that names no action is left to a script.
func keepsTo(c placeholders.Credential, form *dom.Form) bool {
	return form == nil || c.Receives(weburl.ParseOrEmpty(form.Action)) && (form.Method == http.MethodPost || !form.NamesAction)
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

// Filling notes a password that a page is given.
func (g *Guard) Filling(fill *pagestate.Fill) {
	if len(fill.Password) >= mask.MinScrubbed {
		g.filled.Store(fill.Secret, placeholders.NewScrubber(fill.Password))
	}
}

// passwordInAddress refuses a request if a page has put a filled password into its address.
// From there it would go on to histories, logs and other hosts.
func (g *Guard) passwordInAddress(r *arbiter.Request) *arbiter.Refusal {
	for _, scrubber := range g.filled.Range {
		if addresses := r.URL.String() + " " + r.Header.Get("Referer"); scrubber.(*placeholders.Scrubber).Text(addresses) != addresses {
			return &arbiter.Refusal{
				Reason: policy.ReasonExfiltration, Write: r.Judged.Write,
				Message: "The page put a filled password into an address.", Fix: "This site cannot be used with credentials[].fill.",
			}
		}
	}
	return nil
}
